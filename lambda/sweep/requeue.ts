import type { QueueName } from '../../contract/topology.ts';
import { isDefined } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { StoredFile } from '../model/file.ts';
import { type ReplicationQueueRow, type ReplicationQueueTask, tagReplicationTask } from '../model/task-types.ts';
import { MAX_STALLS, markFailed, STALLED_ERROR } from '../replication/status-updates.ts';
import type { Services } from '../services.ts';
import { buildDueKeys, type DueKeys, getGraceMs, type TaskType } from '../tasks/due.ts';
import { buildTaskVersionCondition, buildTimeoutKeys, enqueueTasks, type Task } from '../tasks/task.ts';
import type { SweepRun } from './run.ts';

const MAX_GRACE_DOUBLINGS = 5;
const TASK_QUEUES = { upkeep: 'replication', delivery: 'webhooks', payment: 'events', erasure: 'events' } as const;
const DUE_PARTITIONS: Record<ReplicationQueueTask['type'], TaskType> = {
  copy: 'copy',
  purge: 'upkeep',
  manifest: 'upkeep',
};

/** Sends each task a new message, under a new generation so that any older message is dropped. */
export async function resendTasks<Row extends Task>(
  services: Services,
  queue: QueueName,
  tasks: readonly Row[],
  getChanges: (task: Row) => DueKeys,
): Promise<void> {
  const updated = await mapConcurrently(tasks, (task) =>
    services.table.update<Row>({
      update: task,
      set: getChanges(task),
      add: { generation: 1 },
      when: { ...buildTaskVersionCondition(task), dueAt: task.dueAt },
    }),
  );
  await enqueueTasks(services, queue, updated.filter(isDefined));
}

/**
 * A file that crashes the function is indistinguishable from one whose messages are lost, so each resend counts as a
 * stall and doubles the timeout.
 */
export async function resendCopies(services: Services, files: readonly StoredFile[]): Promise<void> {
  const hasExhaustedStalls = ({ stalls }: StoredFile): boolean => stalls + 1 >= MAX_STALLS;
  await mapConcurrently(files.filter(hasExhaustedStalls), (file) => markFailed(services, file, STALLED_ERROR));
  await resendTasks(
    services,
    'replication',
    files.filter((file) => !hasExhaustedStalls(file)),
    ({ id, stalls }) => {
      const waitMs = getGraceMs(services.settings) * 2 ** Math.min(stalls, MAX_GRACE_DOUBLINGS);
      return { ...buildDueKeys('copy', id, services.clock.now() + waitMs), stalls: stalls + 1 };
    },
  );
}

export function requeueOverdueTasks(run: SweepRun, type: keyof typeof TASK_QUEUES, overdueMs = 0): Promise<number> {
  const queue = TASK_QUEUES[type];
  const requeueTasks = (tasks: Task[]): Promise<void> =>
    resendTasks(run.services, queue, tasks, ({ id }) => buildTimeoutKeys(run.services, type, id));
  return run.forEachBatch(type, requeueTasks, { overdueMs });
}

export function resumeTasks(services: Services, tasks: readonly ReplicationQueueRow[]): Promise<void> {
  return resendTasks(services, 'replication', tasks, (task) =>
    buildTimeoutKeys(services, DUE_PARTITIONS[tagReplicationTask(task).type], task.id),
  );
}
