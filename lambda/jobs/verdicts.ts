import { limits } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { RejectedFile, Verdict } from '../../contract/types/inspection.ts';
import type { Order } from '../../contract/types/orders.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { createInvalidError } from '../lib/errors.ts';
import { retryOnConflict } from '../lib/retry.ts';
import { keepFirstBytes } from '../lib/text.ts';
import { listFileIds } from '../model/file-ids.ts';
import { changeInspection, clearAttempts } from '../model/inspection.ts';
import type { OrderRow } from '../model/order.ts';
import { readOrder } from '../model/order-queries.ts';
import { getOrder } from '../model/order-response.ts';
import { assertStatus } from '../model/order-status.ts';
import { applyUnits } from '../model/pricing.ts';
import { tryAutoConfirm } from '../orders/auto-confirm.ts';
import { commitOrder } from '../orders/commit.ts';
import { extendExpiry } from '../orders/expiry.ts';
import { commitInspectionRequest } from '../orders/inspection.ts';
import { runBestEffort, type Services } from '../services.ts';
import { assertNotLeased, assertWorkType, requireLease } from './leases.ts';

/** The reasons are stored in the order's row, so they are truncated to keep it small. */
function validateRejections(order: OrderRow, rejected: readonly RejectedFile[]): RejectedFile[] {
  const unlistedIds = new Set(listFileIds(order, 'inputs'));
  const maxBytes = Math.min(limits.rejectionBytes, Math.floor(limits.rejectionBytesPerOrder / rejected.length));
  return rejected.map(({ fileId, reason }, index) => {
    if (unlistedIds.delete(fileId)) return { fileId, reason: keepFirstBytes(reason, maxBytes) };
    throw createInvalidError(`rejected[${index}].fileId`, `${fileId} is listed twice, or is no input of this order`);
  });
}

function applyVerdict(order: OrderRow, { units = order.units, rejected = [] }: Verdict): OrderRow {
  if (rejected.length > 0)
    return changeInspection(order, { status: 'REJECTED', rejected: validateRejections(order, rejected) });
  const passed = changeInspection(order, { status: 'PASSED' });
  if (units !== undefined) return applyUnits(passed, units);
  if (!order.priceList?.pricePerUnit) return passed;
  const unit = order.priceList.unit ?? 'unit';
  throw createInvalidError('units', `is required, because the order is priced per ${unit} and declared none`);
}

/** An edit drops the lease, so the token binds the verdict to the file set that was claimed. */
export async function reportInspection(
  services: Services,
  caller: Caller,
  orderId: string,
  { leaseToken, ...verdict }: BodyOf<'reportInspection'>,
  idempotency: Idempotency,
): Promise<Order> {
  const { settings, clock } = services;
  const committed = await retryOnConflict(clock, async () => {
    const order = await readOrder(services, caller, orderId);
    requireLease(order, leaseToken);
    assertWorkType(order, 'inspection');
    const now = clock.now();
    const inspected = {
      ...changeInspection(applyVerdict(clearAttempts(order), verdict), {
        ...{ inspectedAt: now, verdictVersion: order.version + 1 },
        ...{ verdictDueAt: undefined, stalledAt: undefined },
      }),
      expiresAt: extendExpiry(settings, order, [now]),
      lookAt: now + settings.sweepSeconds * SECOND_MS,
    };
    return commitOrder(services, order, inspected, { event: 'order.inspected', idempotency });
  });
  await runBestEffort(services, 'confirm the order', tryAutoConfirm(services, committed));
  return getOrder(services, caller, orderId);
}

export async function retryInspection(
  services: Services,
  caller: Caller,
  orderId: string,
  idempotency: Idempotency,
): Promise<Order> {
  await retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    assertStatus(order, 'WAITING');
    if (order.inspection?.status !== 'FAILED') assertWorkType(order, 'inspection');
    assertNotLeased(services, order);
    return commitInspectionRequest(services, order, idempotency);
  });
  return getOrder(services, caller, orderId);
}
