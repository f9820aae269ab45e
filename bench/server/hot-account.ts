import { runHotAccount } from '../../test/simulation/hot-account.ts';
import type { Row } from '../lib/rows.ts';
import { formatMeasurement, formatNumber } from '../lib/tables.ts';

const ORDERS = 200;
const MAX_P95_MS = 3000;

export async function measureHotAccount(): Promise<Row[]> {
  const { outcomes, chargesPerOrder, latencyMs, transactionsPerConfirm } = await runHotAccount({ orders: ORDERS });
  const { latencyMs: expiringLatencyMs } = await runHotAccount({ orders: ORDERS, expiring: true });
  const passed = outcomes.filter((outcome, index) => outcome === 'PROCESSING' && chargesPerOrder[index] === 1).length;
  return [
    {
      workload: 'Confirmed and charged once, with no error',
      value: `${passed}`,
      target: `${ORDERS}`,
      met: passed === ORDERS,
    },
    {
      workload: 'Time to confirm',
      value: `p95 ${formatMeasurement(latencyMs.p95, 'ms')}, median ${formatMeasurement(latencyMs.p50, 'ms')}`,
    },
    {
      workload: 'Time to confirm, with the credit in three expiring grants',
      value: `p95 ${formatMeasurement(expiringLatencyMs.p95, 'ms')}, median ${formatMeasurement(expiringLatencyMs.p50, 'ms')}`,
      target: `p95 at most ${formatMeasurement(MAX_P95_MS, 'ms')}`,
      met: expiringLatencyMs.p95 <= MAX_P95_MS,
    },
    {
      workload: 'Transactions tried per confirm',
      value: `mean ${formatNumber(transactionsPerConfirm.mean)}, p95 ${transactionsPerConfirm.p95}`,
      notes:
        `${ORDERS} orders of one account are confirmed in the same millisecond, through the SDK. The time is ` +
        'simulated: a call to AWS takes 2 to 12 ms, and transactions that touch an item within 10 ms conflict, so ' +
        `no design that writes the account each time could finish in under ${ORDERS / 100} s.`,
    },
  ];
}
