import { expect, test } from 'vitest';
import { rowKeys } from '../../contract/table.ts';
import { declareFile } from '../support/bytes.ts';
import { createCaller } from '../support/caller.ts';
import { patchRow, useHarness } from './fixture.ts';
import { createIssuerFixture } from './issuer-fixture.ts';

const kinds = {
  default: { price: 1 },
  optional: { price: 1, slots: { photo: { required: false } } },
  album: { price: 1, slots: { photo: { maxFiles: 20 } } },
  extras: { price: 1, slots: { scan: {}, note: { required: false } } },
  expensive: { price: 5 },
  scan: { price: 1, slots: { upper: {}, lower: {} } },
};
const file = declareFile('a.txt', 'a');

async function createFixture(credits = 10) {
  const harness = await useHarness({ settings: { kinds } });
  return { harness, customer: await harness.createCustomer({ credits }) };
}

test('a draft accepts autoConfirm only if its kind has a fixed file count', async () => {
  const { harness, customer } = await createFixture();
  const draft = { draft: true, autoConfirm: true, files: [] };
  for (const kind of ['default', 'optional', 'album', 'extras']) {
    expect((await customer.try('createOrder', { ...draft, kind })).body).toMatchObject({
      status: 400,
      field: 'autoConfirm',
      detail: expect.stringContaining('the last file is unknown'),
    });
  }
  const { id } = await customer.call('createOrder', { ...draft, kind: 'scan' });
  for (const slot of ['upper', 'lower']) {
    expect(await customer.balance()).toBe(10);
    await harness.put((await customer.call('editFiles', id, { add: [{ ...file, slot }] })).added[0].upload, 'a');
    await harness.ingest();
  }
  expect(await customer.balance()).toBe(9);
});

test.each([
  { credits: 10, expected: { status: 'PROCESSING', charged: 1 } },
  { credits: 0, expected: { status: 'WAITING', paymentRequiredAt: expect.any(String) } },
])('removing the last pending file returns the order as $expected.status', async ({ credits, expected }) => {
  const { harness, customer } = await createFixture(credits);
  const { id, files } = await customer.call('createOrder', { autoConfirm: true, files: [file, file] });
  await harness.put(files[0].upload, 'a');
  await harness.ingest();
  const { order } = await customer.call('editFiles', id, { remove: [files[1].id] });
  expect(order).toMatchObject(expected);
  expect(order).toEqual(await customer.call('getOrder', id));
});

test('a top-up returns the balance after the orders that it paid for', async () => {
  const { harness, customer } = await createFixture(0);
  await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  await harness.ingest();
  expect(await harness.admin.call('addCredits', customer.id, { amount: 5 })).toEqual({ balance: 4 });
});

async function createAutoConfirmOrders(harness, customer, kindNames) {
  const ids = [];
  for (const kind of kindNames) {
    harness.clock.advance(1);
    ids.push((await harness.createUploadedOrder(customer, undefined, { kind, autoConfirm: true })).id);
    await harness.ingest();
  }
  return ids;
}

const getStatuses = (customer, ids) => Promise.all(ids.map(async (id) => (await customer.call('getOrder', id)).status));

test('a newer order does not take credit that an older unpaid one needs, even when it is confirmed explicitly', async () => {
  const { harness, customer } = await createFixture(3);
  const ids = await createAutoConfirmOrders(harness, customer, ['expensive', 'default']);
  await harness.advanceAndSweep(3600);
  expect((await customer.try('confirmOrder', ids[1])).body).toMatchObject({
    status: 402,
    detail: expect.stringContaining('older unpaid orders'),
  });
  expect(await harness.admin.call('addCredits', customer.id, { amount: 2 })).toEqual({ balance: 0 });
  expect(await getStatuses(customer, ids)).toEqual(['PROCESSING', 'WAITING']);
});

test('an older order whose files arrive last is still paid first', async () => {
  const { harness, customer } = await createFixture(1);
  const oldest = await customer.call('createOrder', { autoConfirm: true, files: [file] });
  const [newer] = await createAutoConfirmOrders(harness, customer, ['expensive']);
  await harness.put(oldest.files[0].upload, 'a');
  await harness.ingest();
  expect(await getStatuses(customer, [oldest.id, newer])).toEqual(['PROCESSING', 'WAITING']);
});

test.each([
  ['it is cancelled', ({ customer }, id) => customer.call('cancelOrder', id)],
  ['it is waived', ({ harness }, id) => harness.admin.call('waiveOrder', id)],
  ['its autoConfirm is turned off', ({ customer }, id) => customer.call('updateOrder', id, { autoConfirm: false })],
  [
    'the account becomes privileged',
    ({ harness, customer }) => harness.admin.call('putAccount', customer.id, { privileged: true }),
  ],
])('the next order is paid once the oldest unpaid order stops blocking it: %s', async (_change, applyChange) => {
  const { harness, customer } = await createFixture(1);
  const [oldest, newer] = await createAutoConfirmOrders(harness, customer, ['expensive', 'default']);
  await harness.drainQueues();
  await applyChange({ harness, customer }, oldest);
  await harness.drainQueues();
  expect(await getStatuses(customer, [newer])).toEqual(['PROCESSING']);
});

