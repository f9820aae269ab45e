import { expect, test } from 'vitest';
import { Tollgate } from '../../client/node/index.ts';
import { startFaultProxy } from '../support/fault-proxy.ts';
import { startTestStack } from '../support/stack.ts';
import { useHarness } from './fixture.ts';

const buildFileContents = (count) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${index}.stl`, 'solid']));

/** Counts rows read as well as calls, because a single query can read a whole order. */
async function measureUsage(harness, action) {
  let rowsRead = 0;
  const stop = harness.intercept(async (_call, send) => {
    const response = await send();
    const { ScannedCount = 0, Item, Responses = {} } = response.output;
    rowsRead += ScannedCount + (Item ? 1 : 0) + Object.values(Responses).flat().length;
    return response;
  });
  const calls = await harness.recordCalls(action).finally(stop);
  return { calls: calls.length, rowsRead };
}

test.each([false, true])(
  'a file costs no more in an order of 100 than of 10 (autoConfirm: %s)',
  async (autoConfirm) => {
    const harness = await useHarness();
    async function measureUsagePerFile(count) {
      const customer = await harness.createCustomer();
      const { calls, rowsRead } = await measureUsage(harness, async () => {
        const order = await harness.createUploadedOrder(customer, buildFileContents(count), { autoConfirm });
        await harness.drainQueues();
        if (!autoConfirm) await customer.call('confirmOrder', order.id);
        await harness.drainQueues();
      });
      const { status, files } = (await customer.call('listOrders', { limit: 1 })).items[0];
      expect([status, ...new Set(files.map(({ replication }) => replication.status))]).toEqual([
        'PROCESSING',
        'REPLICATED',
      ]);
      return { calls: calls / count, rowsRead: rowsRead / count };
    }
    const [small, large] = [await measureUsagePerFile(10), await measureUsagePerFile(100)];
    expect(large.calls).toBeLessThanOrEqual(small.calls);
    // The search for a pending file reads slightly more rows in a larger order. Reading all rows would cost 10 times as
    // much.
    expect(large.rowsRead).toBeLessThan(2 * small.rowsRead);
  },
);

test('an idle sweep costs the same however many orders there are', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer({ credits: 100 });
  async function measureSweepAfterAdding(pairCount) {
    for (let index = 0; index < pairCount; index++) {
      await harness.createUploadedOrder(customer);
      await harness.admin.call('completeOrder', (await harness.createConfirmedOrder(customer)).id);
    }
    await harness.drainQueues();
    await harness.advanceAndSweep(3);
    return measureUsage(harness, () => harness.invoke('sweep', {}));
  }
  expect(await measureSweepAfterAdding(1)).toEqual(await measureSweepAfterAdding(9));
});

test.each([
  { relay: false, expectedOperations: [] },
  { relay: true, expectedOperations: ['GetObject', 'PutObject'] },
])(
  'file bytes pass through a function only for an external replica (relay: $relay)',
  async ({ relay, expectedOperations }) => {
    const harness = await useHarness({ relay });
    const customer = await harness.createCustomer();
    const calls = await harness.recordCalls(() => harness.createConfirmedOrder(customer).then(harness.drainQueues));
    const fileOperations = calls
      .filter(({ input }) => `${input.Key}`.startsWith('orders/'))
      .map(({ operation }) => operation);
    expect(fileOperations.filter((operation) => !['HeadObject', 'CopyObject'].includes(operation))).toEqual(
      expectedOperations,
    );
    expect(await harness.listKeys('replica')).toHaveLength(1);
  },
);

test('the SDK submits an order of 100 files in two API calls', async ({ onTestFinished }) => {
  const stack = await startTestStack();
  onTestFinished(() => stack.stop());
  const proxy = await startFaultProxy(stack);
  onTestFinished(() => proxy.close());
  const files = Object.entries(buildFileContents(100)).map(([name, text]) => new File([text], name));
  await new Tollgate({ url: proxy.url, key: stack.demoKey }).submit({ files });
  expect(proxy.requests.map(({ name }) => name).filter((name) => name !== 'PUT')).toEqual([
    'createOrder',
    'confirmOrder',
  ]);
});
