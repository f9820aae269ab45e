import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { Order } from '../../contract/types/orders.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { ApiError } from '../lib/errors.ts';
import { type CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { changeInspection } from '../model/inspection.ts';
import { findKind } from '../model/kinds.ts';
import type { OrderRow } from '../model/order.ts';
import { groupOrderFiles, readOrder } from '../model/order-queries.ts';
import { toOrderResponse } from '../model/order-response.ts';
import { ERASED_TEXT } from '../model/order-state.ts';
import { assertStatus } from '../model/order-status.ts';
import { getNetCost } from '../model/pricing.ts';
import { endOrder } from '../model/retention.ts';
import type { Services } from '../services.ts';
import { commitOrder } from './commit.ts';
import { commitRefund } from './refunds.ts';

export function closeOrder(services: Services, order: OrderRow, status: 'CANCELLED' | 'EXPIRED'): OrderRow {
  // A reason for a rejection may quote the file, so it is purged with it.
  const redacted = changeInspection(order, { rejected: undefined });
  return { ...endOrder(services, redacted, status), purgedAt: services.clock.now() };
}

function cancelWaitingOrder(
  services: Services,
  caller: Caller,
  order: OrderRow,
  idempotency: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  assertStatus(order, 'WAITING');
  if (order.expiryBlockedAt && caller.role !== 'admin') {
    throw new ApiError('wrong_state', `Order ${order.id} may have been paid for, so only an admin can cancel it.`);
  }
  return commitOrder(services, order, closeOrder(services, order, 'CANCELLED'), { idempotency });
}

export function cancelJob(
  services: Services,
  order: OrderRow,
  idempotency?: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  const refund = { reason: 'cancellation' as const, amount: getNetCost(order) };
  const cancelled = closeOrder(services, order, 'CANCELLED');
  return commitRefund(services, order, cancelled, refund, { event: 'order.cancelled', idempotency });
}

function cancelPaidOrder(
  services: Services,
  order: OrderRow,
  idempotency: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  // A worker may attach results without a claim.
  if (order.claimedAt || order.lastResult > 0) {
    throw new ApiError('wrong_state', `A worker has started on order ${order.id}, so it can no longer be cancelled.`);
  }
  return cancelJob(services, order, idempotency);
}

export async function cancelOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  { onlyIfWaiting }: BodyOf<'cancelOrder'>,
  idempotency: Idempotency,
): Promise<Order> {
  const cancelled = await retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    if (order.status === 'CANCELLED') return order;
    const mayCancelJob = !onlyIfWaiting && findKind(services.settings, order.kind)?.cancelBeforeClaim;
    if (order.status === 'PROCESSING' && mayCancelJob) return cancelPaidOrder(services, order, idempotency);
    return cancelWaitingOrder(services, caller, order, idempotency);
  });
  return toOrderResponse(caller, groupOrderFiles(cancelled, []));
}

function closeForDeletion(services: Services, order: OrderRow): OrderRow {
  switch (order.status) {
    case 'WAITING':
      return closeOrder(services, order, 'CANCELLED');
    case 'PROCESSING':
      throw new ApiError('wrong_state', `Order ${order.id} cannot be deleted while it is PROCESSING.`);
    case 'COMPLETED':
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED':
      return order;
  }
}

/** Every field that holds free text. A lease holds a progress message. */
const ERASED_FIELDS: Partial<OrderRow> = { ...ERASED_TEXT, diagnostics: undefined, lease: undefined };

export function buildTombstone(services: Services, order: OrderRow): OrderRow {
  const now = services.clock.now();
  return { ...closeForDeletion(services, order), ...ERASED_FIELDS, purgedAt: order.purgedAt ?? now, deletedAt: now };
}

export async function deleteOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  idempotency: Idempotency,
): Promise<undefined> {
  await retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    return commitOrder(services, order, buildTombstone(services, order), { idempotency });
  });
}
