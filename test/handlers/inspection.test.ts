import { expect, test } from 'vitest';
import { rowKeys } from '../../contract/table.ts';
import { declareFile } from '../support/bytes.ts';
import { createCaller } from '../support/caller.ts';
import { DAY, redeploy } from './fixture.ts';
import { createInspectionFixture } from './inspection-fixture.ts';

const PENDING = { status: 'WAITING', missing: [], reason: 'inspection_pending' };

test('an order is inspected once its files are stored, and is charged the measured price', async () => {
  const { harness, customer, worker, getOrder, confirmOrder, expectCleanAudit } = await createInspectionFixture();
  const order = await harness.createUploadedOrder(customer, { 'a.wav': 'a', 'b.wav': 'b' }, { kind: 'audio' });
  expect(order).toMatchObject({ price: 2, inspection: { status: 'AWAITING_FILES', remaining: 20 } });
  await harness.invoke('ingest', { Records: [harness.s3Events.shift()] });
  expect(await worker.call('claimNextInspection')).toEqual({});

  await harness.drainQueues();
  expect(await harness.takeMessages('inspections')).toMatchObject([
    { type: 'order.inspection_requested', data: { orderId: order.id, status: 'WAITING' } },
  ]);
  expect(await harness.takeMessages('jobs')).toEqual([]);
  expect(await worker.call('claimNextJob')).toEqual({});
  expect((await worker.try('claimJob', order.id)).body.code).toBe('wrong_state');
  expect(await worker.call('claimNextInspection', { kinds: ['default'] })).toEqual({});
  expect(await confirmOrder(order)).toEqual(PENDING);

  const { job } = await worker.call('claimNextInspection', { kinds: ['audio'] });
  const leaseToken = job.lease.token;
  expect(job.order).toMatchObject({ id: order.id, attempt: 1, inspection: { status: 'RUNNING', remaining: 19 } });
  expect(await worker.call('claimNextInspection')).toEqual({});
  expect((await worker.try('claimInspection', order.id)).body.code).toBe('lease_held');
  for (const route of ['completeOrder', 'failOrder'])
    expect((await worker.try(route, order.id, { leaseToken })).body.code).toBe('wrong_state');
  const { url } = await worker.call('getDownload', order.id, order.files[0].id);
  expect(await (await fetch(url)).text()).toBe('a');
  await worker.call('heartbeat', order.id, { leaseToken, progress: { fraction: 0.5 } });
  expect(await confirmOrder(order, order.version)).toEqual({ ...PENDING, progress: { fraction: 0.5 } });
  const versionBeforeVerdict = (await getOrder(order)).version;

  const measured = await worker.call('reportInspection', order.id, { leaseToken, units: 4 });
  expect(measured).toMatchObject({ price: 14, units: 4, priceAcceptanceRequired: true });
  for (const version of [undefined, order.version, versionBeforeVerdict])
    expect(await confirmOrder(order, version)).toMatchObject({ status: 409, code: 'order_changed' });
  expect(await customer.balance()).toBe(100);
  expect((await confirmOrder(order, measured.version)).order).toMatchObject({ status: 'PROCESSING', charged: 14 });

  const { order: claimed, lease } = (await worker.call('claimNextJob')).job;
  expect([claimed.attempt, claimed.progress]).toEqual([1, undefined]);
  expect((await worker.try('reportInspection', order.id, { leaseToken: lease.token, units: 1 })).status).toBe(409);
  await worker.call('completeOrder', order.id, { leaseToken: lease.token, units: 3 });
  expect(await customer.balance()).toBe(89);
  await expectCleanAudit();
});

test('a measured price needs acceptance only above maxPrice or, without one, the declared price', async () => {
  const { customer, uploadOrder, inspectOrder, confirmOrder } = await createInspectionFixture({ credits: 1000 });
  const cases = [
    [{ units: 4 }, { units: 3 }, 11],
    [{ units: 4 }, {}, 14],
    [{ units: 4 }, { units: 5 }, undefined],
    [{ maxPrice: 14 }, { units: 4 }, 14],
    [{ maxPrice: 13 }, { units: 4 }, undefined],
    [{ units: 9, maxPrice: 13 }, { units: 4 }, undefined],
  ];
  for (const [input, verdict, expectedCharge] of cases) {
    const automatic = await inspectOrder(await uploadOrder({ ...input, autoConfirm: true }), verdict);
    const manual = await uploadOrder(input);
    expect((await inspectOrder(manual, verdict)).status).toBe('WAITING');
    const charges = [automatic.charged, (await confirmOrder(manual, manual.version)).order?.charged];
    expect(charges, JSON.stringify([input, verdict])).toEqual([expectedCharge, expectedCharge]);
  }
  expect(await customer.balance()).toBe(1000 - 2 * (11 + 14 + 14));
});

