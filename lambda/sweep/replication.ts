import { HOUR_MS } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import type { StoredFile } from '../model/file.ts';
import { type ReplicationQueueRow, tagReplicationTask } from '../model/task-types.ts';
import { type BreakerRow, probeOpenBreaker, probePurgeAccess } from '../replica/breaker.ts';
import { registerTarget } from '../replica/targets.ts';
import { retargetFiles } from '../replication/retarget.ts';
import { continueRetryAll } from '../replication/retry.ts';
import { SUSPENDED_DUE_AT } from '../replication/status-updates.ts';
import { drainDeadLetters } from './dead-letters.ts';
import { requeueJournalFlush } from './journal.ts';
import { requeueOverdueTasks, resendCopies, resumeTasks } from './requeue.ts';
import type { SweepRun } from './run.ts';

const MAX_REQUEUED_PER_SWEEP = 5000;
/** With this many messages waiting, an overdue copy is more likely queued than lost. */
const BACKLOGGED_QUEUE_DEPTH = 100;
/** Suspended tasks are resumed until the queue holds this many per instance: about a minute of work for small files. */
const RESUMED_TASKS_PER_INSTANCE = 2000;

interface Breakers {
  primary?: BreakerRow;
  replica?: BreakerRow;
}

/** A full replica may need purges to recover. It is probed for purge access only while a purge is suspended. */
async function resumePurges(run: SweepRun, breaker: BreakerRow, maxCount: number): Promise<void> {
  const { services } = run;
  if (breaker.allowsPurges === undefined) {
    // Format 1 sorted suspended purges among the copies. Once resumed, they either run or are suspended at their own
    // position.
    const isPurge = (task: ReplicationQueueRow): boolean => tagReplicationTask(task).type === 'purge';
    await probePurgeAccess(services);
    await run.forEachBatch<ReplicationQueueRow>('parked', (tasks) => resumeTasks(services, tasks.filter(isPurge)));
    return;
  }
  let allowsPurges: boolean | undefined;
  async function resumeIfAllowed(tasks: ReplicationQueueRow[]): Promise<void> {
    allowsPurges ??= await probePurgeAccess(services);
    if (allowsPurges) await resumeTasks(services, tasks);
  }
  const isDone = (): boolean => allowsPurges === false;
  await run.forEachBatch('parked', resumeIfAllowed, { maxCount, dueBy: SUSPENDED_DUE_AT.purge, isDone });
}

/**
 * Enqueues as much as the breakers and the queue depth allow: suspended tasks, then retries, then copies to a new
 * target.
 */
async function refillQueue(run: SweepRun, breakers: Breakers, queueDepth: number): Promise<void> {
  const { services } = run;
  const targets = await registerTarget(services);
  const maxCount = RESUMED_TASKS_PER_INSTANCE * services.settings.replication.maxConcurrency - queueDepth;
  if (breakers.replica?.isFenced) return;
  if (breakers.replica) return resumePurges(run, breakers.replica, maxCount);
  const dueBy = breakers.primary && SUSPENDED_DUE_AT.manifest;
  const resumedCount = await run.forEachBatch<ReplicationQueueRow>('parked', (tasks) => resumeTasks(services, tasks), {
    maxCount,
    dueBy,
  });
  const maxFileCount = Math.min(MAX_REQUEUED_PER_SWEEP, maxCount - resumedCount);
  if (breakers.primary || maxFileCount <= 0) return;
  await continueRetryAll(services, maxFileCount);
  await retargetFiles(services, targets, maxFileCount, run.hasTime);
}

async function reconcileQueue(run: SweepRun, breakers: Breakers | undefined): Promise<void> {
  const { services } = run;
  await run.runStep('dead letters', drainDeadLetters(services));
  const queueDepth = await services.queues.getDepth('replication');
  const isBacklogged = queueDepth >= BACKLOGGED_QUEUE_DEPTH;
  await awaitAllSettled<unknown>([
    isBacklogged ? Promise.resolve() : run.forEachBatch<StoredFile>('copy', (files) => resendCopies(services, files)),
    // A new message goes to the back of the queue, so sending one every sweep would keep a purge there indefinitely.
    requeueOverdueTasks(run, 'upkeep', isBacklogged ? HOUR_MS : 0),
    breakers ? refillQueue(run, breakers, queueDepth) : Promise.resolve(),
  ]);
}

/** The sweep's work on replication. Never rejects, and resolves to whether both breakers are closed. */
export async function reconcileReplication(run: SweepRun): Promise<boolean> {
  const probes = awaitAllSettled([
    probeOpenBreaker(run.services, 'primary'),
    probeOpenBreaker(run.services, 'replica'),
  ]);
  const breakers = await run.runStep(
    'breaker probes',
    probes.then(([primary, replica]) => ({ primary, replica })),
  );
  if (!breakers?.replica) await run.runStep('journal', requeueJournalFlush(run.services));
  await run.runStep('replication', reconcileQueue(run, breakers));
  return breakers !== undefined && !breakers.primary && !breakers.replica;
}
