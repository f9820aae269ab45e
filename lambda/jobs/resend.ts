import type { OrderRow } from '../model/order.ts';
import { rescheduleOrder } from '../model/order-queries.ts';
import { buildEvent } from '../model/outbox.ts';
import type { Services } from '../services.ts';

/** An unclaimed job's message can only be lost if the queue is empty. Otherwise it may be waiting there. */
export async function resendUnclaimedJob(services: Services, order: OrderRow, isQueueEmpty: boolean): Promise<void> {
  if (!order.resend) return;
  const now = services.clock.now();
  const { sentAt, intervalMs } = order.resend;
  if (isQueueEmpty) await services.queues.send('jobs', [{ body: buildEvent(services, 'order.confirmed', order) }]);
  const resend = isQueueEmpty
    ? { sentAt: now, intervalMs: 2 * intervalMs, dueAt: now + 2 * intervalMs }
    : // The wait grows with the backlog's age, so that a long backlog costs each job few writes.
      { sentAt, intervalMs, dueAt: now + Math.ceil((now - sentAt) / 4) };
  await rescheduleOrder(services, order, { resend });
}
