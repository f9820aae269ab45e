import { DEFAULT_INSPECTION_SECONDS } from '../../contract/limits.ts';
import { listMissingFileIds } from '../files/record.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { DAY_MS, SECOND_MS, toIsoString } from '../lib/clock.ts';
import { ApiError } from '../lib/errors.ts';
import { type CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { AccountRow } from '../model/account.ts';
import { hasRequiredFiles } from '../model/file-ids.ts';
import { changeInspection, clearAttempts, countRemainingInspections } from '../model/inspection.ts';
import { findKind } from '../model/kinds.ts';
import type { OrderRow } from '../model/order.ts';
import { findOrderWithFiles } from '../model/order-queries.ts';
import type { Services } from '../services.ts';
import { commitOrder } from './commit.ts';
import { extendExpiry } from './expiry.ts';

/** Whether the inspection is requested as soon as every file is stored. */
export const needsInspectionRequest = (order: OrderRow): boolean =>
  order.status === 'WAITING' && order.inspection?.status === 'AWAITING_FILES' && hasRequiredFiles(order);

/** The caller has found every file of this version stored. Objects are write-once, so a worker reads those bytes. */
export function commitInspectionRequest(
  services: Services,
  order: OrderRow,
  idempotency?: Idempotency,
): Promise<OrderRow | typeof CONFLICT> {
  const { settings, clock } = services;
  const now = clock.now();
  const seconds = findKind(settings, order.kind)?.inspectionSeconds ?? DEFAULT_INSPECTION_SECONDS;
  const requested = changeInspection(
    { ...clearAttempts(order), expiresAt: extendExpiry(settings, order, [now]) },
    { status: 'PENDING', requestedAt: now, verdictDueAt: now + seconds * SECOND_MS, stalledAt: undefined },
  );
  return commitOrder(services, order, requested, { event: 'order.inspection_requested', idempotency });
}

/** Does nothing unless every file is recorded as stored, and no other invocation has made the request. */
export async function requestInspection(services: Services, orderId: string): Promise<void> {
  await retryOnConflict(services.clock, async () => {
    const contents = await findOrderWithFiles(services, orderId);
    if (!contents || !needsInspectionRequest(contents.order)) return undefined;
    if (listMissingFileIds(contents.order, 'inputs', contents.inputs).length > 0) return undefined;
    return commitInspectionRequest(services, contents.order);
  });
}

/**
 * Refuses a new file set for `order` if either bound on free inspections is reached. The account's bound is no
 * condition of the commit: a claim counts the inspection, so each WAITING order may exceed it by one.
 */
export async function checkInspectionLimits(services: Services, account: AccountRow, order: OrderRow): Promise<void> {
  if (!order.inspection) return;
  if (countRemainingInspections(order) <= 0) {
    const detail = `Order ${order.id} has had ${order.inspectionCount} inspections (maxInspections)`;
    throw new ApiError('inspection_limit_reached', `${detail}, so its files cannot change. Create another order.`);
  }
  const { unpaidInspections = 0, inspectionsResetAt } = account;
  const maxCount = services.settings.maxUnpaidInspectionsPerDay;
  if (unpaidInspections < maxCount) return;
  const [now, resetAt] = [services.clock.now(), (inspectionsResetAt ?? account.createdAt) + DAY_MS];
  if (now < resetAt) {
    const detail = `An account may have ${maxCount} unpaid inspections a day (maxUnpaidInspectionsPerDay)`;
    const advice = `Confirm an inspected order, or try again at ${toIsoString(resetAt)}.`;
    throw new ApiError('inspection_limit_reached', `${detail}. ${advice}`);
  }
  // A failed condition means that a concurrent request has reset the count.
  await services.table.write({
    update: account,
    set: { inspectionsResetAt: now },
    add: { unpaidInspections: -unpaidInspections },
    when: { inspectionsResetAt },
  });
}