test('autoConfirm waits for acceptance, which lasts until the credit arrives or the terms change', async () => {
  const fixture = await createInspectionFixture({ credits: 0 });
  const { harness, admin, customer, uploadOrder, inspectOrder, getOrder, confirmOrder } = fixture;
  const orders = [];
  for (let index = 0; index < 4; index++) {
    orders.push(await inspectOrder(await uploadOrder({ autoConfirm: true }, { a: 'a', b: 'b' }), { units: 1 }));
    harness.clock.advance(1);
  }
  const [unaccepted, edited, capped, accepted] = orders;
  await customer.call('updateOrder', unaccepted.id, { autoConfirm: true, expectedVersion: unaccepted.version });
  for (const order of [edited, capped, accepted]) expect((await confirmOrder(order, order.version)).status).toBe(402);
  await customer.call('editFiles', edited.id, { remove: [edited.files[0].id] });
  await customer.call('updateOrder', capped.id, { maxPrice: 4 });
  const Key = rowKeys.account(customer.id);
  expect((await harness.table.get({ TableName: harness.names.table, Key })).Item).toMatchObject({
    openCredits: 5 + 2 + 5 + 5,
    unpaidCredits: 5,
  });

  expect(await admin.call('addCredits', customer.id, { amount: 50 })).toEqual({ balance: 45 });
  await harness.advanceAndSweep(61);
  expect(await Promise.all(orders.map(getOrder))).toMatchObject([
    { status: 'WAITING', priceAcceptanceRequired: true },
    { status: 'WAITING', price: 2, inspection: { status: 'PENDING' } },
    { status: 'WAITING', priceAcceptanceRequired: true },
    { status: 'PROCESSING', charged: 5 },
  ]);

  const token = createCaller(harness.transport, (await customer.call('createOrderToken', capped.id)).token);
  expect((await token.try('updateOrder', capped.id, { maxPrice: 5 })).status).toBe(403);
  expect(await customer.call('updateOrder', capped.id, { maxPrice: 5 })).toMatchObject({ charged: 5 });
});

test('maxPrice also holds back an order that is not inspected', async () => {
  const { uploadOrder, getOrder, confirmOrder } = await createInspectionFixture();
  const order = await uploadOrder({ kind: 'default', maxPrice: 0, autoConfirm: true });
  expect(await getOrder(order)).toMatchObject({ status: 'WAITING', priceAcceptanceRequired: true });
  expect((await confirmOrder(order)).code).toBe('order_changed');
  expect((await confirmOrder(order, order.version)).status).toBe('PROCESSING');
});

test('a rejected file is replaced alone, and a verdict holds for one file set', async () => {
  const fixture = await createInspectionFixture();
  const { harness, customer, worker, uploadOrder, replaceFile, claimInspection, inspectOrder, confirmOrder } = fixture;
  const order = await uploadOrder({ autoConfirm: true, maxPrice: 5 }, { 'good.wav': 'a', 'bad.wav': 'b' });
  const rejected = [{ fileId: order.files[1].id, reason: 'Not a WAV file' }];
  expect(await inspectOrder(order, { rejected, units: 1 })).toMatchObject({
    ...{ status: 'WAITING', price: 2 },
    inspection: { status: 'REJECTED', rejected },
  });
  expect(await confirmOrder(order)).toMatchObject({
    ...{ status: 409, code: 'files_rejected', rejected },
    detail: expect.stringContaining('bad.wav: Not a WAV file'),
  });

  const second = await replaceFile(order, order.files[1].id);
  const leaseToken = await claimInspection(order);
  const third = await replaceFile(order, second.id);
  for (const route of ['reportInspection', 'heartbeat', 'releaseLease'])
    expect((await worker.try(route, order.id, { leaseToken })).body).toMatchObject({ status: 409, code: 'lease_lost' });

  expect(await inspectOrder(order, { units: 9 })).toMatchObject({ status: 'WAITING', price: 29 });
  await replaceFile(order, third.id);
  expect(await confirmOrder(order)).toEqual(PENDING);
  expect(await customer.balance()).toBe(100);
  expect(await inspectOrder(order, { units: 1 })).toMatchObject({ status: 'PROCESSING', charged: 5 });
  expect((await harness.scanRows()).filter(({ sk }) => sk.startsWith('QUEUE#'))).toEqual([]);
});

