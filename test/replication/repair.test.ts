import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { MiB } from '../../contract/limits.ts';
import { getManifestKey } from '../../contract/object-keys.ts';
import { hashCrc32 } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import {
  COPY_MODES,
  filterCalls,
  getFileKey,
  isObjectWrite,
  isPrimaryCall,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';
import { injectBitRot } from './store-faults.ts';

const FILE_BYTES = Buffer.from('solid');

/** Writes the same bytes under a new ETag, with a checksum of another algorithm than the file's CRC32. */
const rewriteObject = (harness, Bucket: string, Key: string, Body: Buffer) =>
  harness.s3.putObject({ Bucket, Key, Body, ChecksumAlgorithm: 'SHA256', ServerSideEncryption: 'aws:kms' });

/** Returns an order whose file is in the replica, but whose restored row predates the copy. */
async function replicateAndRestoreTable(harness) {
  const order = await harness.uploadOrder();
  await harness.ingest();
  const backup = await harness.scanRows();
  await harness.drainQueues();
  await harness.restoreRows(backup);
  return order;
}

describe.each(COPY_MODES)('$mode', ({ relay }) => {
  test.each(['primary', 'replica'])(
    'a corrupted %s is rewritten, even if the request names the other',
    async (corruptedStore) => {
      const harness = await useReplicationHarness({ relay });
      const order = await harness.createReplicatedOrder();
      injectBitRot(harness, corruptedStore, getFileKey(order));
      await harness.requestRepair(order, corruptedStore === 'primary' ? 'replica' : 'primary');
      const calls = await harness.recordCalls(harness.drainQueues);
      expect(calls.filter(isObjectWrite).map(({ input }) => input.Bucket)).toEqual([corruptedStore]);
      expect(await harness.readBytes(corruptedStore, getFileKey(order))).toEqual(FILE_BYTES);
      expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
    },
  );

  test('two intact copies are not written', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createReplicatedOrder();
    await harness.requestRepair(order);
    expect((await harness.recordCalls(harness.drainQueues)).filter(isObjectWrite)).toEqual([]);
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
  });

  test('the replica is still served if the primary is lost after a repair was queued', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createReplicatedOrder();
    await harness.requestRepair(order, 'replica');
    await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
    expect(await harness.downloadFile(order)).toEqual({ source: 'replica', bytes: FILE_BYTES });
    await harness.drainQueues();
    expect(await harness.downloadFile(order)).toEqual({ source: 'primary', bytes: FILE_BYTES });
  });

  test('a first copy that is repeated after a table restore does not overwrite the replica from a corrupted primary', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await replicateAndRestoreTable(harness);
    injectBitRot(harness, 'primary', getFileKey(order));
    const calls = await harness.recordCalls(() => harness.advanceAndSweep(180));
    expect(calls.some(({ from, input }) => from === 'replicate' && input.Key === getFileKey(order))).toBe(true);
    expect(await harness.readBytes('replica', getFileKey(order))).toEqual(FILE_BYTES);
  });

  test('a copy from an earlier run that is now corrupted is rewritten', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await replicateAndRestoreTable(harness);
    injectBitRot(harness, 'replica', getFileKey(order));
    const calls = await harness.recordCalls(() => harness.advanceAndSweep(180));
    expect(filterCalls(calls, 'PutObject').filter(({ input }) => input.Key === getFileKey(order))).toHaveLength(1);
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
  });

  test.each(['primary', 'replica'])('the right bytes under another ETag in the %s are served', async (store) => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createReplicatedOrder();
    await rewriteObject(harness, store, getFileKey(order), FILE_BYTES);
    expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
    expect(await harness.downloadFile(order, { prefer: store })).toEqual({ source: store, bytes: FILE_BYTES });
  });

  test('a source with the declared checksum under another ETag is copied', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.uploadFile('solid', { crc32: hashCrc32('solid') });
    await harness.ingest();
    await rewriteObject(harness, 'primary', getFileKey(order), FILE_BYTES);
    await harness.drainQueues();
    expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
  });
});

test('with no intact copy nothing is written or served, and the file is FAILED immediately', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  for (const store of ['primary', 'replica']) injectBitRot(harness, store, getFileKey(order));
  await harness.requestRepair(order);
  const calls = await harness.recordCalls(harness.drainQueues);
  expect(calls.filter((call) => isObjectWrite(call) && call.input.Key === getFileKey(order))).toEqual([]);
  expect(await harness.getReplicationState(order)).toMatchObject({
    status: 'FAILED',
    lastError: { type: 'NoIntactCopy' },
  });
  expect((await harness.customer.try('getDownload', order.id, order.files[0].id)).body.code).toBe('file_lost');
  expect(harness.takeErrors()).toEqual(['A file could not be replicated']);
});

test('a copy that is known to be damaged is not served while its repair fails', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  injectBitRot(harness, 'primary', getFileKey(order));
  harness.injectError((call) => isPrimaryCall(call) && isObjectWrite(call), createAwsError('AccessDenied', 403));
  await harness.requestRepair(order);
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'RETRYING', restoring: true });
  expect((await harness.downloadFile(order)).source).toBe('replica');
});

test('a repair is refused if no store has the object', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  for (const Bucket of ['primary', 'replica']) await harness.s3.deleteObject({ Bucket, Key: getFileKey(order) });
  expect(await harness.requestRepair(order)).toMatchObject([
    { queued: false, reason: expect.stringContaining('No store') },
  ]);
});

