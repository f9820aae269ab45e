import { getNextRetryTime, type RetrySchedule } from '../lib/retry.ts';
import type { Services } from '../services.ts';
import type { TaskType } from './due.ts';
import { buildTaskVersionCondition, buildTimeoutKeys, DONE, type Task, type TaskResult } from './task.ts';

interface RetryOptions {
  type: TaskType;
  schedule: RetrySchedule;
  set?: object;
  /** Attempts that were made before the schedule last restarted. */
  skippedAttempts?: number;
  notBefore?: number;
}

/** Records a failed attempt and schedules the next, unless a duplicate message has already recorded it. */
export async function scheduleRetry(
  services: Services,
  task: Task,
  { type, schedule, set, skippedAttempts = 0, notBefore = 0 }: RetryOptions,
): Promise<TaskResult> {
  const attempts = task.attempts + 1;
  const nextRetryAt = Math.max(getNextRetryTime(services.clock, schedule, attempts - skippedAttempts), notBefore);
  const changes = { ...set, attempts, nextRetryAt, ...buildTimeoutKeys(services, type, task.id, nextRetryAt) };
  const isScheduled = await services.table.write({ update: task, set: changes, when: buildTaskVersionCondition(task) });
  return isScheduled ? { status: 'retry', retryAt: nextRetryAt } : DONE;
}
