import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { hashCrc32 } from '../support/bytes.ts';
import { countValues } from '../support/caller.ts';
import { createAwsError } from '../support/faults.ts';
import {
  buildFileContents,
  COPY_MODES,
  getFileKey,
  HOUR,
  isPrimaryCall,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';

const slowDown = createAwsError('SlowDown', 503);
const SUSPENDED = { status: 'PENDING', attempts: 0, parked: true };

describe.each(COPY_MODES)('$mode', ({ relay }) => {
  test.each([createAwsError('InternalError', 500), createAwsError('ServiceUnavailable', 503)])(
    'ten hours of $name count no attempt and send a probe and a journal lookup per sweep',
    async (error) => {
      const harness = await useReplicationHarness({ relay });
      const calls = [];
      harness.intercept((call, send) => calls.push(call) && send());
      const endOutage = harness.injectError(isReplicaCall, error);
      const earlyOrder = await harness.uploadOrder(buildFileContents(3));
      await harness.drainQueues();
      expect((await harness.getHealth()).breaker).toMatchObject({ state: 'OPEN', cause: { type: error.name } });

      calls.length = 0;
      const lateOrder = await harness.uploadOrder(buildFileContents(3));
      await harness.drainQueues();
      expect(calls.filter(({ from, service }) => from === 'replicate' && service === 's3')).toEqual([]);

      calls.length = 0;
      for (let sweepIndex = 0; sweepIndex < 4; sweepIndex++) await harness.advanceAndSweep(2.5 * HOUR);
      const prefixes = calls.filter(isReplicaCall).map(({ input }) => input.Key.split('/')[0]);
      expect(countValues(prefixes)).toEqual({ health: 4, journal: 4 });
      expect(calls.filter(({ from, input }) => from === 'replicate' || /FILE#/.test(input.Key?.sk))).toEqual([]);
      expect([
        ...(await harness.listReplicationStates(earlyOrder)),
        ...(await harness.listReplicationStates(lateOrder)),
      ]).toMatchObject(Array(6).fill(SUSPENDED));
      const health = await harness.getHealth();
      expect(health).toMatchObject({ backlog: 6, failed: 0 });
      expect(health.oldestSeconds).toBeGreaterThanOrEqual(10 * HOUR);

      endOutage();
      await harness.advanceAndSweep(60);
      expect(await harness.getHealth()).toMatchObject({ backlog: 0, breaker: { state: 'CLOSED' } });
      expect(await harness.listReplicationStates(earlyOrder)).toMatchObject(
        Array(3).fill({ status: 'REPLICATED', attempts: 1 }),
      );
    },
  );

  test('a missing bucket opens the breaker until it is created', async () => {
    const harness = await useReplicationHarness({ relay, env: { TOLLGATE_REPLICA_BUCKET: 'missing-bucket' } });
    const order = await harness.uploadOrder();
    await harness.drainQueues();
    expect((await harness.getHealth()).breaker).toMatchObject({ state: 'OPEN', cause: { type: 'NoSuchBucket' } });
    expect(await harness.getReplicationState(order)).toMatchObject({
      ...SUSPENDED,
      lastError: { type: 'NoSuchBucket' },
    });
    await harness.s3.createBucket({ Bucket: 'missing-bucket' });
    await harness.advanceAndSweep(60);
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
  });

  test.each([createAwsError('InternalError', 500), slowDown, createAwsError('TimeoutError')])(
    'one file that always fails with $name does not open the breaker',
    async (error) => {
      const harness = await useReplicationHarness({ relay });
      const order = await harness.uploadOrder(buildFileContents(3));
      harness.injectError((call) => isReplicaCall(call) && call.input.Key === getFileKey(order), error);
      await harness.drainQueues();
      await harness.advanceAndSweep(12);
      expect(await harness.listStatuses(order)).toEqual(['RETRYING', 'REPLICATED', 'REPLICATED']);
      expect(harness.logs).toEqual([]);
    },
  );
});

test('a per-file error does not open the breaker while other batches saturate the store', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const order = await harness.uploadOrder();
  await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
  // Simulates other batches that use the whole concurrency limit: the store throttles until the limit is below five.
  harness.intercept(async (call, send) => {
    if (isReplicaCall(call) && ((await harness.getHealth()).concurrencyLimit ?? Infinity) > 4) throw slowDown;
    return send();
  });
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'RETRYING', attempts: 1 });
  expect((await harness.getHealth()).breaker).toEqual({ state: 'CLOSED' });
});

