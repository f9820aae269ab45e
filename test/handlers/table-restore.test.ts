import { expect, test } from 'vitest';
import { declareFile, fetchBytes } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import { DAY, redeploy, useHarness } from './fixture.ts';

/** Resolves to a function that restores the table's current rows. The object stores are not restored. */
async function backUpTable(harness) {
  const TableName = harness.names.table;
  const backup = await harness.scanRows();
  return async () => {
    for (const { pk, sk } of await harness.scanRows()) await harness.table.delete({ TableName, Key: { pk, sk } });
    for (const Item of backup) await harness.table.put({ TableName, Item });
  };
}

async function attachResult(harness, orderId, text) {
  const { added } = await harness.admin.call('addResults', orderId, { files: [declareFile('report.txt', text)] });
  expect(await harness.put(added[0].upload, text)).toBe(200);
  return added[0].id;
}

const listObjects = async (harness) => [await harness.listKeys('primary', ''), await harness.listKeys('replica', '')];

async function restoreToWaiting({ withResult }) {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(customer);
  await harness.drainQueues();
  const restoreTable = await backUpTable(harness);
  await customer.call('confirmOrder', id);
  if (withResult) await attachResult(harness, id, 'fine');
  await harness.admin.call('completeOrder', id);
  await harness.drainQueues();
  await restoreTable();
  return { harness, customer, id };
}

test.each([true, false])('expiry skips and lists an order that was confirmed (result: %s)', async (withResult) => {
  const { harness, customer, id } = await restoreToWaiting({ withResult });
  const objects = await listObjects(harness);
  const idleOrder = await customer.call('createOrder', { files: [declareFile('a', 'a')] });
  for (const _ of [1, 2, 3]) await harness.advanceAndSweep(20 * DAY);
  expect(await listObjects(harness)).toEqual(objects);
  expect((await customer.call('getOrder', idleOrder.id)).status).toBe('EXPIRED');
  const listBlocked = async () => (await harness.admin.call('listOrders', { expiryBlocked: true })).items;
  expect(await listBlocked()).toMatchObject([{ id, status: 'WAITING', expiryBlockedAt: expect.any(String) }]);
  await harness.admin.call('confirmOrder', id);
  expect(await listBlocked()).toEqual([]);
});

test('expiry waits while a store cannot be listed', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(customer);
  await harness.drainQueues();
  const stop = harness.intercept(({ operation, input }, send) =>
    operation === 'ListObjectsV2' && input.Bucket === 'replica'
      ? Promise.reject(createAwsError('ServiceUnavailable', 503))
      : send(),
  );
  await harness.advanceAndSweep(2 * DAY);
  expect((await customer.call('getOrder', id)).status).toBe('WAITING');
  stop();
  await harness.advanceAndSweep(300);
  expect((await customer.call('getOrder', id)).status).toBe('EXPIRED');
});

test('a file that is added after a restore does not reuse the key of a lost one', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id } = await harness.createConfirmedOrder(customer);
  const restoreTable = await backUpTable(harness);
  const lostId = await attachResult(harness, id, 'lost');
  await restoreTable();
  const fileId = await attachResult(harness, id, 'next');
  await harness.admin.call('completeOrder', id);
  expect(fileId).not.toBe(lostId);
  expect(String(await fetchBytes((await customer.call('getDownload', id, fileId)).url))).toBe('next');
});

test('a create that is repeated after a restore does not reuse the id of the lost order', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const restoreTable = await backUpTable(harness);
  const createOrder = async () =>
    (await harness.createUploadedOrder(customer, undefined, { idempotencyKey: 'key' })).id;
  const lostId = await createOrder();
  await restoreTable();
  expect(await createOrder()).not.toBe(lostId);
});

test.each([
  { retentionDays: 5, purgedOnDay: 5 },
  { retentionDays: undefined, purgedOnDay: undefined },
  { retentionDays: 1, purgedOnDay: 2 },
])(
  'a retention changed from 2 days to $retentionDays purges on day $purgedOnDay',
  async ({ retentionDays, purgedOnDay }) => {
    const harness = await useHarness({ settings: { kinds: { default: { price: 1, retentionDays: 2 } } } });
    await harness.admin.call('completeOrder', (await harness.createConfirmedOrder(await harness.createCustomer())).id);
    await harness.drainQueues();
    await redeploy(harness, { kinds: { default: { price: 1, retentionDays } } });
    const emptyDays = [];
    for (let day = 1; day <= 6; day++) {
      await harness.advanceAndSweep(DAY);
      if ((await harness.listKeys('primary')).length === 0) emptyDays.push(day);
    }
    expect(emptyDays[0]).toBe(purgedOnDay);
  },
);
