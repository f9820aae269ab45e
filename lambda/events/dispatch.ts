import { awaitAllSettled } from '../lib/concurrency.ts';
import { scheduleManifest } from '../model/manifest-task.ts';
import type { OutboxRow } from '../model/outbox.ts';
import type { Services } from '../services.ts';
import { DONE, type TaskResult } from '../tasks/task.ts';
import { fanOutEvent } from './fan-out.ts';

/** Sends an outbox event to its consumers. The row is deleted last, so a crash repeats the event and never loses it. */
export async function dispatchEvent(services: Services, row: OutboxRow): Promise<TaskResult> {
  const { event, seals: finalizedSet, handsOn: isRedelivery } = row;
  await awaitAllSettled([
    services.queues.send('jobs', event.type === 'order.confirmed' ? [{ body: event }] : []),
    services.queues.send('inspections', event.type === 'order.inspection_requested' ? [{ body: event }] : []),
    fanOutEvent(services, event, isRedelivery),
    finalizedSet ? scheduleManifest(services, event.data.orderId, finalizedSet) : Promise.resolve(),
  ]);
  await services.table.write({ remove: row });
  return DONE;
}