test('suspended copies resume as queue capacity allows, across index pages', async () => {
  const harness = await useReplicationHarness();
  const endOutage = harness.injectError(isReplicaCall, createAwsError('InternalError', 500));
  await harness.uploadOrder();
  await harness.drainQueues();
  await harness.cloneFileRow(149);
  endOutage();
  harness.stubQueueDepth(20_000 - 30);
  await harness.runSweepAfter(60);
  expect(await harness.takeMessages('replication')).toHaveLength(30);
  await harness.runSweepAfter(60);
  expect(await harness.takeMessages('replication')).toHaveLength(120);
});

test('an error followed by a successful probe does not count as an attempt', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  harness.interceptOnce(isReplicaCall, () => Promise.reject(createAwsError('InternalError', 500)));
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
});

test('a replica under Object Lock, which requires Content-MD5, accepts the probe and the manifest', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const isPutWithoutMd5 = ({ operation, input }) => operation === 'PutObject' && !input.ContentMD5;
  harness.injectError(isPutWithoutMd5, createAwsError('InvalidRequest', 400));
  const endOutage = harness.injectError(isReplicaCall, createAwsError('InternalError', 500));
  const order = await harness.createReplicatedOrder();
  expect(await harness.getReplicationState(order)).toMatchObject(SUSPENDED);
  endOutage();
  await harness.advanceAndSweep(60);
  await harness.advanceAndSweep(60);
  expect((await harness.getHealth()).breaker).toEqual({ state: 'CLOSED' });
  expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
});

test('invalid credentials open the breaker, and its cause does not contain the secret', async () => {
  const harness = await useReplicationHarness({ relay: true, env: { TOLLGATE_REPLICA_SECRET_ACCESS_KEY: 'mistyped' } });
  const order = await harness.uploadOrder();
  await harness.drainQueues();
  const health = await harness.getHealth();
  expect(health.breaker).toMatchObject({ state: 'OPEN', cause: { type: 'SignatureDoesNotMatch' } });
  expect(JSON.stringify([health, harness.logs])).not.toContain('mistyped');
  expect(await harness.getReplicationState(order)).toMatchObject(SUSPENDED);
});

test('a store that accepts connections and never responds opens the breaker', async () => {
  const server = createServer(() => {});
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const timeout = AbortSignal.timeout.bind(AbortSignal);
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const harness = await useReplicationHarness({ settings: { replica: { endpoint, bucket: 'replica' } } });
  const order = await harness.uploadOrder(buildFileContents(3));
  // Request timeouts run on real time, so they are shortened.
  const spy = vi.spyOn(AbortSignal, 'timeout').mockImplementation((ms) => timeout(Math.ceil(ms / 15)));
  onTestFinished(() => {
    spy.mockRestore();
    server.close().closeAllConnections();
  });
  await harness.drainQueues();
  expect(await harness.listReplicationStates(order)).toMatchObject(Array(3).fill(SUSPENDED));
  expect((await harness.getHealth()).breaker.cause.type).toBe('TimeoutError');
});

test('a maintenance page in front of the primary costs no attempt', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const order = await harness.uploadFile('solid', { crc32: hashCrc32('solid') });
  await harness.ingest();
  const buildPage = () => ({
    $metadata: { httpStatusCode: 200 },
    ETag: '"page"',
    Body: Readable.from([Buffer.from('<html>')]),
  });
  harness.intercept(async (call, send) =>
    isPrimaryCall(call) && call.operation === 'GetObject' ? { output: buildPage() } : send(),
  );
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ attempts: 0, parked: true });
});