test('an invalid verdict is refused and keeps the lease, and a repeated one is replayed', async () => {
  const { worker, uploadOrder, claimInspection } = await createInspectionFixture();
  const [order, other] = [await uploadOrder(), await uploadOrder()];
  const leaseToken = await claimInspection(order);
  const rejection = { fileId: order.files[0].id, reason: 'Silent' };
  for (const [verdict, field] of [
    [{}, 'units'],
    [{ units: 1e9 }, 'units'],
    [{ rejected: [{ ...rejection, fileId: other.files[0].id }] }, 'rejected[0].fileId'],
    [{ rejected: [rejection, rejection] }, 'rejected[1].fileId'],
    [{ rejected: [{ ...rejection, reason: '' }] }, 'rejected[0].reason'],
  ]) {
    const { body } = await worker.try('reportInspection', order.id, { leaseToken, ...verdict });
    expect(body).toMatchObject({ status: 400, field });
  }
  const request = { leaseToken, units: 1, rejected: [], idempotencyKey: 'verdict' };
  const inspected = await worker.call('reportInspection', order.id, request);
  expect(await worker.call('reportInspection', order.id, request)).toEqual(inspected);
  expect((await worker.try('reportInspection', order.id, { leaseToken, units: 2 })).body.code).toBe('lease_lost');
});

test('the customer cannot change the units that a worker has read or measured', async () => {
  const { customer, worker, uploadOrder, claimInspection } = await createInspectionFixture();
  const order = await uploadOrder({ units: 1 });
  expect(await customer.call('updateOrder', order.id, { units: 4 })).toMatchObject({ price: 14 });
  const leaseToken = await claimInspection(order);
  expect((await customer.try('updateOrder', order.id, { units: 0 })).body.code).toBe('wrong_state');
  await worker.call('reportInspection', order.id, { leaseToken });
  expect((await customer.try('updateOrder', order.id, { units: 0 })).body.code).toBe('wrong_state');
  expect((await customer.call('confirmOrder', order.id)).order.charged).toBe(14);
});

test('a waiver covers the price that the admin saw, and skips no inspection', async () => {
  const { admin, uploadOrder, inspectOrder, confirmOrder } = await createInspectionFixture();
  const order = await uploadOrder({ autoConfirm: true });
  expect(await admin.call('waiveOrder', order.id)).toMatchObject({ status: 'WAITING', waived: true });
  expect(await confirmOrder(order)).toEqual(PENDING);
  const measured = await inspectOrder(order, { units: 4 });
  expect(measured).toMatchObject({ status: 'WAITING', waivedAmount: 2, priceAcceptanceRequired: true });
  expect((await admin.try('waiveOrder', order.id, { expectedVersion: order.version })).body.code).toBe('order_changed');
  expect(await admin.call('waiveOrder', order.id, { expectedVersion: measured.version })).toMatchObject({ charged: 0 });
});

test('confirm and the sweep each request an inspection whose S3 event was lost', async () => {
  const { harness, customer, getOrder, confirmOrder } = await createInspectionFixture();
  const uploadSilently = () => harness.createUploadedOrder(customer, undefined, { kind: 'audio' });
  const orders = [await uploadSilently(), await uploadSilently()];
  harness.s3Events.length = 0;
  expect(await confirmOrder(orders[0])).toEqual(PENDING);
  await harness.advanceAndSweep(61);
  for (const order of orders) expect((await getOrder(order)).inspection.status).toBe('PENDING');
  expect(await harness.takeMessages('inspections')).toHaveLength(2);
});

test('an inspection that nobody takes stalls, and its order outlives the expiry period', async () => {
  const { harness, admin, customer, uploadOrder, inspectOrder, getOrder, confirmOrder } =
    await createInspectionFixture();
  const listStalled = async (caller) => (await caller.call('listOrders', { inspectionStalled: true })).items;
  const order = await uploadOrder({ autoConfirm: true, units: 1 });
  await harness.advanceAndSweep(899);
  expect(await listStalled(admin)).toEqual([]);
  await harness.advanceAndSweep(1);
  expect(await confirmOrder(order)).toEqual({ ...PENDING, reason: 'inspection_stalled' });
  for (const caller of [admin, customer])
    expect(await listStalled(caller)).toMatchObject([{ id: order.id, inspection: { stalledAt: expect.any(String) } }]);
  expect(await listStalled(await harness.createCustomer())).toEqual([]);

  await harness.advanceAndSweep(2 * DAY);
  expect((await getOrder(order)).status).toBe('WAITING');
  expect((await inspectOrder(order)).status).toBe('PROCESSING');
  expect(await listStalled(admin)).toEqual([]);

  const abandoned = await uploadOrder();
  await harness.advanceAndSweep(900);
  await harness.advanceAndSweep(30 * DAY);
  expect((await getOrder(abandoned)).status).toBe('EXPIRED');
  expect(await listStalled(admin)).toEqual([]);
});

