import type { Settings } from '../../contract/settings.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { Order } from '../../contract/types/orders.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ApiError, createInvalidError } from '../lib/errors.ts';
import { retryOnConflict } from '../lib/retry.ts';
import { isStored } from '../model/file.ts';
import { hasRequiredFiles } from '../model/file-ids.ts';
import { changeInspection } from '../model/inspection.ts';
import type { OrderRow } from '../model/order.ts';
import { readOrder, readOrderWithFiles } from '../model/order-queries.ts';
import { getOrder } from '../model/order-response.ts';
import { assertPriceSeen, assertStatus, assertTermsUnchanged } from '../model/order-status.ts';
import { applyUnits, applyWaiver, getWaiverLimit, isClearedForCharge, resetAcceptedPrice } from '../model/pricing.ts';
import { runBestEffort, type Services } from '../services.ts';
import { tryAutoConfirm } from './auto-confirm.ts';
import { commitOrder } from './commit.ts';
import { assertLastFileKnown } from './kinds.ts';
import { checkQuota } from './quota.ts';
import { readTrackedAccount } from './tracked-account.ts';

export async function waiveOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  { expectedVersion }: BodyOf<'waiveOrder'>,
  idempotency: Idempotency,
): Promise<Order> {
  const waived = await retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    if (order.waived) return order;
    assertStatus(order, 'WAITING');
    assertPriceSeen(order, expectedVersion);
    return commitOrder(services, order, applyWaiver(order, order.price), { idempotency });
  });
  await tryAutoConfirm(services, waived);
  return getOrder(services, caller, orderId);
}

/** Each of these changes would outlive the token. */
function assertMayEdit(caller: Caller, action: string): void {
  if (caller.role !== 'order' || caller.allowEdits) return;
  throw new ApiError('forbidden', `This token was created without allowEdits, so it may not ${action}.`);
}

function assertMayEnableAutoConfirm(settings: Settings, caller: Caller, order: OrderRow): void {
  assertMayEdit(caller, 'turn autoConfirm on');
  if (!hasRequiredFiles(order)) assertLastFileKnown(settings, order.kind, 'autoConfirm');
}

function changeUnits(caller: Caller, order: OrderRow, units?: number): OrderRow {
  if (units === undefined || units === order.units) return order;
  assertMayEdit(caller, 'change units');
  // A verdict without units approves those that its worker read.
  if (order.inspection?.status === 'PASSED' || order.lease) {
    const detail = `units: cannot change while order ${order.id} is being inspected, or after it has passed.`;
    throw new ApiError('wrong_state', detail, { field: 'units' });
  }
  const repriced = resetAcceptedPrice(applyUnits(changeInspection(order, { declaredUnits: units }), units));
  const waiverLimit = getWaiverLimit(order.waived && caller.staff ? applyWaiver(order, repriced.price) : order);
  return { ...repriced, waiverLimit };
}

function changeMaxPrice(caller: Caller, order: OrderRow, maxPrice?: number): OrderRow {
  if (maxPrice === undefined || maxPrice === order.maxPrice) return order;
  assertMayEdit(caller, 'change maxPrice');
  return resetAcceptedPrice({ ...order, maxPrice });
}

/** An object event reads the order only if the file's row says `autoConfirm`. */
async function enableAutoConfirm(services: Services, caller: Caller, order: OrderRow): Promise<void> {
  const { inputs } = await readOrderWithFiles(services, caller, order.id);
  const unmarked = inputs.filter((file) => !isStored(file) && !file.autoConfirm);
  await mapConcurrently(unmarked, (file) => services.table.write({ update: file, set: { autoConfirm: true } }));
  await tryAutoConfirm(services, order);
}

/** Always changes the terms, so a caller that has lost track of a confirm can use it to have that confirm refused. */
export async function updateOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  { expectedVersion, ...changes }: BodyOf<'updateOrder'>,
  idempotency: Idempotency,
): Promise<Order> {
  const { settings, clock } = services;
  if ((changes.autoConfirm ?? changes.units ?? changes.maxPrice) === undefined)
    throw createInvalidError('body', 'must set autoConfirm, units or maxPrice');
  const updated = await retryOnConflict(clock, async () => {
    const order = await readOrder(services, caller, orderId);
    assertStatus(order, 'WAITING');
    assertTermsUnchanged(order, expectedVersion);
    const { autoConfirm = order.autoConfirm, units, maxPrice } = changes;
    if (autoConfirm && !order.autoConfirm) assertMayEnableAutoConfirm(settings, caller, order);
    const repriced = changeMaxPrice(caller, changeUnits(caller, order, units), maxPrice);
    const changed = {
      ...repriced,
      autoConfirm,
      autoConfirmAt: changes.autoConfirm ? clock.now() : order.autoConfirmAt,
      termsVersion: order.version + 1,
      paymentRequiredAt: autoConfirm && isClearedForCharge(repriced) ? order.paymentRequiredAt : undefined,
      lookAt: clock.now() + settings.sweepSeconds * SECOND_MS,
    };
    const account = changed.price > order.price && (await readTrackedAccount(services, order.accountId));
    const accountCondition = account ? checkQuota(services, caller, account, order, changed) : undefined;
    return commitOrder(services, order, changed, { accountCondition, idempotency });
  });
  if (updated.autoConfirm)
    await runBestEffort(services, 'confirm the order', enableAutoConfirm(services, caller, updated));
  return getOrder(services, caller, orderId);
}
