import { describe, expect, test } from 'vitest';
import { MiB } from '../../contract/limits.ts';
import { declareFile, putUpload } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import {
  buildFileContents,
  COPY_MODES,
  DAY,
  getFileKey,
  HOUR,
  isObjectWrite,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';

const internalError = createAwsError('InternalError', 500);
const accessDenied = createAwsError('AccessDenied', 403);

async function listStoreContents(harness, Bucket: string) {
  const { Uploads = [] } = await harness.s3.listMultipartUploads({ Bucket });
  const keys = [...(await harness.listKeys(Bucket, '')), ...Uploads.map(({ Key }) => `upload of ${Key}`)];
  return keys.filter((key) => !key.startsWith('health/'));
}

async function expectEmpty(harness) {
  expect([await listStoreContents(harness, 'primary'), await listStoreContents(harness, 'replica')]).toEqual([[], []]);
}

/** After the final purge pass, only the order row remains. */
async function expectPurgeCompleted(harness) {
  for (const seconds of [HOUR, 2 * DAY]) await harness.advanceAndSweep(seconds);
  await expectEmpty(harness);
  expect((await harness.scanRows()).filter(({ pk, sk }) => pk.startsWith('ORDER#') && sk !== '#ORDER')).toEqual([]);
}

async function completeAndDelete(harness, order) {
  await harness.admin.call('completeOrder', order.id, {});
  await harness.customer.call('deleteOrder', order.id);
}

const cancelOrder = (harness, order) => harness.customer.call('cancelOrder', order.id);
const TERMINATIONS = {
  cancelOrder,
  expiry: (harness) => harness.runSweepAfter(61),
  DELETE: (harness, order) => harness.customer.call('deleteOrder', order.id),
};
const SHORT_EXPIRY = { settings: { orderExpirySeconds: 60 } };

describe.each(Object.keys(TERMINATIONS))('%s', (termination) => {
  test.each(['delivered', 'lost'])('also purges a later PUT to an unexpired URL (event %s)', async (event) => {
    const harness = await useReplicationHarness(SHORT_EXPIRY);
    const order = await harness.uploadOrder();
    await harness.drainQueues();
    expect(await listStoreContents(harness, 'replica')).toEqual([getFileKey(order)]);
    await TERMINATIONS[termination](harness, order);
    await harness.drainQueues();
    await expectEmpty(harness);

    expect(await harness.put(order.files[0].upload, 'solid')).toBe(200);
    if (event === 'lost') harness.s3Events.length = 0;
    await (event === 'lost' ? harness.advanceAndSweep(900 + 120) : harness.drainQueues());
    await expectEmpty(harness);
    await expectPurgeCompleted(harness);
  });

  test('aborts an open multipart upload', async () => {
    const harness = await useReplicationHarness(SHORT_EXPIRY);
    const order = await harness.customer.call('createOrder', {
      files: [declareFile('a.bin', 'part', { multipart: true })],
    });
    await harness.customer.call('signUploads', order.id, { files: [{ id: order.files[0].id, parts: [1] }] });
    expect(await listStoreContents(harness, 'primary')).toEqual([`upload of ${getFileKey(order)}`]);
    await TERMINATIONS[termination](harness, order);
    await harness.drainQueues();
    await expectEmpty(harness);
  });
});

test('retentionDays purges files and manifest, and keeps the order and its charge', async () => {
  const harness = await useReplicationHarness({ settings: { kinds: { default: { price: 1, retentionDays: 2 } } } });
  const order = await harness.createReplicatedOrder();
  await harness.admin.call('completeOrder', order.id, {});
  await harness.advanceAndSweep(2 * DAY - 1);
  expect(await listStoreContents(harness, 'replica')).toHaveLength(2);
  await harness.advanceAndSweep(1);
  await expectEmpty(harness);
  await expectPurgeCompleted(harness);
  expect((await harness.customer.call('getOrder', order.id)).status).toBe('COMPLETED');
  expect(await harness.customer.balance()).toBe(99);
});

test('DELETE keeps the ledger entries and does not affect other orders', async () => {
  const harness = await useReplicationHarness();
  const [order, other] = [await harness.createReplicatedOrder(), await harness.createReplicatedOrder()];
  await completeAndDelete(harness, order);
  await harness.advanceAndSweep(2 * DAY);
  expect(await listStoreContents(harness, 'replica')).toEqual([`manifests/${other.id}/inputs.json`, getFileKey(other)]);
  expect(await listStoreContents(harness, 'primary')).toEqual([getFileKey(other)]);
  const { items } = await harness.customer.call('listLedger', harness.customer.id);
  expect(items.filter(({ orderId }) => orderId === order.id)).toMatchObject([{ type: 'charge', amount: -1 }]);
});

test.each(['delivered', 'lost'])(
  'only the removed file is purged, including a later PUT to its URL (event %s)',
  async (event) => {
    const harness = await useReplicationHarness();
    const order = await harness.uploadOrder(buildFileContents(2));
    await harness.drainQueues();
    await harness.customer.call('editFiles', order.id, { remove: [order.files[0].id] });
    await harness.drainQueues();
    expect(await harness.put(order.files[0].upload, 'solid 0')).toBe(200);
    if (event === 'lost') harness.s3Events.length = 0;
    await (event === 'lost' ? harness.advanceAndSweep(HOUR) : harness.drainQueues());
    expect([await listStoreContents(harness, 'primary'), await listStoreContents(harness, 'replica')]).toEqual([
      [getFileKey(order, 1)],
      [getFileKey(order, 1)],
    ]);
  },
);

test('the last pass finds a slow PUT that began before its URL expired', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  await cancelOrder(harness, order);
  await harness.drainQueues();
  await harness.advanceAndSweep(HOUR);
  expect((await putUpload(order.files[0].upload, 'solid')).status).toBe(403);
  await harness.s3.putObject({ Bucket: 'primary', Key: getFileKey(order), Body: 'solid' });
  await expectPurgeCompleted(harness);
});

