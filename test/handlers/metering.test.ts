import { expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { runConcurrently } from '../support/caller.ts';
import { startReceiver } from '../support/receiver.ts';
import { createBillingFixture } from './billing-fixture.ts';
import { redeploy } from './fixture.ts';

const files = [declareFile('a.wav', 'a')];
const audio = { kind: 'audio', units: 10 };

test.each([
  { units: 4, refunded: 18 },
  { units: 0, refunded: 30 },
  { units: 10, refunded: 0 },
  { units: 25, refunded: 0 },
  { units: undefined, refunded: 0 },
])('completing with $units of 10 units returns $refunded, once', async ({ units, refunded }) => {
  const { admin, customer, startJob, listEntries, expectCleanAudit } = await createBillingFixture({ credits: 50 });
  expect((await customer.call('quote', { ...audio, files })).price).toBe(32);
  const { id, ...order } = await startJob(audio);
  expect(order).toMatchObject({ price: 32, charged: 32, refunded: 0, units: 10, unit: 'minute' });
  await runConcurrently(3, () => admin.call('completeOrder', id, { units }));
  const completed = await admin.call('completeOrder', id, { units: 1 });
  expect([completed.charged, completed.refunded, completed.usedUnits]).toEqual([32, refunded, units]);
  expect(await customer.balance()).toBe(18 + refunded);
  await expectCleanAudit();
  await customer.call('deleteOrder', id);
  expect((await listEntries())[1]).toMatchObject({ type: 'charge', kind: 'audio', units: 10 });
});

test('an invalid units value gets a 400 that names the field, and changes nothing', async () => {
  const { admin, customer, startJob } = await createBillingFixture({ credits: 50 });
  const { id } = await startJob(audio);
  for (const units of [1.5, -1, '3', 2 ** 53, 1e9, undefined]) {
    expect((await customer.try('createOrder', { ...audio, files, units })).body).toMatchObject({
      status: 400,
      field: 'units',
    });
  }
  expect((await admin.try('completeOrder', id, { units: 0.5 })).body).toMatchObject({ status: 400, field: 'units' });
  expect((await customer.call('listOrders')).items).toMatchObject([{ id, status: 'PROCESSING' }]);
});

test('changing units reprices the order from its own price list, and refuses a stale confirm', async () => {
  const { harness, customer } = await createBillingFixture({ credits: 50 });
  const { id, version } = await harness.createUploadedOrder(customer, undefined, audio);
  await redeploy(harness, { kinds: { audio: { price: 2, pricePerUnit: 100 } } });
  expect((await customer.call('updateOrder', id, { units: 5 })).price).toBe(17);
  expect((await customer.try('confirmOrder', id, { expectedVersion: version })).body.code).toBe('order_changed');
  expect((await customer.call('editFiles', id, { add: files })).order.price).toBe(17);
});

test('an idempotency key that is reused with other units is refused', async () => {
  const { customer } = await createBillingFixture();
  await customer.call('createOrder', { ...audio, files, idempotencyKey: 'key' });
  expect((await customer.try('createOrder', { ...audio, files, units: 11, idempotencyKey: 'key' })).status).toBe(422);
});

test('a settlement returns no more than a partly waived order was charged', async () => {
  const { harness, admin, customer, expectCleanAudit } = await createBillingFixture({ credits: 50 });
  const { id } = await harness.createUploadedOrder(customer, undefined, { ...audio, units: 5 });
  await admin.call('waiveOrder', id);
  await customer.call('updateOrder', id, { units: 10 });
  await customer.call('confirmOrder', id);
  expect(await admin.call('completeOrder', id, { units: 1 })).toMatchObject({ charged: 15, refunded: 15 });
  await expectCleanAudit();
});

test('an admin refunds in parts, and the excess gets 409', async () => {
  const { harness, admin, customer, startJob, listEntries, expectCleanAudit } = await createBillingFixture({
    credits: 32,
  });
  const receiver = await startReceiver();
  await admin.call('createWebhook', { url: receiver.url, events: ['order.refunded', 'order.failed'] });
  const { id } = await startJob(audio);
  for (const amount of [10, 5]) await admin.call('refundOrder', id, { amount, note: 'Sorry' });
  expect((await admin.try('refundOrder', id, { amount: 18 })).body).toMatchObject({
    status: 409,
    code: 'refund_exceeds_charge',
  });
  expect(await admin.call('failOrder', id)).toMatchObject({ charged: 32, refunded: 32 });
  expect((await listEntries()).slice(2)).toMatchObject([
    { amount: 10, reason: 'manual', note: 'Sorry' },
    { amount: 5, reason: 'manual' },
    { amount: 17, reason: 'failure' },
  ]);
  await harness.drainQueues();
  expect(receiver.events.map(({ data }) => data.refunded).sort()).toEqual([10, 15, 32]);
  const waiting = await harness.createUploadedOrder(customer);
  expect((await admin.try('refundOrder', waiting.id, { amount: 1 })).body.code).toBe('wrong_state');
  await expectCleanAudit();
});

test('racing refunds, a settlement and a failure never return more than was charged', async () => {
  const { admin, customer, startJob, expectCleanAudit } = await createBillingFixture({ credits: 32 });
  const { id } = await startJob(audio);
  const responses = await Promise.all([
    ...Array.from({ length: 6 }, () => admin.try('refundOrder', id, { amount: 7 })),
    admin.try('completeOrder', id, { units: 2 }),
    admin.try('failOrder', id),
  ]);
  expect(new Set(responses.map(({ status }) => status))).toEqual(new Set([200, 409]));
  const { refunded } = await customer.call('getOrder', id);
  expect([refunded <= 32, await customer.balance()]).toEqual([true, refunded]);
  await expectCleanAudit();
});

test('a customer cancels a paid job only if its kind allows it and no worker has claimed it', async () => {
  const { harness, admin, customer, startJob, expectCleanAudit } = await createBillingFixture({ credits: 9 });
  const [plain, claimed, unclaimed] = [
    await startJob(),
    await startJob({ kind: 'cancellable' }),
    await startJob({ kind: 'cancellable' }),
  ];
  await admin.call('claimJob', claimed.id);
  for (const { id } of [plain, claimed]) expect((await customer.try('cancelOrder', id)).body.code).toBe('wrong_state');
  expect((await customer.try('cancelOrder', unclaimed.id, { onlyIfWaiting: true })).body.code).toBe('wrong_state');
  const orders = await runConcurrently(2, () => customer.call('cancelOrder', unclaimed.id));
  expect(orders).toMatchObject(Array(2).fill({ status: 'CANCELLED', charged: 4, refunded: 4 }));
  expect((await admin.try('claimJob', unclaimed.id)).body.code).toBe('order_closed');
  await harness.drainQueues();
  expect([await customer.balance(), await harness.listKeys('primary', `orders/${unclaimed.id}`)]).toEqual([4, []]);
  await expectCleanAudit();
});
