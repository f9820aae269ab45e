import type { Idempotency } from '../idempotency/idempotency.ts';
import { CONFLICT } from '../lib/retry.ts';
import { getWorkType, type OrderRow, scheduleResend } from '../model/order.ts';
import type { Services } from '../services.ts';
import { DONE, type TaskResult } from '../tasks/task.ts';
import { commitOrder } from './commit.ts';

/** Makes the job or the inspection claimable, and announces it again. `released` has no lease. */
export function commitRequeue(
  services: Services,
  before: OrderRow,
  released: OrderRow,
  idempotency?: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  const claimable = { ...released, nextRetryAt: undefined };
  return getWorkType(before) === 'inspection'
    ? commitOrder(services, before, claimable, { event: 'order.inspection_requested', idempotency })
    : commitOrder(services, before, scheduleResend(services, claimable), { event: 'order.confirmed', idempotency });
}

/** Runs at `nextRetryAt`. The order is due then too, so `sweep` recovers from a lost message. */
export async function endBackoff(services: Services, order: OrderRow): Promise<TaskResult> {
  if (order.nextRetryAt === undefined || !getWorkType(order)) return DONE;
  const committed = await commitRequeue(services, order, order);
  return committed === CONFLICT ? { status: 'retry', retryAt: services.clock.now() } : DONE;
}