test('a last copy under another ETag, too large to hash in the call, is served once a repair has hashed it', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const bytes = randomBytes(32 * MiB + 1);
  const order = await harness.createReplicatedOrder({ 'large.bin': bytes });
  await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
  await rewriteObject(harness, 'replica', getFileKey(order), bytes);
  expect((await harness.customer.try('getDownload', order.id, order.files[0].id)).body.code).toBe('unavailable');
  await harness.drainQueues();
  expect(await harness.verifyFiles()).toEqual(['ok ok ok']);
});

test('a repeated request does not queue a repair again', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  const body = JSON.stringify({ files: [{ orderId: order.id, fileId: order.files[0].id }] });
  const headers = { authorization: `Bearer ${harness.admin.key}`, 'idempotency-key': 'repair-1' };
  const sendRequest = () => harness.transport({ method: 'POST', path: '/v1/replication/repair', headers, body });
  // The call fails after its file was queued, before the record of the whole call is written.
  const stopFailing = harness.injectError(
    ({ operation }) => operation === 'PutItem',
    createAwsError('InternalServerError', 500),
  );
  expect((await sendRequest()).status).toBeGreaterThanOrEqual(500);
  stopFailing();
  harness.takeErrors();
  await harness.drainQueues();
  expect(JSON.parse((await sendRequest()).text).files).toMatchObject([{ queued: true }]);
  expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
});

describe('a manifest', () => {
  const editJson = (edit) => (json: string) => {
    const manifest = JSON.parse(json);
    edit(manifest);
    return JSON.stringify(manifest);
  };

  test.each([
    ['is truncated', (json) => json.slice(0, -10)],
    ['lists no file', editJson(({ files }) => files.pop())],
    ['has another name', editJson(({ files }) => Object.assign(files[0], { name: 'other.stl' }))],
    ['has another checksum', editJson(({ files }) => Object.assign(files[0], { crc32: '00000000' }))],
    ['has other metadata', editJson((manifest) => Object.assign(manifest, { metadata: {} }))],
  ])('that %s is changed, and is repaired', async (_, corruptJson) => {
    const harness = await useReplicationHarness();
    const order = await harness.createReplicatedOrder(undefined, { metadata: { patient: 7 } });
    const Key = getManifestKey(order.id, 'inputs');
    const json = String(await harness.readBytes('replica', Key));
    await harness.s3.putObject({ Bucket: 'replica', Key, Body: corruptJson(json) });
    expect(await harness.verifyFiles()).toEqual(['ok ok changed']);
    await harness.requestRepair(order);
    await harness.drainQueues();
    expect(String(await harness.readBytes('replica', Key))).toBe(json);
  });

  test('carries the CRC-64/NVME that S3 keeps, as do the order, its downloads and verify', async () => {
    const harness = await useReplicationHarness();
    const crc64nvme = 'ae8b14860a799888';
    const ChecksumCRC64NVME = Buffer.from(crc64nvme, 'hex').toString('base64');
    harness.intercept(async (call, send) => {
      if (call.operation === 'CopyObject') call.input.ChecksumAlgorithm = undefined;
      const { output } = await send();
      return {
        output: call.operation === 'HeadObject' ? { ...output, ChecksumCRC32: undefined, ChecksumCRC64NVME } : output,
      };
    });
    const order = await harness.createReplicatedOrder({ 'check.txt': '123456789' });
    const manifest = JSON.parse(await harness.readBytes('replica', getManifestKey(order.id, 'inputs')));
    expect([
      manifest.files,
      (await harness.customer.call('getOrder', order.id)).files,
      (await harness.customer.call('listDownloads', order.id)).items,
      (await harness.admin.call('verifyReplication')).items,
    ]).toMatchObject(Array(4).fill([{ crc64nvme }]));

    await harness.requestRepair(order);
    expect(
      filterCalls((await harness.recordCalls(harness.drainQueues)).filter(isReplicaCall), 'GetObject'),
    ).toHaveLength(1);
    expect(await harness.listStatuses(order)).toEqual(['REPLICATED']);
  });
});

test.each(['primary', 'replica'])('a repair replaces an object that the %s cannot read', async (store) => {
  const harness = await useReplicationHarness({ relay: true });
  const order = await harness.createReplicatedOrder();
  let isDamaged = true;
  harness.intercept((call, send) => {
    if (call.input.Bucket !== store || call.input.Key !== getFileKey(order)) return send();
    if (isObjectWrite(call)) isDamaged = false;
    return isDamaged && call.operation === 'GetObject' ? Promise.reject(createAwsError('InternalError', 500)) : send();
  });
  await harness.requestRepair(order);
  await harness.drainQueues();
  expect([isDamaged, await harness.listStatuses(order)]).toEqual([false, ['REPLICATED']]);
});

test('order.replicated is not sent while a repair has yet to restore the replica', async () => {
  const harness = await useReplicationHarness();
  const listEvents = await harness.subscribeToEvent('order.replicated');
  const order = await harness.uploadOrder();
  await harness.drainQueues();
  await harness.s3.deleteObject({ Bucket: 'replica', Key: getFileKey(order) });
  const isCopy = (call) => isObjectWrite(call) && call.input.Key === getFileKey(order);
  harness.injectError(isCopy, createAwsError('AccessDenied', 403));
  await harness.requestRepair(order);
  await harness.customer.call('confirmOrder', order.id);
  await harness.drainQueues();
  expect([await harness.listStatuses(order), await listEvents()]).toEqual([['RETRYING'], []]);
});
