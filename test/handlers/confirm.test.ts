import { describe, expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { countValues, getConfirmOutcome, listAllItems, runConcurrently } from '../support/caller.ts';
import { createAwsError, createConflictError, isTableWrite } from '../support/faults.ts';
import { useHarness } from './fixture.ts';

describe('with conflicts on half of all writes', () => {
  async function createContendedHarness() {
    const harness = await useHarness();
    let conflictCount = 0;
    harness.intercept((call, send) => {
      if (!isTableWrite(call) || harness.clock.random() < 0.5) return send();
      conflictCount++;
      throw createConflictError(call);
    });
    // Otherwise each backoff would advance the shared clock for all concurrent requests.
    harness.clock.sleep = async () => {};
    return { harness, getConflictCount: () => conflictCount };
  }

  test('100 confirms of one order charge it once', async () => {
    const { harness, getConflictCount } = await createContendedHarness();
    const customer = await harness.createCustomer({ credits: 1 });
    const { id } = await harness.createUploadedOrder(customer);
    const responses = await runConcurrently(100, () => customer.try('confirmOrder', id));
    expect(countValues(responses.map(getConfirmOutcome))).toEqual({ PROCESSING: 1, ALREADY_DONE: 99 });
    expect(await customer.balance()).toBe(0);
    expect(getConflictCount()).toBeGreaterThan(10);
    await harness.drainQueues();
    expect(await harness.takeMessages('jobs')).toHaveLength(1);
  });

  test('with 5 credits, 5 of 20 orders are confirmed, and the rest after a top-up', async () => {
    const { harness } = await createContendedHarness();
    const customer = await harness.createCustomer({ credits: 5 });
    const orders = await runConcurrently(20, () => harness.createUploadedOrder(customer));
    const confirmAll = async () =>
      countValues(
        (await runConcurrently(20, (index) => customer.try('confirmOrder', orders[index].id))).map(getConfirmOutcome),
      );
    expect(await confirmAll()).toEqual({ PROCESSING: 5, insufficient_credit: 15 });
    await harness.admin.call('addCredits', customer.id, { amount: 15 });
    expect(await confirmAll()).toEqual({ PROCESSING: 15, ALREADY_DONE: 5 });
    expect(countValues((await listAllItems(customer, 'listLedger', [customer.id])).map(({ type }) => type))).toEqual({
      grant: 2,
      charge: 20,
    });
    expect(await customer.call('getAccount', customer.id)).toMatchObject({ balance: 0, openOrders: 0, openBytes: 0 });
  });
});

test('persistent conflicts return 503 with Retry-After and charge nothing', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(customer);
  await harness.ingest();
  const removeFault = harness.intercept((call, send) =>
    isTableWrite(call) ? Promise.reject(createConflictError(call)) : send(),
  );
  expect(await customer.try('confirmOrder', id)).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  removeFault();
  expect(await customer.balance()).toBe(10);
  expect(await customer.call('confirmOrder', id)).toMatchObject({ status: 'PROCESSING' });
});

test('a confirm whose concurrent duplicate spends the last credit returns ALREADY_DONE, not 402', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer({ credits: 1 });
  const { id } = await harness.createUploadedOrder(customer);
  await harness.ingest();
  const stop = harness.intercept(async ({ input }, send) => {
    if (input.Key?.sk !== 'ACCOUNT') return send();
    stop();
    await customer.call('confirmOrder', id);
    return send();
  });
  expect(await customer.call('confirmOrder', id)).toEqual({ status: 'ALREADY_DONE', orderStatus: 'PROCESSING' });
});

test('a confirm makes one read, one transaction and a send to each of two queues; a poll writes nothing', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id, files } = await customer.call('createOrder', { files: [declareFile('a', 'a')] });
  const recordConfirmOperations = async () =>
    (await harness.recordCalls(() => customer.call('confirmOrder', id))).map(({ operation }) => operation).sort();
  await recordConfirmOperations();
  expect(await recordConfirmOperations()).toEqual(['GetItem', 'HeadObject', 'Query']);
  await harness.put(files[0].upload, 'a');
  await harness.ingest();
  expect(await recordConfirmOperations()).toEqual([
    'GetItem',
    'Query',
    'SendMessageBatch',
    'SendMessageBatch',
    'TransactWriteItems',
  ]);
  expect(await recordConfirmOperations()).toEqual(['GetItem', 'Query']);
});

test('many files without S3 events are reconciled with one ListObjectsV2', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(
    customer,
    Object.fromEntries(await runConcurrently(30, (index) => [`${index}.bin`, 'x'])),
  );
  const calls = await harness.recordCalls(() => customer.call('confirmOrder', id));
  expect(calls.filter(({ service }) => service === 's3').map(({ operation }) => operation)).toEqual(['ListObjectsV2']);
  expect(await customer.balance()).toBe(9);
});

test('a 403 from S3 is not treated as a missing file', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(customer);
  harness.intercept(({ service }, send) =>
    service === 's3' ? Promise.reject(createAwsError('Unknown', 403)) : send(),
  );
  expect((await customer.try('confirmOrder', id)).status).toBe(500);
  expect(harness.logs.splice(0)).toMatchObject([
    { level: 'error', cause: { message: expect.stringContaining('403') } },
  ]);
});

test('a partially created order cannot be confirmed, and a retry completes its creation', async () => {
  const harness = await useHarness();
  const customer = await harness.createCustomer();
  const request = {
    idempotencyKey: 'half',
    files: await runConcurrently(100, (index) => declareFile(`${index}.bin`, '')),
  };
  let transactionCount = 0;
  const removeFault = harness.intercept(({ operation }, send) =>
    operation === 'TransactWriteItems' && ++transactionCount > 1
      ? Promise.reject(createAwsError('InternalServerError', 500))
      : send(),
  );
  expect((await customer.try('createOrder', request)).status).toBe(503);
  removeFault();
  const [partialOrder] = (await customer.call('listOrders')).items;
  const { files } = await customer.call('signUploads', partialOrder.id, {
    files: partialOrder.files.map(({ id }) => ({ id })),
  });
  await Promise.all(files.map(({ upload }) => harness.put(upload, '')));
  expect((await customer.call('confirmOrder', partialOrder.id)).missing).toHaveLength(10);

  const fullOrder = await customer.call('createOrder', request);
  expect(countValues(fullOrder.files.map(({ status }) => status))).toEqual({ STORED: 90, PENDING: 10 });
  await Promise.all(fullOrder.files.slice(90).map(({ upload }) => harness.put(upload, '')));
  expect(await customer.call('confirmOrder', partialOrder.id)).toMatchObject({ status: 'PROCESSING' });
});

test('the sweep enqueues the job of an outbox row whose message was lost', async () => {
  const harness = await useHarness();
  const { id } = await harness.createConfirmedOrder(await harness.createCustomer());
  await harness.takeMessages('events');
  await harness.advanceAndSweep(60);
  expect(await harness.takeMessages('jobs')).toEqual([]);
  await harness.advanceAndSweep(61);
  expect(await harness.takeMessages('jobs')).toMatchObject([
    { type: 'order.confirmed', data: { orderId: id, charged: 1 } },
  ]);
  await harness.advanceAndSweep(400);
  expect(await harness.takeMessages('jobs')).toEqual([]);
});
