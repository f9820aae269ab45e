import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '../../lambda/lib/clock.ts';
import { createAwsError } from '../support/faults.ts';
import { drainConcurrently } from './drain-concurrently.ts';
import { buildFileContents, isReplicaCall, useReplicationHarness } from './fixture.ts';
import { startReplicaProxy } from './replica-proxy.ts';

test('the concurrency limit decreases when the store throttles, and is removed when it recovers', async () => {
  const proxy = Object.assign(await startReplicaProxy(), { capacity: 4, delayMs: 20 });
  onTestFinished(proxy.close);
  const settings = { replica: { endpoint: proxy.url, bucket: 'replica' }, replication: { maxConcurrency: 4 } };
  const harness = await useReplicationHarness({ clock: systemClock, settings });
  proxy.target = harness.env.AWS_ENDPOINT_URL_S3;
  const limits = [];
  harness.intercept(async ({ operation, input }, send) => {
    const response = await send();
    if (operation === 'PutItem' && input.Item.sk === 'LANES') limits.push(input.Item.limit);
    return response;
  });
  async function replicateFiles(fileCount: number, instanceCount: number) {
    const order = await harness.uploadOrder(buildFileContents(fileCount));
    await harness.ingest();
    await drainConcurrently(harness, instanceCount);
    expect(await harness.listReplicationStates(order)).toMatchObject(
      Array(fileCount).fill({ status: 'REPLICATED', attempts: 1 }),
    );
  }

  await replicateFiles(100, 4);
  expect(proxy.throttledCount).toBeGreaterThan(0);
  expect(Math.min(...limits)).toBeLessThanOrEqual(4);
  expect(await harness.getHealth()).toMatchObject({
    concurrencyLimit: expect.any(Number),
    breaker: { state: 'CLOSED' },
  });

  proxy.capacity = Infinity;
  for (let round = 0; round < 40 && (await harness.getHealth()).concurrencyLimit; round++) await replicateFiles(10, 1);
  expect((await harness.getHealth()).concurrencyLimit).toBeUndefined();
  expect(proxy.peakConcurrency).toBeGreaterThan(4);
  expect(harness.logs).toEqual([]);
});

test('the concurrency limit increases during a long batch', async () => {
  const harness = await useReplicationHarness({ settings: { replication: { maxConcurrency: 2 } } });
  await harness.uploadOrder(buildFileContents(10));
  harness.interceptOnce(isReplicaCall, () => Promise.reject(createAwsError('TooManyRequests', 429)));
  await harness.drainQueues();
  expect((await harness.getHealth()).concurrencyLimit).toBeLessThanOrEqual(3);

  await harness.uploadOrder(buildFileContents(10));
  harness.intercept((call, send) => (isReplicaCall(call) ? send().finally(() => harness.clock.advance(6000)) : send()));
  await harness.drainQueues();
  expect((await harness.getHealth()).concurrencyLimit ?? Infinity).toBeGreaterThan(5);
});

test('an error on the semaphore row does not count as an attempt', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  harness.interceptOnce(isReplicaCall, () => Promise.reject(createAwsError('SlowDown', 503)));
  harness.injectError(({ input }) => input.Key?.sk === 'LANES', createAwsError('ThrottlingException', 400));
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
});
