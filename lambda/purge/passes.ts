import type { Services } from '../services.ts';
import { buildDueKeys } from '../tasks/due.ts';
import { buildTaskVersionCondition, DONE, type MaintenanceTask, type TaskResult } from '../tasks/task.ts';

/** Schedules the first of `passTimes` after the pass that began at `startedAt`, or ends the task. */
export async function finishPass(
  services: Services,
  task: MaintenanceTask,
  passTimes: readonly number[],
  startedAt: number,
): Promise<TaskResult> {
  const nextPass = passTimes.find((at) => at > startedAt);
  const when = buildTaskVersionCondition(task);
  // The new generation keeps a duplicate of this message from running the next pass early.
  const reschedule = nextPass && {
    set: { ...buildDueKeys('upkeep', task.id, nextPass), nextRetryAt: undefined, failingSince: undefined },
    add: { generation: 1 },
  };
  await services.table.write(reschedule ? { update: task, ...reschedule, when } : { remove: task, when });
  return DONE;
}
