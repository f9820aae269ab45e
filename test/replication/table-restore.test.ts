import { describe, expect, test } from 'vitest';
import { getManifestKey, getObjectKey } from '../../contract/object-keys.ts';
import { declareFile, hashCrc32, hashSha256 } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import {
  buildFileContents,
  DAY,
  getFileKey,
  HOUR,
  isObjectWrite,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';

async function attachResult(harness, order, leaseToken: string, text: string) {
  const { added } = await harness.admin.call('addResults', order.id, {
    leaseToken,
    files: [declareFile('model.glb', text)],
  });
  await harness.put(added[0].upload, text);
  await harness.drainQueues();
  return getObjectKey(order.id, added[0].id);
}

async function startJob() {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  const { lease } = await harness.admin.call('claimJob', order.id, { leaseSeconds: 60 });
  return {
    harness,
    order,
    leaseToken: lease.token,
    resultKey: await attachResult(harness, order, lease.token, 'paid'),
  };
}

/** The order was completed, and the table then restored to just before that. */
async function restoreCompletedJob() {
  const job = await startJob();
  const { harness, order, leaseToken } = job;
  const backup = await harness.scanRows();
  await harness.admin.call('completeOrder', order.id, { leaseToken });
  await harness.drainQueues();
  await harness.restoreRows(backup);
  return job;
}

const listStoresWith = async (harness, key: string) =>
  (
    await Promise.all(
      ['primary', 'replica'].map(async (store) => ((await harness.listKeys(store, key)).length ? store : [])),
    )
  ).flat();

test('the results of an expired lease are purged', async () => {
  const { harness, resultKey } = await startJob();
  await harness.advanceAndSweep(HOUR);
  expect(await listStoresWith(harness, resultKey)).toEqual([]);
});

test('results that the manifest lists are kept until the order is deleted', async () => {
  const { harness, order, resultKey } = await restoreCompletedJob();
  await harness.advanceAndSweep(HOUR);
  const { lease } = await harness.admin.call('claimJob', order.id, {});
  const newKey = await attachResult(harness, order, lease.token, 'again');
  await harness.admin.call('completeOrder', order.id, { leaseToken: lease.token });
  for (const seconds of [HOUR, 2 * DAY]) await harness.advanceAndSweep(seconds);
  expect(await listStoresWith(harness, resultKey)).toEqual(['primary', 'replica']);
  const manifest = JSON.parse(await harness.readBytes('replica', getManifestKey(order.id, 'results')));
  expect(manifest.files.map(({ key, superseded }) => [key, superseded])).toEqual([
    [newKey, undefined],
    [resultKey, true],
  ]);
  expect(await harness.verifyFiles()).toEqual(['ok ok ok', 'ok ok ok']);

  await harness.customer.call('deleteOrder', order.id);
  await harness.drainQueues();
  expect(await listStoresWith(harness, resultKey)).toEqual([]);
});

test('results are not purged while the replica is down', async () => {
  const { harness, resultKey } = await restoreCompletedJob();
  harness.injectError(isReplicaCall, createAwsError('InternalError', 500));
  await harness.advanceAndSweep(HOUR);
  expect(await listStoresWith(harness, resultKey)).toEqual(['primary', 'replica']);
});

test('results are not purged while the results manifest is unreadable', async () => {
  const { harness, order, resultKey } = await restoreCompletedJob();
  await harness.s3.putObject({ Bucket: 'replica', Key: getManifestKey(order.id, 'results'), Body: '{"format":' });
  await harness.advanceAndSweep(HOUR);
  expect(await listStoresWith(harness, resultKey)).toEqual(['primary', 'replica']);
  expect(harness.takeErrors()).toEqual(['Could not purge an order']);
});

describe.each([
  ['crc32', hashCrc32],
  ['sha256', hashSha256],
])('an object that fails its declared %s', (algorithm, computeChecksum) => {
  test.each([
    ['its event', 1],
    ['a HEAD', 1],
    ['a listing', 13],
  ])('is not recorded from %s', async (source, fileCount) => {
    const harness = await useReplicationHarness();
    const contents = Object.entries(buildFileContents(fileCount));
    const files = contents.map(([name, text]) => declareFile(name, text, { [algorithm]: computeChecksum(text) }));
    const order = await harness.customer.call('createOrder', { files });
    const { ETag } = await harness.s3.putObject({ Bucket: 'primary', Key: getFileKey(order), Body: 'SOLID 0' });
    for (const [index, [, text]] of contents.entries()) await harness.put(order.files[index].upload, text);
    if (source === 'its event') {
      const object = { key: getFileKey(order), size: 7, eTag: ETag };
      await harness.invoke('ingest', { Records: [{ eventName: 'ObjectCreated:Put', s3: { object } }] });
    }
    expect(await harness.customer.call('confirmOrder', order.id)).toEqual({
      status: 'WAITING',
      missing: [order.files[0].id],
    });
    expect((await harness.customer.try('completeUpload', order.id, order.files[0].id)).body.code).toBe(
      'checksum_mismatch',
    );
  });
});

const fillReplica = (harness) =>
  harness.injectError((call) => isReplicaCall(call) && isObjectWrite(call), createAwsError('InsufficientStorage', 507));

/** Completes an order while `disturb` is in effect, then restores the table to when the order was WAITING. */
async function restoreToWaiting(disturb = (_harness) => () => {}) {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  await harness.drainQueues();
  const backup = await harness.scanRows();
  const stop = disturb(harness);
  await harness.customer.call('confirmOrder', order.id);
  await harness.admin.call('completeOrder', order.id);
  await harness.drainQueues();
  await harness.restoreRows(backup);
  stop();
  return { harness, order };
}

test('expiry keeps an order that was paid while the replica was full, and deletion then erases everything', async () => {
  const { harness, order } = await restoreToWaiting(fillReplica);
  await harness.advanceAndSweep(2 * DAY);
  expect(await listStoresWith(harness, getFileKey(order))).toEqual(['primary', 'replica']);
  await harness.customer.call('deleteOrder', order.id);
  await harness.drainQueues();
  expect(await harness.listKeys('primary', '')).toEqual([]);
});

test('expiry keeps an order whose manifest may be in a former replica', async () => {
  const { harness, order } = await restoreToWaiting();
  await harness.changeReplica('second');
  for (const seconds of [60, 2 * DAY]) await harness.advanceAndSweep(seconds);
  expect([await harness.listKeys('primary'), await harness.listKeys('second')].flat()).toEqual(
    Array(2).fill(getFileKey(order)),
  );
});

test('only an admin can cancel an order whose expiry is blocked', async () => {
  const { harness, order } = await restoreToWaiting();
  await harness.advanceAndSweep(2 * DAY);
  expect((await harness.customer.try('cancelOrder', order.id)).body.code).toBe('wrong_state');
  expect((await harness.admin.call('cancelOrder', order.id)).status).toBe('CANCELLED');
});

test('a sweep that may not list a store reports an error instead of silently expiring nothing', async () => {
  const { harness } = await restoreToWaiting();
  harness.injectError(
    (call) => isReplicaCall(call) && call.operation === 'ListObjectsV2',
    createAwsError('AccessDenied', 403),
  );
  await harness.advanceAndSweep(2 * DAY);
  expect(harness.takeErrors()).toEqual([expect.stringContaining('Sweep step failed: waiting')]);
});

test('results are kept if the job was completed while the replica was full', async () => {
  const { harness, order, leaseToken, resultKey } = await startJob();
  const backup = await harness.scanRows();
  const stop = fillReplica(harness);
  await harness.admin.call('completeOrder', order.id, { leaseToken });
  await harness.drainQueues();
  await harness.restoreRows(backup);
  stop();
  await harness.advanceAndSweep(HOUR);
  expect(await listStoresWith(harness, resultKey)).toEqual(['primary', 'replica']);
});

test('results are kept if their manifest may be in a former replica', async () => {
  const { harness, resultKey } = await restoreCompletedJob();
  await harness.changeReplica('second');
  await harness.advanceAndSweep(HOUR);
  expect(await harness.listKeys('primary', resultKey)).toEqual([resultKey]);
});

test('a copy that the table has not recorded is served and restored when the primary loses the file', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadFile('solid', { crc32: hashCrc32('solid') });
  await harness.ingest();
  const backup = await harness.scanRows();
  await harness.drainQueues();
  await harness.restoreRows(backup);
  await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
  expect((await harness.downloadFile(order)).source).toBe('replica');
  await harness.advanceAndSweep(180);
  expect(await harness.downloadFile(order)).toEqual({ source: 'primary', bytes: Buffer.from('solid') });
});
