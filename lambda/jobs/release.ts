import { DEFAULT_RETRY_DELAY_SECONDS, limits } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, FailureReport } from '../../contract/types/api.ts';
import type { Order } from '../../contract/types/orders.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { CONFLICT, getNextRetryTime, retryOnConflict } from '../lib/retry.ts';
import { findKind } from '../model/kinds.ts';
import type { OrderRow } from '../model/order.ts';
import { readOrder } from '../model/order-queries.ts';
import { getOrder } from '../model/order-response.ts';
import { commitOrder } from '../orders/commit.ts';
import { commitRequeue } from '../orders/requeue.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import { dropLease, requireActiveLease } from './leases.ts';
import { commitExhaustion, hasAttemptsLeft, truncateReport } from './termination.ts';

async function commitFailedAttempt(
  services: Services,
  order: OrderRow,
  { reason, diagnostics }: FailureReport,
  idempotency: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  if (!hasAttemptsLeft(services, order))
    return commitExhaustion(services, { ...order, diagnostics }, { reason, idempotency });
  const schedule = {
    baseDelaySeconds: findKind(services.settings, order.kind)?.retryDelaySeconds ?? DEFAULT_RETRY_DELAY_SECONDS,
    maxDelaySeconds: limits.retryDelaySeconds,
  };
  const nextRetryAt = getNextRetryTime(services.clock, schedule, order.attempt ?? 1);
  const delayed = { ...dropLease(order), diagnostics, nextRetryAt, generation: order.version };
  const committed = await commitOrder(services, order, delayed, { idempotency });
  if (committed !== CONFLICT) await enqueueTasks(services, 'events', [delayed]);
  return committed;
}

export async function releaseLease(
  services: Services,
  caller: Caller,
  orderId: string,
  { leaseToken, cause = 'error', ...report }: BodyOf<'releaseLease'>,
  idempotency: Idempotency,
): Promise<Order> {
  await retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    requireActiveLease(order, leaseToken);
    switch (cause) {
      case 'error':
        return commitFailedAttempt(services, order, truncateReport(report), idempotency);
      case 'shutdown': {
        const attempt = (order.attempt ?? 1) - 1 || undefined;
        return commitRequeue(services, order, { ...dropLease(order), attempt }, idempotency);
      }
    }
  });
  return getOrder(services, caller, orderId);
}

/** For an order whose lease has expired, or whose backoff has ended without its message. */
export function expireLeaseOrBackoff(services: Services, order: OrderRow): Promise<unknown> {
  if (!order.lease) return commitRequeue(services, order, order);
  if (!hasAttemptsLeft(services, order)) return commitExhaustion(services, order);
  return commitRequeue(services, order, dropLease(order));
}
