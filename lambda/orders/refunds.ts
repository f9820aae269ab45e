import { rowKeys } from '../../contract/table.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { LedgerReason } from '../../contract/types/credits.ts';
import type { Order } from '../../contract/types/orders.ts';
import { buildConcurrentPosting, buildPosting } from '../credits/posting.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { type AccountRow, assertNotErased, getPostingTime, NOT_ERASED } from '../model/account.ts';
import { selectRefundedGrants } from '../model/grants.ts';
import { getRefundId, type LedgerEntryInput } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import { readOrder } from '../model/order-queries.ts';
import { getOrder } from '../model/order-response.ts';
import { wasConfirmed } from '../model/order-status.ts';
import { getNetCost, getRefunded } from '../model/pricing.ts';
import type { Services } from '../services.ts';
import { type CommitOptions, commitOrder } from './commit.ts';

interface Refund extends Pick<LedgerEntryInput, 'amount' | 'note' | 'units' | 'idempotencyDigest'> {
  reason: LedgerReason;
}

function buildRefundEntry(order: OrderRow, refund: Refund, now: number): LedgerEntryInput {
  const grants = selectRefundedGrants(order.paidFrom ?? [], getNetCost(order), refund.amount, now);
  // An order ends once, but an admin may refund it many times.
  const id = refund.reason === 'manual' ? `${getRefundId(order.id)}_${order.version}` : getRefundId(order.id);
  return { id, type: 'refund', orderId: order.id, ...refund, grants: grants.length > 0 ? grants : undefined };
}

/**
 * Commits `changed` together with `refund`, whose amount may be 0. The order's version is a condition, so concurrent
 * refunds cannot together exceed what `before` has cost. It returns `CONFLICT` only if the order has changed.
 */
export async function commitRefund(
  services: Services,
  before: OrderRow,
  changed: OrderRow,
  refund: Refund,
  options: CommitOptions,
): Promise<OrderRow | typeof CONFLICT> {
  const refundedOrder = { ...changed, refunded: getRefunded(before) + refund.amount };
  if (refund.amount === 0) return commitOrder(services, before, refundedOrder, options);
  const committed = await retryOnConflict(services.clock, async (attemptIndex) => {
    const [account, order] = (await services.table.getMany([rowKeys.account(before.accountId), before])) as [
      AccountRow,
      OrderRow?,
    ];
    if (order?.version !== before.version) return undefined;
    // Automatic refunds are allowed during an erasure. A manual one is rejected, because it stores `note`.
    const isManual = refund.reason === 'manual';
    if (isManual) assertNotErased(account);
    const now = getPostingTime(account, services.clock.now());
    const entry = buildRefundEntry(before, refund, now);
    const posting =
      (attemptIndex > 0 && buildConcurrentPosting(account, now, entry)) || buildPosting(account, now, entry);
    return commitOrder(
      services,
      before,
      { ...refundedOrder, lastRefundId: entry.id },
      {
        ...options,
        posting,
        accountCondition: isManual ? NOT_ERASED : {},
      },
    );
  });
  return committed ?? CONFLICT;
}

export async function refundOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  { amount, note }: BodyOf<'refundOrder'>,
  idempotency: Idempotency,
): Promise<Order> {
  await retryOnConflict(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    if (!wasConfirmed(order))
      throw new ApiError('wrong_state', `Order ${orderId} is ${order.status}, and was never charged.`);
    if (amount > getNetCost(order)) {
      const amountSummary = `${order.charged} was charged and ${getRefunded(order)} has been refunded`;
      const detail = `amount: ${amount} is more than the ${getNetCost(order)} that can be refunded; ${amountSummary}`;
      throw new ApiError('refund_exceeds_charge', detail, { field: 'amount' });
    }
    return commitRefund(
      services,
      order,
      order,
      { reason: 'manual', amount, note, idempotencyDigest: idempotency.journalDigest },
      { event: 'order.refunded', idempotency },
    );
  });
  return getOrder(services, caller, orderId);
}