test('an inspection fails after maxAttempts, uncharged, until an admin retries it', async () => {
  const fixture = await createInspectionFixture({ kind: { maxAttempts: 2 } });
  const { harness, admin, customer, worker, uploadOrder, claimInspection, inspectOrder, confirmOrder } = fixture;
  const order = await uploadOrder({ autoConfirm: true, units: 1 });
  await claimInspection(order, { leaseSeconds: 10 });
  expect((await admin.try('retryInspection', order.id)).body.code).toBe('lease_held');
  await harness.advanceAndSweep(10);
  expect(await harness.takeMessages('inspections')).toHaveLength(2);

  const { lease } = (await worker.call('claimNextInspection')).job;
  await worker.call('releaseLease', order.id, { leaseToken: lease.token, diagnostics: 'Segmentation fault' });
  expect(await confirmOrder(order)).toEqual({ ...PENDING, reason: 'inspection_failed' });
  await harness.advanceAndSweep(61);
  expect(await worker.call('claimNextInspection')).toEqual({});
  expect((await worker.try('claimInspection', order.id)).body.code).toBe('wrong_state');
  expect((await admin.call('listOrders', { inspectionStalled: true })).items).toMatchObject([
    { diagnostics: 'Segmentation fault', inspection: { status: 'FAILED', remaining: 19 } },
  ]);
  expect(await customer.balance()).toBe(100);

  await admin.call('retryInspection', order.id);
  expect(await inspectOrder(order)).toMatchObject({ status: 'PROCESSING', inspection: { remaining: 19 } });
  expect((await admin.try('retryInspection', order.id)).body.code).toBe('wrong_state');
});

test('inspections are bounded for each order, and unpaid ones for each account and day', async () => {
  const { harness, customer, uploadOrder, replaceFile, inspectOrder, confirmOrder } = await createInspectionFixture({
    kind: { maxInspections: 2, cancelBeforeClaim: true },
    settings: { maxUnpaidInspectionsPerDay: 3 },
  });
  const files = [declareFile('a', 'a')];
  const tryCreate = async (kind = 'audio') => (await customer.try('createOrder', { kind, files })).body.code;
  const order = await uploadOrder({ units: 1 });
  await inspectOrder(order);
  await replaceFile(order, order.files[0].id);
  expect((await inspectOrder(order)).inspection.remaining).toBe(0);
  expect((await customer.try('editFiles', order.id, { add: files })).body.code).toBe('inspection_limit_reached');

  await customer.call('deleteOrder', (await inspectOrder(await uploadOrder({ units: 1 }))).id);
  expect([await tryCreate(), await tryCreate('default')]).toEqual(['inspection_limit_reached', undefined]);
  await confirmOrder(order);
  expect(await tryCreate()).toBeUndefined();
  await customer.call('cancelOrder', order.id);
  expect(await tryCreate()).toBe('inspection_limit_reached');

  harness.clock.advance(DAY * 1000);
  for (let index = 0; index < 3; index++) await inspectOrder(await uploadOrder({ units: 1 }));
  expect(await tryCreate()).toBe('inspection_limit_reached');
});

test('an order keeps the inspect setting that it was created with', async () => {
  const { harness, uploadOrder, inspectOrder, confirmOrder } = await createInspectionFixture();
  const [inspected, plain] = [await uploadOrder({ maxPrice: 5 }), await uploadOrder({ kind: 'default' })];
  await redeploy(harness, { kinds: { default: { price: 1, inspect: true }, audio: { price: 2, pricePerUnit: 3 } } });
  expect((await confirmOrder(plain)).status).toBe('PROCESSING');
  expect(await confirmOrder(inspected)).toEqual(PENDING);
  await inspectOrder(inspected, { units: 1 });
  expect((await confirmOrder(inspected)).order.charged).toBe(5);
});

test("a worker's text reaches no event, and is erased with the order", async () => {
  const { harness, admin, customer, worker, uploadOrder, claimInspection, inspectOrder } =
    await createInspectionFixture();
  await admin.call('createWebhook', { url: 'http://127.0.0.1:9/', events: ['order.inspected'] }).then(({ id }) =>
    // A disabled endpoint logs each event without a request.
    admin.call('updateWebhook', id, { enabled: false }),
  );
  const [rejected, running] = [await uploadOrder(), await uploadOrder()];
  await inspectOrder(rejected, { rejected: [{ fileId: rejected.files[0].id, reason: 'private' }] });
  await worker.call('releaseLease', running.id, { leaseToken: await claimInspection(running), diagnostics: 'private' });
  harness.clock.advance(2000);
  const progress = { fraction: 0, message: 'private' };
  await worker.call('heartbeat', running.id, { leaseToken: await claimInspection(running), progress });
  await harness.drainQueues();

  await customer.call('cancelOrder', rejected.id);
  await customer.call('deleteOrder', running.id);
  const rows = await harness.scanRows();
  expect(rows.filter(({ sk }) => sk === 'DELIVERY')).toMatchObject([{ event: { data: { verdict: 'REJECTED' } } }]);
  expect(JSON.stringify(rows)).not.toContain('private');
});
