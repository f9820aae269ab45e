import { expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { createCaller } from '../support/caller.ts';
import { createInspectionFixture } from './inspection-fixture.ts';

async function createJobFixture(kind = {}) {
  const fixture = await createInspectionFixture({ kind: { inspect: false, pricePerUnit: 0, ...kind } });
  const order = await fixture.startJob({ kind: 'audio' });
  await fixture.harness.drainQueues();
  await fixture.harness.takeMessages('jobs');
  const claimJob = async () => (await fixture.worker.call('claimJob', order.id)).lease.token;
  return { ...fixture, order, claimJob };
}

test('a job that is released with an error is claimable after a growing backoff, and fails at last', async () => {
  const { harness, customer, worker, order, claimJob } = await createJobFixture({ maxAttempts: 3 });
  let leaseToken = await claimJob();
  await worker.call('addResults', order.id, { leaseToken, files: [declareFile('partial', 'a')] });
  for (const delayMs of [2000, 4000]) {
    const request = { leaseToken, reason: 'Transient', idempotencyKey: leaseToken };
    const released = await worker.call('releaseLease', order.id, request);
    expect(Date.parse(released.retryAt) - harness.clock.now()).toBe(delayMs);
    expect([released.status, released.results, released.reason]).toEqual(['PROCESSING', [], undefined]);
    expect(await worker.call('releaseLease', order.id, request)).toEqual(released);
    expect((await worker.try('completeOrder', order.id, { leaseToken })).body.code).toBe('lease_lost');

    await harness.drainQueues();
    harness.clock.advance(delayMs - 1);
    await harness.drainQueues();
    expect(await worker.call('claimNextJob')).toEqual({});
    expect((await worker.try('claimJob', order.id)).body.code).toBe('lease_held');
    harness.clock.advance(1);
    await harness.drainQueues();
    expect(await harness.takeMessages('jobs')).toMatchObject([{ type: 'order.confirmed' }]);
    leaseToken = (await worker.call('claimNextJob')).job.lease.token;
  }
  expect(await worker.call('releaseLease', order.id, { leaseToken, reason: 'Out of memory' })).toMatchObject({
    ...{ status: 'FAILED', reason: 'Out of memory', attempt: 3, refunded: 2 },
  });
  expect(await customer.balance()).toBe(100);
});

test('the sweep ends a backoff whose message was lost, and a late message disturbs no lease', async () => {
  const { harness, worker, order, claimJob } = await createJobFixture();
  await worker.call('releaseLease', order.id, { leaseToken: await claimJob() });
  await harness.takeMessages('events');
  await harness.advanceAndSweep(2);
  const { lease } = (await worker.call('claimNextJob')).job;

  await worker.call('releaseLease', order.id, { leaseToken: lease.token });
  harness.clock.advance(4000);
  const leaseToken = await claimJob();
  await harness.drainQueues();
  expect(await harness.takeMessages('jobs')).toHaveLength(1);
  expect((await worker.call('completeOrder', order.id, { leaseToken })).status).toBe('COMPLETED');
});

test('a release for a shutdown spends no attempt, and the job is claimable at once', async () => {
  const { harness, customer, worker, order } = await createJobFixture({ maxAttempts: 1, cancelBeforeClaim: true });
  for (let index = 0; index < 2; index++) {
    const { job } = await worker.call('claimNextJob');
    expect(job.order.attempt).toBe(1);
    await worker.call('releaseLease', order.id, { leaseToken: job.lease.token, cause: 'shutdown' });
    await harness.drainQueues();
    expect(await harness.takeMessages('jobs')).toHaveLength(1);
  }
  expect((await customer.try('cancelOrder', order.id)).body.code).toBe('wrong_state');
});

test('the owner sees the progress of the current attempt, and never the diagnostics', async () => {
  const { harness, admin, customer, worker, order, claimJob, getOrder } = await createJobFixture();
  const token = createCaller(harness.transport, (await customer.call('createOrderToken', order.id)).token);
  async function expectDiagnostics(expected: string) {
    const views = await Promise.all(
      [admin, worker, customer, token].map((caller) => caller.call('getOrder', order.id)),
    );
    expect(views.map(({ diagnostics }) => diagnostics)).toEqual([expected, expected, undefined, undefined]);
    expect(JSON.stringify(await customer.call('listOrders'))).not.toContain(expected);
  }
  let leaseToken = await claimJob();
  const progress = { fraction: 0.25, message: 'Decoding' };
  await worker.call('heartbeat', order.id, { leaseToken, progress });
  await worker.call('heartbeat', order.id, { leaseToken });
  expect((await getOrder(order)).progress).toEqual(progress);
  expect((await worker.try('heartbeat', order.id, { leaseToken, progress: { fraction: 25 } })).body).toMatchObject({
    detail: 'progress.fraction: must be a number from 0 to 1',
  });

  await worker.call('releaseLease', order.id, { leaseToken, diagnostics: `head${'€'.repeat(2000)}tail!` });
  await expectDiagnostics(`${'€'.repeat(1363)}tail!`);
  harness.clock.advance(2000);
  leaseToken = await claimJob();
  expect(await getOrder(order)).not.toHaveProperty('progress');
  await worker.call('failOrder', order.id, { leaseToken, diagnostics: 'Traceback' });
  await expectDiagnostics('Traceback');
});

test('one claim waits for either a job or an inspection', async () => {
  const { harness, worker, startJob, uploadOrder } = await createInspectionFixture();
  const startedAt = harness.clock.now();
  expect(await worker.call('claimNextWork', { waitSeconds: 2 })).toEqual({});
  expect(harness.clock.now() - startedAt).toBe(2000);

  for (const [type, createWork] of Object.entries({ job: startJob, inspection: uploadOrder })) {
    const { sleep } = harness.clock;
    let order: { id: string };
    harness.clock.sleep = async () => {
      harness.clock.sleep = sleep;
      order = await createWork();
    };
    const request = { waitSeconds: 20, idempotencyKey: type };
    const claim = await worker.call('claimNextWork', request);
    expect(claim).toEqual({ [type]: { order: expect.objectContaining({ id: order.id }), lease: expect.anything() } });
    expect(await worker.call('claimNextWork', request)).toEqual(claim);
  }
});
