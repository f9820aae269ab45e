import { DEFAULT_PROCESSING_SECONDS } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { RejectedFile, WaitingReason } from '../../contract/types/inspection.ts';
import type { Confirmation } from '../../contract/types/orders.ts';
import { absentOrAtMost, type Condition } from '../aws/expressions.ts';
import { buildConcurrentPosting, buildPosting } from '../credits/posting.ts';
import { listMissingFileIds, reconcilePendingFiles } from '../files/record.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { type AccountRow, assertNotErased, getSpendableBalance, NOT_ERASED, readAccount } from '../model/account.ts';
import type { FileRow } from '../model/file.ts';
import { hasRequiredFiles } from '../model/file-ids.ts';
import { findKind } from '../model/kinds.ts';
import { getChargeId } from '../model/ledger.ts';
import { isQueuedForPayment, type OrderRow, scheduleResend } from '../model/order.ts';
import { findOrder, type OrderWithFiles, readOrderWithFiles } from '../model/order-queries.ts';
import { getOrder, toOrderResponse } from '../model/order-response.ts';
import { assertNotClosed, assertPriceSeen, assertTermsUnchanged } from '../model/order-status.ts';
import { findOldestUnpaid, getQueueKey } from '../model/payment-queue.ts';
import { applyWaiver, getAmountDue, needsPriceAcceptance } from '../model/pricing.ts';
import type { Services } from '../services.ts';
import { commitOrder } from './commit.ts';
import { extendExpiry } from './expiry.ts';
import { commitInspectionRequest } from './inspection.ts';
import { trackOpenOrders } from './tracked-account.ts';

function assertRequiredFiles(order: OrderRow): void {
  if (hasRequiredFiles(order)) return;
  const requirement =
    order.missingSlots.length > 0 ? `a file for the slot ${order.missingSlots.join(' and the slot ')}` : 'a file';
  throw new ApiError('order_incomplete', `The order needs ${requirement}.`);
}

const MAX_DETAILED_REJECTIONS = 5;

function createRejectionError(inputs: readonly FileRow[], rejected: RejectedFile[] = []): ApiError {
  const reasons = rejected
    .slice(0, MAX_DETAILED_REJECTIONS)
    .map(({ fileId, reason }) => `${inputs.find(({ id }) => id === fileId)?.name}: ${reason}`);
  const summary = `The inspection rejected ${rejected.length} of ${inputs.length} files. Replace or remove them.`;
  return new ApiError('files_rejected', [summary, ...reasons].join('\n'), { rejected });
}

/** For an order whose files are all stored. Resolves to `undefined` if no inspection stands before its charge. */
async function checkInspection(
  services: Services,
  order: OrderRow,
  inputs: readonly FileRow[],
): Promise<WaitingReason | undefined | typeof CONFLICT> {
  switch (order.inspection?.status) {
    case undefined:
    case 'PASSED':
      return undefined;
    case 'AWAITING_FILES':
      return (await commitInspectionRequest(services, order)) === CONFLICT ? CONFLICT : 'inspection_pending';
    case 'PENDING':
      return order.inspection.stalledAt ? 'inspection_stalled' : 'inspection_pending';
    case 'FAILED':
      return 'inspection_failed';
    case 'REJECTED':
      throw createRejectionError(inputs, order.inspection.rejected);
  }
}

/** A version that shows the price accepts it. If the charge must wait for credit, the acceptance is stored. */
function acceptPrice(order: OrderRow, expectedVersion?: number): OrderRow {
  if (!needsPriceAcceptance(order)) return order;
  if (expectedVersion === undefined) {
    const problem = `is required, because the price of ${order.price} is above the ${order.acceptedPrice} accepted`;
    const detail = `expectedVersion: ${problem}. To accept it, confirm with version ${order.version}.`;
    throw new ApiError('order_changed', detail, { field: 'expectedVersion' });
  }
  assertPriceSeen(order, expectedVersion);
  return { ...order, acceptedPrice: order.price };
}

interface PaymentTerms {
  /** The balance that must be there when the charge is applied. */
  minBalance: number;
  condition?: Condition;
}

/**
 * The terms on which `order` may take `amount` from `balance`, or `undefined` if it must wait. An `autoConfirm` order
 * may take no credit that an older unpaid one needs.
 */
async function findPaymentTerms(
  services: Services,
  order: OrderRow,
  { balance, unpaidCredits = 0 }: Pick<AccountRow, 'balance' | 'unpaidCredits'>,
  amount: number,
): Promise<PaymentTerms | undefined> {
  if (balance < amount) return undefined;
  if (!order.autoConfirm || amount === 0) return { minBalance: amount };
  const minBalance = isQueuedForPayment(order) ? unpaidCredits : unpaidCredits + amount;
  if (balance >= minBalance) return { minBalance, condition: { unpaidCredits: absentOrAtMost(unpaidCredits) } };
  const oldest = await findOldestUnpaid(services, order.accountId);
  return oldest && oldest.sk < getQueueKey(order).sk ? undefined : { minBalance: amount };
}

/**
 * The account and the order are read separately, so the balance may be low because a concurrent request confirmed this
 * order.
 */
