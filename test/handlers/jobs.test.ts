import { expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { listAllItems, runConcurrently } from '../support/caller.ts';
import { DAY, useHarness } from './fixture.ts';

const report = declareFile('report.txt', 'fine');

async function createJobFixture(kind = {}) {
  const harness = await useHarness({ settings: { kinds: { default: { price: 3, ...kind }, other: { price: 1 } } } });
  const [customer, worker] = [await harness.createCustomer(), await harness.createWorker()];
  const { id } = await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  return { harness, customer, worker, id };
}

test('concurrent claims never return the same job, and return only the requested kinds', async () => {
  const { harness, customer, worker, id } = await createJobFixture();
  const others = await runConcurrently(4, () => harness.createConfirmedOrder(customer, undefined, { kind: 'other' }));
  const jobs = (await runConcurrently(8, () => worker.call('claimNextJob', { kinds: ['other'] }))).filter(
    ({ job }) => job,
  );
  expect(jobs.map(({ job }) => job.order.id).sort()).toEqual(others.map((order) => order.id).sort());
  expect((await worker.call('claimNextJob')).job.order.id).toBe(id);
  expect(await worker.call('claimNextJob')).toEqual({});
  expect(await listAllItems(worker, 'listOrders', [], { status: 'PROCESSING' })).toHaveLength(5);
});

test('a heartbeat extends exclusive access, and a repeated claim returns the same lease', async () => {
  const { harness, worker, id } = await createJobFixture();
  const { lease } = await worker.call('claimJob', id, { leaseSeconds: 100, idempotencyKey: 'claim-1' });
  expect((await worker.call('claimJob', id, { leaseSeconds: 100, idempotencyKey: 'claim-1' })).lease).toEqual(lease);
  await harness.advanceAndSweep(90);
  await worker.call('heartbeat', id, { leaseToken: lease.token, leaseSeconds: 100 });
  await harness.advanceAndSweep(90);
  for (const route of ['claimJob', 'completeOrder', 'failOrder'])
    expect((await worker.try(route, id)).body.code).toBe('lease_held');
  expect(await worker.call('completeOrder', id, { leaseToken: lease.token })).toMatchObject({ status: 'COMPLETED' });
});

test("a heartbeat defaults to the claim's leaseSeconds, and the claim stays idempotent", async () => {
  const { harness, worker, id } = await createJobFixture();
  const claimJob = () => worker.call('claimJob', id, { leaseSeconds: 3600, idempotencyKey: 'claim-1' });
  const leaseToken = (await claimJob()).lease.token;
  async function measureLeaseAfterHeartbeat(leaseSeconds?: number) {
    harness.clock.advance(10_000);
    const { expiresAt } = await worker.call('heartbeat', id, { leaseToken, leaseSeconds });
    return (Date.parse(expiresAt) - harness.clock.now()) / 1000;
  }
  expect(await measureLeaseAfterHeartbeat()).toBe(3600);
  expect(await measureLeaseAfterHeartbeat(60)).toBe(60);
  expect(await measureLeaseAfterHeartbeat()).toBe(3600);
  expect((await claimJob()).lease.token).toBe(leaseToken);
});

test('a job whose lease expires is redelivered with the same event, and the stale lease is rejected', async () => {
  const { harness, customer, worker, id } = await createJobFixture();
  const stale = { leaseToken: (await worker.call('claimJob', id)).lease.token };
  await harness.put((await worker.call('addResults', id, { ...stale, files: [report] })).added[0].upload, 'fine');
  await harness.drainQueues();
  const [first] = await harness.takeMessages('jobs');
  await harness.advanceAndSweep(300);
  expect(await harness.takeMessages('jobs')).toEqual([first]);

  const { job } = await worker.call('claimNextJob');
  expect(job.order.results).toEqual([]);
  expect(await harness.listKeys('replica')).toHaveLength(1);
  const sendStaleRequests = async () =>
    runConcurrently(
      3,
      async (index) => (await worker.try(['heartbeat', 'completeOrder', 'failOrder'][index], id, stale)).body.code,
    );
  expect(await sendStaleRequests()).toEqual(Array(3).fill('lease_lost'));
  await worker.call('completeOrder', id, { leaseToken: job.lease.token, result: 'second' });
  expect(await sendStaleRequests()).toEqual(Array(3).fill('lease_lost'));
  expect(await customer.call('getOrder', id)).toMatchObject({ result: 'second', results: [] });
});

test('results must be uploaded before the job completes, and the owner sees them only then', async () => {
  const { harness, customer, worker, id } = await createJobFixture();
  const [result] = (await worker.call('addResults', id, { files: [report] })).added;
  expect((await worker.try('completeOrder', id)).body.code).toBe('upload_incomplete');
  await harness.put(result.upload, 'fine');
  expect((await customer.call('getOrder', id)).results).toEqual([]);
  expect((await customer.try('getDownload', id, result.id)).status).toBe(404);
  expect((await customer.call('listDownloads', id)).items).toHaveLength(1);
  const completed = await worker.call('completeOrder', id, { result: { a: 1 } });
  expect(await worker.call('completeOrder', id, { result: { a: 2 } })).toEqual(completed);
  expect((await customer.call('listDownloads', id)).items).toMatchObject([
    { set: 'inputs' },
    { set: 'results', name: 'report.txt' },
  ]);
  expect((await worker.try('failOrder', id)).body.code).toBe('wrong_state');
  expect(await customer.balance()).toBe(7);
});

test("a refund equals the charge, even if the account's privileged flag has changed", async () => {
  const { harness, customer, worker, id } = await createJobFixture();
  await harness.admin.call('putAccount', customer.id, { privileged: true });
  const freeOrder = await harness.createConfirmedOrder(customer);
  await worker.call('failOrder', id, { reason: 'x'.repeat(5000) });
  await harness.admin.call('putAccount', customer.id, { privileged: false });
  await worker.call('failOrder', freeOrder.id);
  expect(await customer.balance()).toBe(10);
  expect((await worker.try('completeOrder', id)).body.code).toBe('wrong_state');
  expect(await listAllItems(harness.admin, 'auditAccount', [customer.id])).toEqual([]);
});

test('a job fails and is refunded at its deadline, even with an active lease', async () => {
  const { harness, customer, worker, id } = await createJobFixture();
  await harness.advanceAndSweep(7 * DAY - 1);
  const { lease } = await worker.call('claimJob', id);
  await harness.advanceAndSweep(1);
  expect(await customer.call('getOrder', id)).toMatchObject({
    status: 'FAILED',
    reason: expect.stringContaining('deadline'),
  });
  expect((await worker.try('completeOrder', id, { leaseToken: lease.token })).status).toBe(409);
  await harness.advanceAndSweep(DAY);
  expect(await customer.balance()).toBe(10);
});

test('a job is redelivered after each of nine expired leases, and fails with one refund after the tenth', async () => {
  const { harness, customer, worker, id } = await createJobFixture();
  for (let attempt = 1; attempt <= 10; attempt++) {
    expect(await harness.takeMessages('jobs')).toHaveLength(1);
    expect((await worker.call('claimNextJob')).job.order).toMatchObject({ id, status: 'PROCESSING', attempt });
    await harness.advanceAndSweep(300);
  }
  expect(await customer.call('getOrder', id)).toMatchObject({
    status: 'FAILED',
    attempt: 10,
    reason: 'No worker finished the job: the lease expired on attempt 10 of 10.',
  });
  await harness.advanceAndSweep(8 * DAY);
  expect([await harness.takeMessages('jobs'), await worker.call('claimNextJob')]).toEqual([[], {}]);
  expect(await customer.balance()).toBe(10);
});

test('the last attempt may still complete, and neither a heartbeat nor a repeated claim counts as one', async () => {
  const { harness, worker, id } = await createJobFixture({ maxAttempts: 1 });
  const claimJob = () => worker.call('claimJob', id, { idempotencyKey: 'claim-1' });
  const leaseToken = (await claimJob()).lease.token;
  await claimJob();
  expect((await worker.try('claimJob', id)).body.code).toBe('lease_held');
  await harness.advanceAndSweep(299);
  await worker.call('heartbeat', id, { leaseToken });
  await harness.advanceAndSweep(299);
  expect(await worker.call('completeOrder', id, { leaseToken })).toMatchObject({ status: 'COMPLETED', attempt: 1 });
});

test('claims made before the sweep runs cannot exceed maxAttempts', async () => {
  const { harness, customer, worker, id } = await createJobFixture({ maxAttempts: 2 });
  for (const attempt of [1, 2]) {
    expect((await worker.call('claimJob', id)).order.attempt).toBe(attempt);
    harness.clock.advance(300_000);
  }
  expect(await runConcurrently(3, async () => (await worker.try('claimJob', id)).body.code)).toEqual(
    Array(3).fill('wrong_state'),
  );
  await harness.advanceAndSweep(60);
  expect(await customer.call('getOrder', id)).toMatchObject({ status: 'FAILED', attempt: 2 });
  expect(await customer.balance()).toBe(10);
});

test('a claim repeated after its lease expired takes no new lease, and a new key does', async () => {
  const { harness, worker, id } = await createJobFixture();
  const claimJob = async (idempotencyKey) => (await worker.call('claimJob', id, { idempotencyKey })).lease.token;
  const stale = await claimJob('first');
  harness.clock.advance(300_000);
  expect(await claimJob('first')).toBe(stale);
  expect(await claimJob('second')).not.toBe(stale);
  expect((await worker.try('completeOrder', id, { leaseToken: stale })).body.code).toBe('lease_lost');
});

async function attachResultUnderExpiredLease({ harness, worker, id }) {
  const leaseToken = (await worker.call('claimJob', id)).lease.token;
  await harness.put((await worker.call('addResults', id, { leaseToken, files: [report] })).added[0].upload, 'fine');
  await harness.drainQueues();
  harness.clock.advance(300_000);
}

test('an admin who completes a job whose lease has expired keeps its results', async () => {
  const job = await createJobFixture();
  const { harness, customer, id } = job;
  await attachResultUnderExpiredLease(job);
  await harness.admin.call('completeOrder', id);
  await harness.advanceAndSweep(2 * DAY);
  expect((await customer.call('getOrder', id)).results).toMatchObject([{ name: 'report.txt', status: 'STORED' }]);
  for (const store of ['primary', 'replica'])
    expect(await harness.listKeys(store, `orders/${id}/res_`)).toHaveLength(1);
});

test('an admin is refused once the sweep has dropped those results, and can claim the job instead', async () => {
  const job = await createJobFixture();
  const { harness, id } = job;
  await attachResultUnderExpiredLease(job);
  await harness.advanceAndSweep(1);
  expect((await harness.admin.try('completeOrder', id)).body.code).toBe('lease_lost');
  const leaseToken = (await harness.admin.call('claimJob', id)).lease.token;
  expect(await harness.admin.call('completeOrder', id, { leaseToken })).toMatchObject({ status: 'COMPLETED' });
});

test('an unclaimed job whose message is lost is sent again after 10, 20 and 40 sweep intervals', async () => {
  const { harness, worker, id } = await createJobFixture();
  const [original] = await harness.takeMessages('jobs');
  for (const sweepCount of [10, 20, 40]) {
    await harness.advanceAndSweep(sweepCount * 60 - 1);
    expect(await harness.takeMessages('jobs')).toEqual([]);
    await harness.advanceAndSweep(1);
    expect(await harness.takeMessages('jobs')).toEqual([original]);
  }
  await worker.call('claimJob', id, { leaseSeconds: 43_200 });
  await harness.advanceAndSweep(40_000);
  expect(await harness.takeMessages('jobs')).toEqual([]);
});

test('no job is sent again while the jobs queue holds a message, visible or in flight', async () => {
  const { harness } = await createJobFixture();
  const QueueUrl = harness.queues.jobs.url;
  await harness.advanceAndSweep(600);
  const { Messages } = await harness.sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 3600 });
  expect(Messages).toHaveLength(1);
  await harness.advanceAndSweep(600);
  expect(await harness.takeMessages('jobs')).toEqual([]);
  await harness.sqs.deleteMessage({ QueueUrl, ReceiptHandle: Messages[0].ReceiptHandle });
  await harness.advanceAndSweep(600);
  expect(await harness.takeMessages('jobs')).toHaveLength(1);
});

test('completeOrder without a leaseToken neither inherits nor silently discards the results of an expired lease', async () => {
  const { harness, worker, id } = await createJobFixture();
  const leaseToken = (await worker.call('claimJob', id)).lease.token;
  await worker.call('addResults', id, { leaseToken, files: [report] });
  harness.clock.advance(300_000);
  expect((await worker.try('completeOrder', id)).body.code).toBe('lease_lost');
  const { lease } = await worker.call('claimJob', id);
  const order = await worker.call('completeOrder', id, { leaseToken: lease.token });
  expect(order).toMatchObject({ status: 'COMPLETED', results: [] });
});

test('a wrongly declared result can be replaced', async () => {
  const { harness, worker, id } = await createJobFixture();
  await worker.call('addResults', id, { files: [{ ...report, size: 99 }] });
  await harness.put((await worker.call('addResults', id, { files: [report], replace: true })).added[0].upload, 'fine');
  expect((await worker.call('completeOrder', id)).results).toMatchObject([{ size: 4 }]);
});
