import { expect, test } from 'vitest';
import { GiB } from '../../contract/limits.ts';
import { countValues, createCaller, runConcurrently } from '../support/caller.ts';
import { useHarness } from './fixture.ts';

const declareSize = (size) => [{ name: 'a.bin', size }];

async function createFixture(credits, account = {}) {
  const harness = await useHarness({ settings: { kinds: { default: { price: 2 } } } });
  const customer = await harness.createCustomer({ credits, ...account });
  const createOrder = (size, caller = customer) =>
    caller.try('createOrder', { accountId: customer.id, files: declareSize(size) });
  return { harness, customer, createOrder };
}

test('an unfunded account may declare 1 GiB in total, until it is funded or cancels', async () => {
  const { harness, customer, createOrder } = await createFixture(0);
  const { body: order } = await createOrder(GiB);
  expect((await createOrder(1)).body).toMatchObject({
    status: 402,
    detail: expect.stringContaining('maxUnfundedBytes'),
  });
  expect((await customer.try('editFiles', order.id, { add: declareSize(1) })).status).toBe(402);
  await customer.call('cancelOrder', order.id);
  expect((await createOrder(GiB)).status).toBe(201);
  await harness.admin.call('addCredits', customer.id, { amount: 3 });
  expect((await createOrder(50 * GiB)).status).toBe(402);
  await harness.admin.call('addCredits', customer.id, { amount: 1 });
  expect((await createOrder(50 * GiB)).status).toBe(201);
});

test.each([
  { credits: 0, size: GiB / 4, createdCount: 4 },
  { credits: 11, size: 2 * GiB, createdCount: 5 },
])('of 16 concurrent creates on $credits credits, $createdCount succeed', async ({ credits, size, createdCount }) => {
  const { createOrder } = await createFixture(credits);
  const statuses = await runConcurrently(16, async () => (await createOrder(size)).status);
  expect(countValues(statuses)).toEqual({ 201: createdCount, 402: 16 - createdCount });
});

test('concurrent edits of different orders share the limit', async () => {
  const { customer, createOrder } = await createFixture(0);
  const orders = await runConcurrently(8, () => createOrder(0));
  const edits = orders.map(({ body }) => customer.try('editFiles', body.id, { add: declareSize(GiB / 2) }));
  expect(countValues((await Promise.all(edits)).map(({ status }) => status))).toEqual({ 200: 2, 402: 6 });
});

test('admins, privileged accounts and waived orders are not limited, and an edit may always shrink', async () => {
  const { harness, customer, createOrder } = await createFixture(0);
  const { body: order } = await createOrder(50 * GiB, harness.admin);
  await customer.call('editFiles', order.id, { remove: [order.files[0].id], add: declareSize(40 * GiB) });
  await harness.admin.call('waiveOrder', order.id);
  await customer.call('editFiles', order.id, { add: declareSize(10 * GiB) });
  expect((await createOrder(GiB)).status).toBe(201);
  expect((await (await createFixture(0, { privileged: true })).createOrder(50 * GiB)).status).toBe(201);
});

test('unconfirmed files are downloadable by the account and its tokens only while it is funded', async () => {
  const { harness, customer } = await createFixture(3);
  const paid = await harness.createConfirmedOrder(customer);
  const [order, waived] = [await harness.createUploadedOrder(customer), await harness.createUploadedOrder(customer)];
  await harness.admin.call('waiveOrder', waived.id);
  const tokenCaller = createCaller(harness.transport, (await customer.call('createOrderToken', order.id)).token);
  async function getDownloadStatuses(caller, { id, files }) {
    const responses = [await caller.try('getDownload', id, files[0].id), await caller.try('listDownloads', id)];
    return responses.map(({ status }) => status);
  }
  for (const caller of [customer, tokenCaller]) expect(await getDownloadStatuses(caller, order)).toEqual([402, 402]);
  expect((await tokenCaller.try('listDownloads', order.id)).body.detail).not.toMatch(/\d/);
  for (const caller of [harness.admin, await harness.createWorker()])
    expect(await getDownloadStatuses(caller, order)).toEqual([200, 200]);
  for (const exempt of [paid, waived]) expect(await getDownloadStatuses(customer, exempt)).toEqual([200, 200]);
  await harness.admin.call('addCredits', customer.id, { amount: 1 });
  expect(await getDownloadStatuses(tokenCaller, order)).toEqual([200, 200]);
});

test('an order of no bytes cannot make an account with large orders unfunded', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer({ credits: 1 });
  await customer.call('createOrder', { files: [{ name: 'large.bin', size: 50 * 2 ** 30 }] });
  expect((await customer.try('createOrder', { files: [{ name: 'empty.bin', size: 0 }] })).status).toBe(402);
});
