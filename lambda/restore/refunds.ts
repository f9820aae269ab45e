import type { Write } from '../aws/expressions.ts';
import { readRefunds } from '../credits/audit-orders.ts';
import type { JournalEntry } from '../journal/records.ts';
import { selectRefundedGrants } from '../model/grants.ts';
import type { LedgerRow } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import { getChangeTime } from '../model/pending-change.ts';
import { getNetCost, getRefunded } from '../model/pricing.ts';
import type { RestoreContext } from './context.ts';

/** A manual refund's id is its order's version, which a table from a backup may have used for another refund. */
function isSameRefund(stored: LedgerRow, entry: JournalEntry): boolean {
  if (entry.reason !== 'manual') return stored.id === entry.id;
  if (entry.idempotencyDigest) return stored.idempotencyDigest === entry.idempotencyDigest;
  return stored.id === `${entry.id}_restored` || (stored.id === entry.id && stored.amount === entry.amount);
}

/**
 * Reconciles a journalled refund with an order that the table already has, and may have refunded by itself. Resolves to
 * what remains to be posted, if anything, and the order's update for the same transaction.
 */
export async function mergeRefund(
  { services, reportProblem }: RestoreContext,
  order: OrderRow,
  entry: JournalEntry,
): Promise<{ entry: JournalEntry; orderUpdate: Write } | undefined> {
  const refunds = await readRefunds(services, order);
  if (refunds.some((stored) => isSameRefund(stored, entry))) return undefined;
  const amount = Math.min(entry.amount, getNetCost(order));
  if (amount < entry.amount) {
    const problem = `entry ${entry.id} refunded ${entry.amount}, but newer refunds leave only ${amount} of the charge`;
    reportProblem({ type: 'conflict', accountId: order.accountId, orderId: order.id, problem });
  }
  if (amount === 0) return undefined;
  const id = refunds.some((stored) => stored.id === entry.id) ? `${entry.id}_restored` : entry.id;
  const grants = selectRefundedGrants(order.paidFrom ?? [], getNetCost(order), amount, entry.createdAt);
  const set = {
    ...{ refunded: getRefunded(order) + amount, lastRefundId: id },
    ...{ version: order.version + 1, journalledAt: getChangeTime(services, order.journalledAt) },
  };
  return {
    entry: { ...entry, id, amount, grants: grants.length > 0 ? grants : undefined },
    orderUpdate: { update: order, set, when: { version: order.version } },
  };
}