test('a refund by the sweep pays an unpaid order, although the task message is lost', async () => {
  const harness = await useHarness({ settings: { kinds: { default: { price: 1, processingSeconds: 60 } } } });
  const customer = await harness.createCustomer({ credits: 1 });
  const [, unpaid] = await createAutoConfirmOrders(harness, customer, ['default', 'default']);
  await harness.drainQueues();
  harness.clock.advance(60_000);
  await harness.invoke('sweep', {});
  await harness.takeMessages('events');
  await harness.advanceAndSweep(121);
  expect(await getStatuses(customer, [unpaid])).toEqual(['PROCESSING']);
});

test('orders that remain when a top-up reaches its deadline are paid asynchronously, oldest first', async () => {
  const { harness, customer } = await createFixture(0);
  const ids = await createAutoConfirmOrders(harness, customer, Array(12).fill('default'));
  await harness.drainQueues();
  const stop = harness.intercept((call, send) => {
    if (call.operation === 'TransactWriteItems') harness.clock.advance(2000);
    return send();
  });
  expect((await harness.admin.call('addCredits', customer.id, { amount: 10 })).balance).toBeGreaterThan(0);
  const [latest] = await createAutoConfirmOrders(harness, customer, ['default']);
  await harness.drainQueues();
  stop();
  expect(await getStatuses(customer, [...ids, latest])).toEqual([
    ...Array(10).fill('PROCESSING'),
    ...Array(3).fill('WAITING'),
  ]);
});

test('disabling autoConfirm prevents confirmation by the last file, and enabling it confirms the order', async () => {
  const { harness, customer } = await createFixture();
  const { id } = await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  await customer.call('updateOrder', id, { autoConfirm: false });
  await harness.advanceAndSweep(3600);
  expect(await customer.balance()).toBe(10);
  expect(await customer.call('updateOrder', id, { autoConfirm: true })).toMatchObject({ status: 'PROCESSING' });
  expect((await customer.try('updateOrder', id, { autoConfirm: false })).body.code).toBe('wrong_state');
});

test("an order with autoConfirm enabled later is confirmed by its last file's event", async () => {
  const { harness, customer } = await createFixture();
  const { id, files } = await customer.call('createOrder', { files: [file] });
  await customer.call('updateOrder', id, { autoConfirm: true });
  await harness.put(files[0].upload, 'a');
  await harness.ingest();
  expect(await customer.balance()).toBe(9);
});

test('the next order is paid once staff confirm the oldest unpaid order for free', async () => {
  const { harness, login } = await createIssuerFixture({ staffClaim: 'staff' }, kinds);
  const user = await login();
  await user.call('getCaller');
  await harness.admin.call('addCredits', 'auth0|42', { amount: 1 });
  const [oldest, newer] = await createAutoConfirmOrders(harness, user, ['expensive', 'default']);
  await harness.drainQueues();
  await (await login({ staff: true })).call('confirmOrder', oldest);
  await harness.drainQueues();
  expect(await getStatuses(user, [newer])).toEqual(['PROCESSING']);
});

test('an order that a format 1 function cancelled during the upgrade does not block the queue', async () => {
  const { harness, customer } = await createFixture(0);
  const [oldest, newer] = await createAutoConfirmOrders(harness, customer, ['expensive', 'default']);
  await patchRow(harness, rowKeys.order(oldest), { status: 'CANCELLED' });
  await patchRow(harness, rowKeys.account(customer.id), { openOrders: 1, openBytes: 5 });
  await harness.admin.call('addCredits', customer.id, { amount: 2 });
  expect(await getStatuses(customer, [newer])).toEqual(['PROCESSING']);
  // The cancelled order's price no longer counts against the balance.
  const files = [{ name: 'large.bin', size: 2 ** 31 }];
  expect((await customer.try('createOrder', { files })).status).toBe(201);
});

test('an edit may not empty an autoConfirm order whose last file would be unknown', async () => {
  const { customer } = await createFixture();
  const input = { kind: 'album', autoConfirm: true, files: [{ ...file, slot: 'photo' }] };
  const { id, files } = await customer.call('createOrder', input);
  const { body } = await customer.try('editFiles', id, { remove: [files[0].id] });
  expect(body).toMatchObject({ status: 400, field: 'remove' });
});

test('a token without allowEdits can turn autoConfirm off but not on', async () => {
  const { harness, customer } = await createFixture(0);
  const [id] = await createAutoConfirmOrders(harness, customer, ['default']);
  const guest = createCaller(harness.transport, (await customer.call('createOrderToken', id)).token);
  await guest.call('updateOrder', id, { autoConfirm: false });
  expect((await guest.try('updateOrder', id, { autoConfirm: true })).status).toBe(403);
});
