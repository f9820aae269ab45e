import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { MiB } from '../../contract/limits.ts';
import { getManifestKey } from '../../contract/object-keys.ts';
import { declareFile, fetchBytes, hashCrc32 } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import { buildFileContents, COPY_MODES, getFileKey, HOUR, isReplicaCall, useReplicationHarness } from './fixture.ts';

const FILE_BYTES = Buffer.from('solid');
const internalError = createAwsError('InternalError', 500);
const getManifestLocation = (order, set = 'inputs') => ({ Bucket: 'replica', Key: getManifestKey(order.id, set) });
const readManifest = async (harness, ...manifestArguments) =>
  JSON.parse(await (await harness.s3.getObject(getManifestLocation(...manifestArguments))).Body.transformToString());

describe.each(COPY_MODES)('$mode', ({ relay }) => {
  test('a download comes from the store preferred, but never from one without the file', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.uploadOrder();
    const downloadPreferringReplica = () => harness.downloadFile(order, { prefer: 'replica' });
    expect((await downloadPreferringReplica()).source).toBe('primary');
    await harness.drainQueues();
    expect(await downloadPreferringReplica()).toEqual({ source: 'replica', bytes: FILE_BYTES });
    expect(await harness.downloadFile(order)).toEqual({ source: 'primary', bytes: FILE_BYTES });

    const endOutage = harness.injectError(isReplicaCall, internalError);
    expect((await downloadPreferringReplica()).source).toBe('primary');
    endOutage();
    await harness.s3.putObject({ Bucket: 'replica', Key: getFileKey(order), Body: 'SOLID' });
    expect((await downloadPreferringReplica()).source).toBe('primary');
    await harness.s3.deleteObject({ Bucket: 'replica', Key: getFileKey(order) });
    expect((await downloadPreferringReplica()).source).toBe('primary');
  });

  test('a download falls back when the primary is unreachable or has lost the object', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.createReplicatedOrder();
    const getDownloadErrorCode = async () =>
      (await harness.customer.try('getDownload', order.id, order.files[0].id)).body.code;
    const endOutage = harness.injectError(({ input }) => input.Bucket === 'primary', internalError);
    expect(await harness.downloadFile(order)).toEqual({ source: 'replica', bytes: FILE_BYTES });
    endOutage();
    await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order) });
    expect(await harness.downloadFile(order)).toEqual({ source: 'replica', bytes: FILE_BYTES });
    await harness.s3.deleteObject({ Bucket: 'replica', Key: getFileKey(order) });
    expect(await getDownloadErrorCode()).toBe('file_lost');
    harness.injectError(isReplicaCall, internalError);
    expect(await getDownloadErrorCode()).toBe('unavailable');
  });

  test('either store is repaired from the other, whichever `target` the request names', async () => {
    const harness = await useReplicationHarness({ relay });
    const large = randomBytes(16 * MiB + 1);
    const order = await harness.createReplicatedOrder({ 'small.stl': FILE_BYTES, 'large.stl': large });
    expect(await harness.verifyFiles()).toEqual(['ok ok ok', 'ok ok ok']);
    for (const [target, other] of [
      ['primary', 'replica'],
      ['replica', 'primary'],
    ]) {
      await harness.s3.putObject({ Bucket: target, Key: getFileKey(order, 0), Body: 'SOLID' });
      await harness.s3.deleteObject({ Bucket: target, Key: getFileKey(order, 1) });
      expect(await harness.verifyFiles()).toEqual(
        target === 'primary' ? ['changed ok ok', 'missing ok ok'] : ['ok changed ok', 'ok missing ok'],
      );
      expect(await harness.requestRepair(order, other)).toMatchObject([{ queued: true }, { queued: true }]);
      await harness.drainQueues();
      expect(await harness.verifyFiles()).toEqual(['ok ok ok', 'ok ok ok']);
      expect(await harness.downloadFile(order, { prefer: target })).toEqual({ source: target, bytes: FILE_BYTES });
      const { source, bytes } = await harness.downloadFile(order, { prefer: target }, 1);
      expect([source, bytes.equals(large)]).toEqual([target, true]);
    }
  });
});

test('listDownloads returns each file from a store that has it', async () => {
  const harness = await useReplicationHarness();
  const contents = buildFileContents(15);
  const order = await harness.createReplicatedOrder(contents);
  await harness.s3.deleteObject({ Bucket: 'primary', Key: getFileKey(order, 3) });
  const { items } = await harness.customer.call('listDownloads', order.id);
  expect(items.map(({ source }) => source)).toEqual(
    order.files.map((_, index) => (index === 3 ? 'replica' : 'primary')),
  );
  for (const { name, url } of items) expect(String(await fetchBytes(url))).toBe(contents[name]);
});

test('inputs and results each get a manifest once they are final', async () => {
  const harness = await useReplicationHarness({ relay: true });
  const order = await harness.uploadOrder({ 'jaw/übér.stl': FILE_BYTES }, { metadata: { patient: 7 } });
  await harness.drainQueues();
  expect(await harness.listKeys('replica', 'manifests/')).toEqual([]);
  await harness.customer.call('confirmOrder', order.id);
  await harness.drainQueues();
  expect(await readManifest(harness, order)).toMatchObject({
    orderId: order.id,
    accountId: harness.customer.id,
    metadata: { patient: 7 },
    files: [{ key: getFileKey(order), name: 'jaw/übér.stl', size: 5, crc32: hashCrc32(FILE_BYTES) }],
  });

  const { added: files } = await harness.admin.call('addResults', order.id, {
    files: [declareFile('model.glb', 'mesh')],
  });
  await harness.put(files[0].upload, 'mesh');
  await harness.admin.call('completeOrder', order.id, {});
  await harness.drainQueues();
  const manifest = await readManifest(harness, order, 'results');
  expect(manifest.files).toMatchObject([{ name: 'model.glb' }]);
  expect(await harness.listKeys('replica')).toContain(manifest.files[0].key);
});

test('order.replicated is emitted once, after the last file, even if the manifest is repaired', async () => {
  const harness = await useReplicationHarness();
  const listEvents = await harness.subscribeToEvent('order.replicated');
  const order = await harness.uploadOrder(buildFileContents(2));
  const removeFault = harness.injectError(
    (call) => isReplicaCall(call) && call.input.Key === getFileKey(order, 1),
    createAwsError('AccessDenied', 403),
  );
  await harness.customer.call('confirmOrder', order.id);
  await harness.drainQueues();
  await harness.advanceAndSweep(20);
  async function deleteAndRepairManifest() {
    await harness.s3.deleteObject(getManifestLocation(order));
    expect((await harness.verifyFiles())[0]).toBe('ok ok missing');
    await harness.requestRepair(order, 'manifest');
    await harness.drainQueues();
    expect((await harness.verifyFiles())[0]).toBe('ok ok ok');
  }
  await deleteAndRepairManifest();
  expect(await listEvents()).toEqual([]);

  removeFault();
  await harness.advanceAndSweep(HOUR);
  await harness.advanceAndSweep(HOUR);
  await deleteAndRepairManifest();
  expect(await listEvents()).toMatchObject([{ data: { orderId: order.id } }]);
  expect((await harness.scanRows()).filter(({ sk }) => sk.startsWith('SEAL#'))).toEqual([]);
});
