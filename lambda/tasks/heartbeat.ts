import { SECOND_MS } from '../lib/clock.ts';
import { runBestEffort, type Services } from '../services.ts';
import { getGraceMs } from './due.ts';
import { buildTaskVersionCondition, type Task } from './task.ts';

/** A task that was queued for long is overdue when it starts. One that ends within this delay still costs no write. */
const MIN_FIRST_HEARTBEAT_MS = 2 * SECOND_MS;

/** Extends the due time of `task` while `operation` runs, so that `sweep` does not start a duplicate. */
export async function withHeartbeat<Result>(
  services: Services,
  task: Task,
  operation: () => Promise<Result>,
): Promise<Result> {
  const { clock, table } = services;
  const graceMs = getGraceMs(services.settings);
  const untilDueMs = (task.dueAt ?? 0) - clock.now();
  let lastHeartbeat: Promise<unknown> | undefined;
  let timer = setTimeout(sendHeartbeat, Math.min(graceMs / 3, Math.max(MIN_FIRST_HEARTBEAT_MS, untilDueMs / 2)));

  function sendHeartbeat(): void {
    timer = setTimeout(sendHeartbeat, graceMs / 3);
    const extension = { update: task, set: { dueAt: clock.now() + graceMs }, when: buildTaskVersionCondition(task) };
    lastHeartbeat = runBestEffort(services, 'extend a task', table.write(extension));
  }

  try {
    return await operation();
  } finally {
    clearTimeout(timer);
    await lastHeartbeat;
  }
}
