import { isDefined } from '../lib/arrays.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { StoreDownError } from '../lib/errors.ts';
import type { JournalRow } from '../model/journal.ts';
import { getSegmentKey } from '../model/journal-keys.ts';
import { JOURNAL_BATCH_MS, type PendingChange, readPendingChanges } from '../model/pending-change.ts';
import type { ReplicaClient } from '../replica/client.ts';
import type { Services } from '../services.ts';
import { DONE, type TaskResult } from '../tasks/task.ts';
import { ensureManifests, ensureTexts } from './attachments.ts';
import { continueBackfill, isBackfillDue } from './backfill.ts';
import { writeJournalObject } from './objects.ts';
import { fenceIfSuperseded, forkIfBehind, openJournal, updateJournal } from './ownership.ts';
import { resolveChanges, type Segment } from './records.ts';

// A segment's number and changes are fixed in the table before it is written. Any invocation then writes the same
// records under that key, so neither a lock nor a conditional PUT is needed.

/** The journal row lists a segment's changes, in about 70 bytes each. */
const CHANGES_PER_SHARD = 50;
/** After this time, another invocation takes over a planned segment. */
const TAKEOVER_MS = 2 * SECOND_MS;
/** How long a manifest that the replica rejects may hold back its segment. */
const MANIFEST_WAIT_MS = 10 * SECOND_MS;
const RUN_BUDGET_MS = 30 * SECOND_MS;

/** `more`: a backlog remains. `written`: every change that was pending is in the journal. */
type FlushOutcome =
  { status: 'more' } | { status: 'written'; journal: JournalRow } | { status: 'retry'; retryAt: number };

async function writeSegment(
  services: Services,
  replicaClient: ReplicaClient,
  { id, segment }: JournalRow,
  changes: PendingChange[],
): Promise<void> {
  const { replica } = replicaClient.stores;
  const { records, texts, orders } = await resolveChanges(services, id, changes);
  await awaitAllSettled([
    ensureManifests(
      services,
      replicaClient,
      orders,
      services.clock.now() > (segment?.plannedAt ?? 0) + MANIFEST_WAIT_MS,
    ),
    replicaClient.runWithDiagnosis('manifest', () => ensureTexts(services, replica, texts)),
  ]);
  const body: Segment = { deployment: services.deployment, records };
  const key = getSegmentKey(id, segment?.number ?? 0);
  await replicaClient.runWithDiagnosis('manifest', () => writeJournalObject(replica, key, body));
  await services.table.removeMany(changes);
}

/** Resolves to `undefined` if another invocation has changed the journal. */
async function planSegment(
  services: Services,
  replicaClient: ReplicaClient,
  journal: JournalRow,
  changes: PendingChange[],
): Promise<JournalRow | undefined> {
  const { replica } = replicaClient.stores;
  const [owned, fenceCause] = await replicaClient.runWithDiagnosis('manifest', async () => {
    const checked = await forkIfBehind(services, replica, journal);
    return [checked, checked && (await fenceIfSuperseded(services, replica, checked))] as const;
  });
  if (fenceCause) throw new StoreDownError(fenceCause);
  if (!owned) return undefined;
  const number = (owned.segment?.number ?? 0) + 1;
  const keys = changes.map(({ pk, sk }) => ({ pk, sk }));
  return updateJournal(services, owned, { segment: { number, plannedAt: services.clock.now(), changes: keys } });
}

async function flushSegment(
  services: Services,
  replicaClient: ReplicaClient,
  isBacklogged: boolean,
): Promise<FlushOutcome> {
  const { clock, table } = services;
  const journal = await openJournal(services);
  const { plannedAt = 0, changes: plannedKeys = [] } = journal.segment ?? {};
  const planned = await table.getMany<PendingChange>(plannedKeys);
  if (planned.length > 0 && planned.every(isDefined)) {
    if (clock.now() < plannedAt + TAKEOVER_MS) return { status: 'retry', retryAt: clock.now() + JOURNAL_BATCH_MS };
    await writeSegment(services, replicaClient, journal, planned);
    return { status: 'more' };
  }
  const { changes, hasMore } = await readPendingChanges(services, CHANGES_PER_SHARD);
  if (changes.length === 0) return { status: 'written', journal };
  const retry = { status: 'retry', retryAt: clock.now() + JOURNAL_BATCH_MS } as const;
  if (!isBacklogged && !hasMore && clock.now() < plannedAt + JOURNAL_BATCH_MS) return retry;
  const updated = await planSegment(services, replicaClient, journal, changes);
  if (!updated) return retry;
  await writeSegment(services, replicaClient, updated, changes);
  return hasMore ? { status: 'more' } : { status: 'written', journal: updated };
}

/** Writes the pending changes to the journal. A backfill gets the time that they leave. */
export async function flushJournal(services: Services, replicaClient: ReplicaClient): Promise<TaskResult> {
  const { clock } = services;
  const deadline = clock.now() + RUN_BUDGET_MS;
  for (let isBacklogged = false; clock.now() < deadline; isBacklogged = true) {
    const outcome = await flushSegment(services, replicaClient, isBacklogged);
    if (outcome.status === 'retry') return outcome;
    if (outcome.status === 'more') continue;
    if (!isBackfillDue(services, outcome.journal)) return DONE;
    await replicaClient.runWithDiagnosis('manifest', () =>
      continueBackfill(services, replicaClient.stores.replica, outcome.journal),
    );
  }
  return { status: 'retry', retryAt: clock.now() };
}
