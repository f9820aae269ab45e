import { DEFAULT_JOB_ATTEMPTS, limits } from '../../contract/limits.ts';
import type { FailureReport } from '../../contract/types/api.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import type { CONFLICT } from '../lib/retry.ts';
import { keepLastBytes } from '../lib/text.ts';
import { changeInspection } from '../model/inspection.ts';
import { findKind } from '../model/kinds.ts';
import { getWorkType, type OrderRow } from '../model/order.ts';
import { getNetCost } from '../model/pricing.ts';
import { endOrder } from '../model/retention.ts';
import { commitOrder } from '../orders/commit.ts';
import { extendExpiry } from '../orders/expiry.ts';
import { commitRefund } from '../orders/refunds.ts';
import type { Services } from '../services.ts';

/** Results belong to the lease that attached them, and are dropped with it. */
export const dropResults = (order: OrderRow): OrderRow => ({ ...order, droppedResults: order.lastResult });

/** Refunds what the order has cost, regardless of the current price or the account's privilege. */
export function commitFailure(
  services: Services,
  order: OrderRow,
  reason?: string,
  idempotency?: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  const failed = { ...dropResults(endOrder(services, order, 'FAILED')), reason };
  const refund = { reason: 'failure' as const, amount: getNetCost(order) };
  return commitRefund(services, order, failed, refund, { event: 'order.failed', idempotency });
}

/** Truncated rather than rejected, so that a long stack trace cannot block a refund. */
export function truncateReport({ reason, diagnostics }: FailureReport): FailureReport {
  return {
    reason: reason?.slice(0, limits.textChars).toWellFormed(),
    diagnostics: diagnostics && keepLastBytes(diagnostics, limits.diagnosticsBytes),
  };
}

const getMaxAttempts = ({ settings }: Services, { kind }: OrderRow): number =>
  findKind(settings, kind)?.maxAttempts ?? DEFAULT_JOB_ATTEMPTS;

/** Attempts are bounded, because the input may be what crashes the workers. */
export const hasAttemptsLeft = (services: Services, order: OrderRow): boolean =>
  (order.attempt ?? 0) < getMaxAttempts(services, order);

function commitInspectionFailure(
  services: Services,
  order: OrderRow,
  idempotency?: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  const now = services.clock.now();
  const failed = changeInspection(
    { ...order, lease: undefined, nextRetryAt: undefined, expiresAt: extendExpiry(services.settings, order, [now]) },
    { status: 'FAILED', verdictDueAt: undefined, stalledAt: order.inspection?.stalledAt ?? now },
  );
  return commitOrder(services, order, failed, { event: 'order.inspection_failed', idempotency });
}

/** Fails the job or the inspection after its last attempt. `release` is given if a worker reported the error. */
export function commitExhaustion(
  services: Services,
  order: OrderRow,
  release?: { reason?: string; idempotency: Idempotency },
): Promise<OrderRow | typeof CONFLICT> {
  if (getWorkType(order) === 'inspection') return commitInspectionFailure(services, order, release?.idempotency);
  const cause = release ? 'an error occurred' : 'the lease expired';
  const attempts = `attempt ${order.attempt} of ${getMaxAttempts(services, order)}`;
  const reason = release?.reason || `No worker finished the job: ${cause} on ${attempts}.`;
  return commitFailure(services, order, reason, release?.idempotency);
}