describe.each(COPY_MODES)('$mode', ({ relay }) => {
  /** Runs the whole purge while a write is in flight. A server-side copy has already read its source at that point. */
  function delayWriteUntilPurged(harness, Bucket: string, deleteOrder: () => Promise<unknown>, isResponseLost = false) {
    const writtenKeys = [];
    harness.interceptOnce(
      (call) => isObjectWrite(call) && call.input.Bucket === Bucket,
      async ({ input: { Key } }, send) => {
        const response = await send();
        const Body = await (await harness.s3.getObject({ Bucket, Key })).Body.transformToByteArray();
        await deleteOrder();
        await harness.drainQueues();
        await expectEmpty(harness);
        await harness.s3.putObject({ Bucket, Key, Body });
        writtenKeys.push(Key);
        if (isResponseLost) throw internalError;
        return response;
      },
    );
    return writtenKeys;
  }

  test.each([false, true])(
    'a copy that completes after the purge is purged (response lost: %s)',
    async (isResponseLost) => {
      const harness = await useReplicationHarness({ relay });
      const order = await harness.uploadOrder();
      const writtenKeys = delayWriteUntilPurged(harness, 'replica', () => cancelOrder(harness, order), isResponseLost);
      await harness.drainQueues();
      expect(writtenKeys).toEqual([getFileKey(order)]);
      if (!isResponseLost) await expectEmpty(harness);
      await expectPurgeCompleted(harness);
    },
  );

  test('a restore that completes after the purge is purged', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createReplicatedOrder();
    await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
    await harness.requestRepair(order, 'primary');
    const writtenKeys = delayWriteUntilPurged(harness, 'primary', () => completeAndDelete(harness, order));
    await harness.drainQueues();
    expect(writtenKeys).toEqual([getFileKey(order)]);
    await expectEmpty(harness);
  });

  test('a manifest that is written after the purge is purged', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.uploadOrder();
    await harness.drainQueues();
    await harness.customer.call('confirmOrder', order.id);
    const writtenKeys = delayWriteUntilPurged(harness, 'replica', () => completeAndDelete(harness, order));
    await harness.drainQueues();
    expect(writtenKeys).toEqual([`manifests/${order.id}/inputs.json`]);
    await expectEmpty(harness);
    await expectPurgeCompleted(harness);
  });

  test('with the replica down, the primary is purged now and the replica on recovery', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createReplicatedOrder();
    const endOutage = harness.injectError(isReplicaCall, internalError);
    await completeAndDelete(harness, order);
    await harness.drainQueues();
    await harness.advanceAndSweep(3 * DAY);
    expect(await listStoreContents(harness, 'primary')).toEqual([]);
    expect(await listStoreContents(harness, 'replica')).toHaveLength(2);
    endOutage();
    await harness.advanceAndSweep(60);
    await expectEmpty(harness);
  });
});

test('with the primary down, the replica is purged now and the primary on recovery', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  const endOutage = harness.injectError(({ input }) => input.Bucket === 'primary', internalError);
  await completeAndDelete(harness, order);
  await harness.drainQueues();
  expect(await listStoreContents(harness, 'replica')).toEqual([]);
  expect(harness.takeErrors()).toEqual(['Could not purge an order']);
  endOutage();
  await harness.advanceAndSweep(12);
  await expectEmpty(harness);
});

test('if ListMultipartUploads fails, objects are deleted immediately and uploads are aborted on retry', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.createReplicatedOrder();
  await harness.s3.createMultipartUpload({ Bucket: 'replica', Key: getFileKey(order) });
  const removeFault = harness.injectError(({ operation }) => operation === 'ListMultipartUploads', accessDenied);
  await completeAndDelete(harness, order);
  await harness.drainQueues();
  expect([await listStoreContents(harness, 'primary'), await listStoreContents(harness, 'replica')]).toEqual([
    [],
    [`upload of ${getFileKey(order)}`],
  ]);
  expect(harness.takeErrors()).toEqual(['Could not purge an order']);
  removeFault();
  await harness.advanceAndSweep(12);
  await expectEmpty(harness);
});

test.each(['CreateMultipartUpload', 'UploadPart', 'CompleteMultipartUpload'])(
  'a multipart copy that is cancelled before its %s leaves nothing',
  async (step) => {
    const harness = await useReplicationHarness({ relay: true });
    const order = await harness.uploadFile(Buffer.alloc(16 * MiB + 1));
    harness.interceptOnce(
      ({ operation }) => operation === step,
      async (_, send) => {
        await cancelOrder(harness, order);
        await harness.drainQueues();
        return send();
      },
    );
    await harness.drainQueues();
    expect((await harness.customer.call('getOrder', order.id)).status).toBe('CANCELLED');
    await expectEmpty(harness);
  },
);
