import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MiB } from '../../contract/limits.ts';
import { listPages } from '../../lambda/aws/pagination.ts';
import { commands } from '../../lambda/aws/s3-client.ts';
import { createStore } from '../../lambda/aws/store.ts';
import { declareFile, putUpload } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import { createTestClock } from '../support/harness.ts';
import { credentials, region } from '../support/servers.ts';
import {
  buildFileContents,
  filterCalls,
  getFileKey,
  isProbe,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';
import { corruptWrites, useOpaqueEtags } from './store-faults.ts';

const MAINTENANCE_PAGE = '<html><body>Down for maintenance</body></html>';
const SIZES = { 'one request': 100, 'multiple parts': 16 * MiB + 1 };

async function startServer(listener) {
  const server = createServer((request, response) => request.resume().on('end', () => listener(request, response)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

function createReplicaStore(config: object, clock = createTestClock()) {
  const defaults = {
    name: 'replica',
    bucket: 'replica',
    region,
    forcePathStyle: true,
    maxAttempts: 1,
    isExternal: true,
  };
  return createStore({ env: {}, clock }, { ...defaults, credentials: async () => ({ ...credentials }), ...config });
}

describe('a 200 that is not the response of the operation', () => {
  test.each(Object.keys(commands))('fails %s', async (operation) => {
    const store = createReplicaStore({ endpoint: await startServer((_, response) => response.end(MAINTENANCE_PAGE)) });
    const input = { Key: 'key', UploadId: 'upload', PartNumber: 1, CopySource: 'primary/key', Body: Buffer.from('a') };
    await expect(store.send(operation, input)).rejects.toMatchObject({ name: 'InvalidResponse' });
  });

  test.each([{}, { etag: '"5f3a-2e"' }])('replicates no empty file or manifest, with headers %o', async (headers) => {
    const endpoint = await startServer((_, response) => response.writeHead(200, headers).end(MAINTENANCE_PAGE));
    const harness = await useReplicationHarness({ settings: { replica: { endpoint, bucket: 'replica' } } });
    const listEvents = await harness.subscribeToEvent('order.replicated');
    const order = await harness.createReplicatedOrder({ 'empty.stl': '' });
    expect(await harness.getReplicationState(order)).toMatchObject({ status: 'PENDING', parked: true, attempts: 0 });
    expect((await harness.scanRows()).filter(({ manifestDigest }) => manifestDigest)).toEqual([]);
    expect(await listEvents()).toEqual([]);
  });

  test('stores no multipart file, and the next completion succeeds', async () => {
    const harness = await useReplicationHarness();
    const { customer } = harness;
    const { id, files } = await customer.call('createOrder', {
      files: [declareFile('a.bin', 'a', { multipart: true })],
    });
    const [presignedUpload] = (await customer.call('signUploads', id, { files: [{ id: files[0].id }] })).files;
    await putUpload({ url: presignedUpload.partUrls[1] }, 'a');
    harness.interceptOnce(
      ({ operation }) => operation === 'CompleteMultipartUpload',
      async () => ({ output: { $metadata: { httpStatusCode: 200 } } }),
    );
    expect((await customer.try('completeUpload', id, files[0].id)).status).toBe(503);
    expect(await customer.call('confirmOrder', id)).toMatchObject({ status: 'WAITING' });
    expect(await customer.call('completeUpload', id, files[0].id)).toMatchObject({ status: 'STORED' });
  });
});

describe.each(Object.entries(SIZES))('a copy through Lambda in %s', (_, size) => {
  test.each([false, true])('is not REPLICATED with a flipped bit (opaque ETags: %s)', async (hasOpaqueEtags) => {
    const harness = await useReplicationHarness({ relay: true });
    const bytes = randomBytes(size);
    const order = await harness.uploadFile(bytes);
    const stopCorrupting = corruptWrites(harness, (call) => !isProbe(call));
    if (hasOpaqueEtags) useOpaqueEtags(harness);
    await harness.drainQueues();
    expect(await harness.getReplicationState(order)).toMatchObject({
      status: 'RETRYING',
      lastError: { type: 'VerificationFailed' },
    });

    stopCorrupting();
    const calls = await harness.recordCalls(() => harness.advanceAndSweep(12));
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
    expect((await harness.readBytes('replica', getFileKey(order))).equals(bytes)).toBe(true);
    expect(filterCalls(calls.filter(isReplicaCall), 'GetObject')).toHaveLength(hasOpaqueEtags ? 1 : 0);
  });
});

test('a read-back resumes in the next invocation, without copying again', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const order = await harness.uploadFile(randomBytes(32 * MiB + 1));
  useOpaqueEtags(harness);
  harness.interceptOnce(
    (call) => isReplicaCall(call) && call.operation === 'GetObject',
    (_, send) => send().finally(() => harness.clock.advance(290_000)),
  );
  const calls = (await harness.recordCalls(harness.drainQueues)).filter(isReplicaCall);
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
  expect(filterCalls(calls, 'CreateMultipartUpload')).toHaveLength(1);
  expect(filterCalls(calls, 'GetObject')).toHaveLength(2);
});

test('a manifest that is stored with a flipped bit is written again before order.replicated', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const listEvents = await harness.subscribeToEvent('order.replicated');
  const stopCorrupting = corruptWrites(harness, ({ input }) => input.Key.startsWith('manifests/'));
  await harness.createReplicatedOrder();
  expect(await listEvents()).toEqual([]);
  expect(new Set(harness.takeErrors())).toEqual(new Set(['Could not seal an order']));
  stopCorrupting();
  await harness.advanceAndSweep(60);
  expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
  expect(await listEvents()).toHaveLength(1);
});

test('a duplicate worker that overwrites a verified copy with a bad one has it repaired', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const order = await harness.uploadOrder();
  await harness.ingest();
  const [message] = await harness.takeMessages('replication');
  await harness.enqueueMessages([message]);
  harness.interceptOnce(
    ({ operation }) => operation === 'PutObject',
    async (call, send) => {
      await harness.enqueueMessages([message]);
      await harness.drainQueues();
      Object.assign(call.input, { Body: Buffer.from('SOLID'), ContentMD5: undefined });
      return send();
    },
  );
  await harness.drainQueues();
  expect(String(await harness.readBytes('replica', getFileKey(order)))).toBe('solid');
  expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
});

describe('a reset connection', () => {
  test('is retried once, on a new socket', async () => {
    let requestCount = 0;
    const endpoint = await startServer((_, response) =>
      ++requestCount === 2 ? response.destroy() : response.writeHead(204).end(),
    );
    const store = createReplicaStore({ endpoint });
    for (const Key of ['first', 'second']) await store.send('DeleteObject', { Key });
    expect(requestCount).toBe(3);
  });

  test('is avoided by closing sockets that were idle while the sandbox was frozen', async () => {
    const ports = [];
    const endpoint = await startServer((request, response) => {
      ports.push(request.socket.remotePort);
      response.writeHead(204).end();
    });
    const clock = createTestClock();
    const store = createReplicaStore({ endpoint }, clock);
    for (const idleMs of [0, 1000, 60_000]) {
      clock.advance(idleMs);
      await store.send('DeleteObject', { Key: 'key' });
      await new Promise(setImmediate);
    }
    expect([ports[0] === ports[1], ports[1] === ports[2]]).toEqual([true, false]);
  });

  test('neither lowers the concurrency limit nor opens the breaker', async () => {
    const harness = await useReplicationHarness({ relay: true });
    const order = await harness.uploadOrder();
    let resetCount = 0;
    harness.injectError(
      (call) => isReplicaCall(call) && resetCount++ < 4,
      createAwsError('TimeoutError', undefined, { code: 'ECONNRESET' }),
    );
    await harness.drainQueues();
    const { breaker, concurrencyLimit } = await harness.getHealth();
    expect([breaker.state, concurrencyLimit]).toEqual(['CLOSED', undefined]);
    expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
  });
});

describe('Google Cloud Storage', () => {
  test.each(['ListMultipartUploads', 'ListObjectsV2', 'ListObjectVersions', 'ListParts'])(
    'truncating %s without a marker is an error',
    async (operation) => {
      const endpoint = await startServer((_, response) =>
        response.end('<Result><IsTruncated>true</IsTruncated></Result>'),
      );
      const pages = listPages(createReplicaStore({ endpoint }), operation, { Key: 'key', UploadId: 'upload' });
      await expect(Array.fromAsync(pages)).rejects.toThrow('without a new marker');
    },
  );

  test('receives the header that enables version ids', async () => {
    const formats = [];
    const endpoint = await startServer(({ headers }, response) => {
      formats.push(headers['x-amz-interop-list-objects-format']);
      response.end('<Result><IsTruncated>false</IsTruncated></Result>');
    });
    await createReplicaStore({ endpoint }).send('ListObjectVersions', {});
    expect(formats).toEqual(['enabled']);
  });

  test('is purged although its pages have no marker and DeleteObject returns 404', async () => {
    const harness = await useReplicationHarness({ relay: true });
    const order = await harness.uploadOrder(buildFileContents(4));
    await harness.drainQueues();
    harness.intercept(async (call, send) => {
      if (!isReplicaCall(call)) return send();
      if (call.operation === 'ListObjectVersions') call.input.MaxKeys = 2;
      const { output } = await send();
      if (call.operation === 'DeleteObject') throw createAwsError('NoSuchKey', 404);
      return { output: { ...output, NextKeyMarker: undefined } };
    });
    await harness.customer.call('cancelOrder', order.id);
    await harness.drainQueues();
    expect(await harness.listKeys('replica')).toEqual([]);
  });
});

test.each([
  ['eu-west-1', 'amazonaws.com'],
  ['cn-north-1', 'amazonaws.com.cn'],
  ['eusc-de-east-1', 'amazonaws.eu'],
  ['us-iso-east-1', 'c2s.ic.gov'],
])('URLs for %s are signed for %s', (storeRegion, dnsSuffix) => {
  const { origin } = createReplicaStore({ region: storeRegion, forcePathStyle: false, isExternal: false });
  expect(origin).toBe(`https://replica.s3.${storeRegion}.${dnsSuffix}`);
});