async function isStillUnpaid(services: Services, order: OrderRow): Promise<boolean> {
  if (!order.autoConfirm || order.paymentRequiredAt)
    return (await findOrder(services, order.id))?.version === order.version;
  const unpaid = { ...order, paymentRequiredAt: services.clock.now() };
  return (await commitOrder(services, order, unpaid, { event: 'order.payment_required' })) !== CONFLICT;
}

function createCreditError(caller: Caller, order: OrderRow, balance: number): ApiError {
  const amount = getAmountDue(order);
  // An order token shows nothing of the account.
  const reason = balance < amount ? 'lower' : 'needed for older unpaid orders';
  const state = caller.role === 'order' ? reason : `${balance}${balance < amount ? '' : `, which is ${reason}`}`;
  const expiresAt = toIsoString(order.expiresAt);
  const detail = `The order costs ${amount}, and the balance is ${state}. Unpaid, it expires at ${expiresAt}.`;
  return new ApiError('insufficient_credit', detail, { expiresAt });
}

/** `isContended`: an earlier attempt conflicted, so the charge should not depend on the exact balance. */
async function chargeAndConfirmOrder(
  services: Services,
  caller: Caller,
  order: OrderRow,
  account: AccountRow,
  { idempotency, isContended }: { idempotency?: Idempotency; isContended: boolean },
): Promise<OrderRow | typeof CONFLICT> {
  assertNotErased(account);
  const { privileged, unpaidCredits } = account;
  const payable = caller.staff ? applyWaiver(order, order.price) : order;
  const charged = privileged ? 0 : getAmountDue(payable);
  const now = services.clock.now();
  const balance = getSpendableBalance(account, now);
  const terms = await findPaymentTerms(services, order, { balance, unpaidCredits }, charged);
  if (!terms) {
    if (await isStillUnpaid(services, order)) throw createCreditError(caller, order, balance);
    return CONFLICT;
  }
  const { id: orderId, kind, units } = order;
  const entry = { id: getChargeId(orderId), type: 'charge' as const, amount: 0 - charged, orderId, kind, units };
  const posting =
    (isContended && buildConcurrentPosting(account, now, entry, terms.minBalance)) || buildPosting(account, now, entry);
  // The kind may have been removed from the settings since the order was created.
  const processingSeconds = findKind(services.settings, kind)?.processingSeconds ?? DEFAULT_PROCESSING_SECONDS;
  const confirmed: OrderRow = {
    ...scheduleResend(services, payable),
    status: 'PROCESSING',
    charged,
    paidFrom: posting.paidFrom.length > 0 ? posting.paidFrom : undefined,
    confirmedAt: now,
    confirmedVersion: order.version + 1,
    deadlineAt: now + processingSeconds * SECOND_MS,
  };
  const accountCondition = { privileged, ...NOT_ERASED, ...terms.condition };
  return commitOrder(services, order, confirmed, { posting, accountCondition, event: 'order.confirmed', idempotency });
}

/**
 * The only transition from WAITING to PROCESSING. `expectedVersion` is checked against the version that the
 * transaction requires. A poll with nothing new to report only reads.
 */
export function confirmOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  { expectedVersion }: BodyOf<'confirmOrder'>,
  idempotency?: Idempotency,
): Promise<Confirmation> {
  return retryOnConflict<Confirmation>(services.clock, async (attemptIndex) => {
    const [contents, ownAccount] = (await awaitAllSettled<unknown>([
      readOrderWithFiles(services, caller, orderId),
      caller.accountId ? readAccount(services, caller.accountId) : Promise.resolve(),
    ])) as [OrderWithFiles, AccountRow?];
    const { order } = contents;
    assertNotClosed(order);
    if (order.status !== 'WAITING') return { status: 'ALREADY_DONE', orderStatus: order.status };
    assertTermsUnchanged(order, expectedVersion);
    assertRequiredFiles(order);
    const inputs = await reconcilePendingFiles(services, contents.inputs);
    const missing = listMissingFileIds(order, 'inputs', inputs);
    if (missing.length > 0) return { status: 'WAITING', missing };
    const reason = await checkInspection(services, order, inputs);
    if (reason === CONFLICT) return CONFLICT;
    if (reason) return { status: 'WAITING', missing, reason, progress: order.lease?.progress };
    const accepted = acceptPrice(order, expectedVersion);
    const storedTimes = inputs.map(({ storedAt = 0 }) => storedAt);
    const account = ownAccount ?? (await readAccount(services, order.accountId));
    const confirmed = await chargeAndConfirmOrder(
      services,
      caller,
      { ...accepted, expiresAt: extendExpiry(services.settings, order, storedTimes) },
      order.autoConfirm ? await trackOpenOrders(services, account) : account,
      { idempotency, isContended: attemptIndex > 0 },
    );
    if (confirmed === CONFLICT) return CONFLICT;
    return { status: 'PROCESSING', order: toOrderResponse(caller, { order: confirmed, inputs, results: [] }) };
  });
}

export async function replayConfirmation(services: Services, caller: Caller, orderId: string): Promise<Confirmation> {
  return { status: 'PROCESSING', order: await getOrder(services, caller, orderId) };
}
