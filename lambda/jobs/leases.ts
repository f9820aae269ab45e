import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { Lease } from '../../contract/types/orders.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { getWorkType, type HeldLease, type OrderRow, scheduleResend, type WorkType } from '../model/order.ts';
import { readOrder } from '../model/order-queries.ts';
import { assertNotClosed, assertStatus } from '../model/order-status.ts';
import { commitOrder } from '../orders/commit.ts';
import type { Services } from '../services.ts';
import { dropResults } from './termination.ts';

const DEFAULT_LEASE_SECONDS = 300;

export function createLease({ clock }: Services, seconds: number = DEFAULT_LEASE_SECONDS): HeldLease {
  return { token: `lease_${clock.nonce()}`, seconds, expiresAt: clock.now() + seconds * SECOND_MS };
}

function extendLease({ clock }: Services, lease: HeldLease, seconds: number = lease.seconds): HeldLease {
  return { ...lease, expiresAt: clock.now() + seconds * SECOND_MS };
}

export const toLeaseResponse = ({ token, expiresAt }: HeldLease): Lease => ({
  token,
  expiresAt: toIsoString(expiresAt),
});

function isLeased({ clock }: Services, order: OrderRow): boolean {
  return getWorkType(order) !== undefined && order.lease !== undefined && order.lease.expiresAt > clock.now();
}

export function assertNotLeased(services: Services, order: OrderRow): void {
  if (!isLeased(services, order)) return;
  throw new ApiError(
    'lease_held',
    `The ${getWorkType(order)} is leased until ${toIsoString(order.lease?.expiresAt)}; send that lease's token.`,
  );
}

export function assertWorkType(order: OrderRow, type: WorkType): void {
  if (getWorkType(order) === type) return;
  if (type === 'job') assertStatus(order, 'PROCESSING');
  assertNotClosed(order);
  const state = order.inspection ? `its inspection is ${order.inspection.status}` : 'it needs no inspection';
  throw new ApiError('wrong_state', `Order ${order.id} has no pending inspection: ${state}.`);
}

export const dropLease = (order: OrderRow): OrderRow => ({ ...dropResults(order), lease: undefined });

/**
 * A worker that sends no token after a lease expired does not inherit its results, even before `sweep` has released the
 * lease. An admin acts on the job's current state.
 */
export function releaseExpiredLease(
  services: Services,
  caller: Caller,
  order: OrderRow,
  leaseToken?: string,
): OrderRow {
  const takesOver = leaseToken === undefined && caller.role !== 'admin';
  return takesOver && order.lease && !isLeased(services, order) ? scheduleResend(services, dropLease(order)) : order;
}

export function requireLease({ id, lease }: OrderRow, leaseToken: string): HeldLease {
  if (lease?.token !== leaseToken)
    throw new ApiError('lease_lost', `leaseToken does not match the current lease of order ${id}.`);
  return lease;
}

/** As `requireLease`, for a job or an inspection. An order that has ended keeps its last lease. */
export function requireActiveLease(order: OrderRow, leaseToken: string): HeldLease {
  const lease = requireLease(order, leaseToken);
  assertWorkType(order, getWorkType(order) ?? 'job');
  return lease;
}

/**
 * `leaseToken` must match the current lease. Without a token, the job must not be leased, unless the caller is an
 * admin.
 */
export function assertJobAccess(services: Services, caller: Caller, order: OrderRow, leaseToken?: string): void {
  if (leaseToken !== undefined) requireLease(order, leaseToken);
  else if (caller.role !== 'admin' && getWorkType(order) === 'job') assertNotLeased(services, order);
}

export function renewLease(
  services: Services,
  caller: Caller,
  orderId: string,
  { leaseToken, leaseSeconds, progress }: BodyOf<'heartbeat'>,
  idempotency: Idempotency,
): Promise<Lease> {
  const reported = progress && { progress: { ...progress, message: progress.message?.toWellFormed() } };
  return retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    const lease = { ...extendLease(services, requireActiveLease(order, leaseToken), leaseSeconds), ...reported };
    const outcome = toLeaseResponse(lease);
    return (await commitOrder(services, order, { ...order, lease }, { idempotency, outcome })) === CONFLICT
      ? CONFLICT
      : outcome;
  });
}
