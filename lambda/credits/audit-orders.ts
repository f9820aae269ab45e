import { rowKeys } from '../../contract/table.ts';
import { between } from '../aws/expressions.ts';
import { sum } from '../lib/arrays.ts';
import { type Grant, selectRefundedGrants, sumAmounts } from '../model/grants.ts';
import { getRefundId, type LedgerRow } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import { wasConfirmed } from '../model/order-status.ts';
import { getAmountDue, getNetCost, getRefunded, priceUnits } from '../model/pricing.ts';
import type { Services } from '../services.ts';
import { digestGrants } from './audit-ledger.ts';

/** What a charge or a refund says that its order contradicts. */
export function findEntryProblem(
  entry: LedgerRow,
  order: OrderRow | undefined,
  accountId: string,
  paidFrom: readonly Grant[],
): string | undefined {
  const { type, amount, kind, units } = entry;
  if (order?.accountId !== accountId) return `has a ${type}, but is not an order of this account`;
  if (!wasConfirmed(order)) return `has a ${type}, but is ${order.status}`;
  if (type === 'refund') {
    return amount > 0 && amount <= getRefunded(order)
      ? undefined
      : `was refunded ${getRefunded(order)}, but has a refund of ${amount}`;
  }
  if (0 - amount !== order.charged) return `was charged ${order.charged}, but its charge is of ${0 - amount}`;
  if (!entry.isReordered && digestGrants(paidFrom) !== digestGrants(order.paidFrom ?? []))
    return 'names other grants than its charge spent';
  // An erasure removes both, from the order first.
  const isMislabelled = kind && order.kind && (kind !== order.kind || units !== order.units);
  return isMislabelled ? `has another kind or other units than its charge` : undefined;
}

/** The most that an order may have cost, given how it ended. */
function getMaxCost(order: OrderRow): number {
  const { charged = 0, units = 0, usedUnits = units } = order;
  switch (order.status) {
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED':
    case 'WAITING':
      return 0;
    case 'PROCESSING':
      return charged;
    case 'COMPLETED':
      return Math.max(0, charged - priceUnits(order.priceList, Math.max(0, units - usedUnits)));
  }
}

export function readRefunds({ table }: Services, { id, accountId }: OrderRow): Promise<LedgerRow[]> {
  const { pk, sk } = rowKeys.ledgerEntry(accountId, getRefundId(id));
  return table.queryAll<LedgerRow>({ where: { pk, sk: between(sk, `${sk}_~`) } });
}

/** What a confirmed order says that its ledger entries, or its own figures, contradict. */
export async function findOrderProblem(
  services: Services,
  order: OrderRow,
  charge?: LedgerRow,
): Promise<string | undefined> {
  const { status, charged } = order;
  const [refunded, cost] = [getRefunded(order), getNetCost(order)];
  if (!charge) return `is ${status}, but has no charge`;
  if (charged !== 0 && charged !== getAmountDue(order))
    return `costs ${getAmountDue(order)}, but was charged ${charged}`;
  if (cost < 0) return `was charged ${charged}, but refunded ${refunded}`;
  if (cost > getMaxCost(order)) return `is ${status} and may cost ${getMaxCost(order)}, but has cost ${cost}`;
  const refunds = refunded > 0 ? await readRefunds(services, order) : [];
  const refundSum = sum(refunds.map(({ amount }) => amount));
  if (refundSum !== refunded) return `was refunded ${refunded}, but its refunds sum to ${refundSum}`;
  const actual = sumAmounts(refunds.flatMap(({ grants = [] }) => grants));
  const expected = sumAmounts(selectRefundedGrants(order.paidFrom ?? [], cost + refunded, refunded, 0));
  return actual === expected ? undefined : `returned ${actual} to grants, but should have returned ${expected}`;
}
