import type { AccountUsage } from '../model/account.ts';
import { isFormat1, isQueuedForPayment, type OrderRow } from '../model/order.ts';
import { getAmountDue } from '../model/pricing.ts';

/** What one order adds to its account's counters. */
function getUsage(order: OrderRow | undefined): Partial<AccountUsage> {
  const unpaid = { unpaidInspections: order?.inspectionCount };
  // A paid order that is cancelled is refunded, so its inspections count again.
  if (order?.status === 'CANCELLED' || order?.status === 'EXPIRED') return unpaid;
  if (order?.status !== 'WAITING') return {};
  const open = { ...unpaid, openOrders: 1, openBytes: order.totalBytes };
  if (isFormat1(order)) return open;
  return {
    ...open,
    trackedOrders: 1,
    openCredits: getAmountDue(order),
    chargeableBytes: order.waived ? 0 : order.totalBytes,
    unpaidCredits: isQueuedForPayment(order) ? getAmountDue(order) : 0,
  };
}

/** The counters that change from `before` to `after`. */
export function getUsageDelta(before: OrderRow | undefined, after: OrderRow): Partial<AccountUsage> {
  const [previous, next] = [getUsage(before), getUsage(after)];
  const names = Object.keys({ ...previous, ...next }) as (keyof AccountUsage)[];
  const deltas = names.map((name) => [name, (next[name] ?? 0) - (previous[name] ?? 0)] as const);
  return Object.fromEntries(deltas.filter(([, delta]) => delta !== 0));
}
