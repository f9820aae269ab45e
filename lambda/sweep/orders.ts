import { expireLeaseOrBackoff } from '../jobs/release.ts';
import { resendUnclaimedJob } from '../jobs/resend.ts';
import { commitFailure } from '../jobs/termination.ts';
import { changeInspection, isInspectionClaimable } from '../model/inspection.ts';
import { getClaimableAt, type OrderRow } from '../model/order.ts';
import { commitOrder } from '../orders/commit.ts';
import { reconcileWaitingOrder } from '../orders/reconcile.ts';
import { enforceRetention } from '../orders/retention.ts';
import type { Services } from '../services.ts';

async function handleJobTimeout(
  services: Services,
  order: OrderRow,
  isJobsQueueEmpty: () => Promise<boolean>,
): Promise<unknown> {
  if (order.deadlineAt !== undefined && order.deadlineAt <= services.clock.now()) {
    return commitFailure(services, order, 'The job passed its processing deadline.');
  }
  if (getClaimableAt(order) === undefined) return resendUnclaimedJob(services, order, await isJobsQueueEmpty());
  return expireLeaseOrBackoff(services, order);
}

/** An unclaimed inspection is sent to its queue again, because a consumer may have deleted its message. */
function markInspectionStalled(services: Services, order: OrderRow): Promise<unknown> {
  const stalled = changeInspection(order, { verdictDueAt: undefined, stalledAt: services.clock.now() });
  const event = isInspectionClaimable(order) ? 'order.inspection_requested' : undefined;
  return commitOrder(services, order, stalled, { event });
}

/** A WAITING order is due when its inspection's lease, backoff or time limit ends, and for a poll of its files. */
export function handleWaitingOrder(services: Services, order: OrderRow): Promise<unknown> {
  const now = services.clock.now();
  if ((order.inspection?.verdictDueAt ?? Infinity) <= now) return markInspectionStalled(services, order);
  if ((getClaimableAt(order) ?? Infinity) <= now) return expireLeaseOrBackoff(services, order);
  return reconcileWaitingOrder(services, order.id);
}

/** A confirmed order is due at its deadline, when its lease expires or nobody claims it, and when its retention ends. */
export async function handleOrderTimeout(
  services: Services,
  order: OrderRow,
  isJobsQueueEmpty: () => Promise<boolean>,
): Promise<unknown> {
  switch (order.status) {
    case 'PROCESSING':
      return handleJobTimeout(services, order, isJobsQueueEmpty);
    case 'COMPLETED':
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED':
      return enforceRetention(services, order);
    case 'WAITING':
      return undefined;
    default:
      return order.status satisfies never;
  }
}
