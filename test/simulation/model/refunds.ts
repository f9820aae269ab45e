import { KINDS } from '../actors/plans.ts';
import { listSuccessfulExchanges } from './snapshot.ts';

/** The most that the order's end returns. An admin's earlier refunds lower what it does return. */
function getClosingRefundLimit({ status, plan }) {
  if (status !== 'COMPLETED') return Infinity;
  const { kind, units = 0, usedUnits = Infinity } = plan;
  return (KINDS[kind].pricePerUnit ?? 0) * Math.max(0, units - usedUnits);
}

function* checkManualRefunds(order, entries) {
  const requests = order.exchanges.filter(({ route }) => route === 'refundOrder');
  for (const [note, exchanges] of Map.groupBy(requests, ({ args }) => args[1].note)) {
    const { status, args } = exchanges.at(-1);
    const amounts = entries.filter((entry) => entry.note === note).map(({ amount }) => amount);
    // The order may be deleted between a refund and its response.
    const allowed = status === 200 ? [args[1].amount] : status === 404 ? ['', args[1].amount] : [''];
    if (!allowed.map(String).includes(String(amounts)))
      yield `a refund of ${args[1].amount} for ${order.id} returned ${status}, and has the entries [${amounts}]`;
  }
}

/** Refunds never exceed the charge, and an order's end returns exactly what is still owed. */
export function* checkRefunds(snapshot) {
  for (const order of snapshot.orders) {
    const { id, status } = order;
    const [charge] = snapshot.listLedgerEntries(`charge ${id}`);
    const entries = snapshot.listLedgerEntries(`refund ${id}`).toSorted((a, b) => a.sequence - b.sequence);
    let netCost = 0 - (charge?.amount ?? 0);
    let owedLimit = getClosingRefundLimit(order);
    for (const { amount, reason } of entries) {
      const expected = Math.min(netCost, reason === 'manual' ? amount : owedLimit);
      if (amount !== expected)
        yield `${id} is ${status}, and got a ${reason} refund of ${amount}; expected ${expected}`;
      if (reason !== 'manual') owedLimit = 0;
      netCost -= amount;
    }
    if (Math.min(netCost, owedLimit) > 0) yield `${id} is ${status}, and is still owed ${Math.min(netCost, owedLimit)}`;
    if (order.view && charge && order.view.refunded !== -charge.amount - netCost)
      yield `${id} shows ${order.view.refunded} refunded; its ledger has ${-charge.amount - netCost}`;
    yield* checkManualRefunds(order, entries);
    if (order.isPaidCancellation && listSuccessfulExchanges(order, 'claimJob').length > 0)
      yield `${id} was cancelled although a worker had claimed it`;
  }
}
