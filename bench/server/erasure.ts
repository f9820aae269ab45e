import type { Order } from '../../contract/types/orders.ts';
import { mapConcurrently } from '../../lambda/lib/concurrency.ts';
import { SECOND } from '../../test/simulation/engine/scheduler.ts';
import { createSimulation } from '../../test/simulation/simulation.ts';
import { createCaller } from '../../test/support/caller.ts';
import type { Row } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';
import { MAX_GROWTH_RATIO } from './counts.ts';

const BYTES = Buffer.from('solid');
const POLL_MS = 5 * SECOND;
const MAX_POLLS = 1000;

/** The orders are WAITING, which is the slowest case: deleting each one writes the account row. */
async function simulateErasure(orderCount: number): Promise<{ callsPerOrder: number; seconds: number }> {
  const sim = await createSimulation({ seed: 1, settings: { maxOpenOrders: orderCount } });
  let callCount = 0;
  return sim.runScenario(async () => {
    const admin = createCaller(sim.lambda.callGateway, await sim.issueKey({ role: 'admin' }));
    await admin.call('putAccount', 'acme');
    // Uploads are not measured here.
    sim.shouldInjectFault = (fault: string) => fault === 'lost event';
    for (let index = 0; index < orderCount; index++) {
      const order: Order = await admin.call('createOrder', {
        accountId: 'acme',
        files: [{ name: 'a.stl', size: BYTES.length }],
      });
      await mapConcurrently(order.files, ({ upload }) => sim.network.fetchSigned('PUT', upload, BYTES));
    }
    sim.getRequestFault = () => void callCount++;
    const startedAt = sim.scheduler.now;
    await admin.call('eraseAccount', 'acme');
    for (let pollCount = 0; pollCount < MAX_POLLS; pollCount++) {
      const { erasure } = await admin.call('getAccount', 'acme');
      if (erasure === 'done' && sim.s3.getContents('primary').objects.size === 0) {
        return { callsPerOrder: callCount / orderCount, seconds: (sim.scheduler.now - startedAt) / SECOND };
      }
      await sim.scheduler.sleep(POLL_MS);
    }
    throw new Error(`The erasure of ${orderCount} orders did not finish.`);
  });
}

export async function measureErasure(): Promise<Row[]> {
  const [small, large] = [await simulateErasure(1000), await simulateErasure(10_000)];
  const calls = `${formatNumber(small.callsPerOrder)} → ${formatNumber(large.callsPerOrder)} calls an order`;
  return [
    {
      workload: 'Erasing an account of 1,000 and of 10,000 orders',
      value: `${calls}; ${formatNumber(small.seconds)} → ${formatNumber(large.seconds)} s`,
      target: 'flat calls',
      met: large.callsPerOrder <= small.callsPerOrder * MAX_GROWTH_RATIO,
    },
  ];
}
