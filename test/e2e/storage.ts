import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { declareFile, fetchBytes, hashCrc32, putUpload } from '../support/bytes.ts';
import { POLL_OPTIONS, type Target } from './target.ts';

export function defineStorageTests(target: Target) {
  const waitUntilPurged = (orderId: string) =>
    expect.poll(() => target.listOrderKeys(orderId), POLL_OPTIONS).toEqual([]);

  test('every file is byte-identical in both stores, and the replica has a manifest', async () => {
    const customer = await target.createCustomer();
    const contents = { 'empty.bin': Buffer.alloc(0), 'photos/day 1/a.jpg': randomBytes(300_000) };
    const { id, files } = await target.createUploadedOrder(customer, contents);
    await customer.call('confirmOrder', id);
    await target.waitUntilReplicated(id);
    for (const { id: fileId, name } of files) {
      expect((await target.readObject('bucket', id, fileId)).equals(contents[name])).toBe(true);
      expect((await target.readObject('replicaBucket', id, fileId)).equals(contents[name])).toBe(true);
    }
    await expect.poll(() => target.listOrderKeys(id), POLL_OPTIONS).toContain(`manifests/${id}/inputs.json`);
  });

  test('a file that the primary lost is served from the replica, and restored', async () => {
    const customer = await target.createCustomer();
    const { id, files } = await target.createUploadedOrder(customer, { 'a.txt': 'kept twice' });
    const fileId = files[0].id;
    await customer.call('confirmOrder', id);
    await target.waitUntilReplicated(id);
    await target.s3.deleteObject({ Bucket: target.aws.bucket, Key: `orders/${id}/${fileId}` });
    const [download] = (await customer.call('listDownloads', id)).items;
    expect([download.source, String(await fetchBytes(download.url))]).toEqual(['replica', 'kept twice']);

    const repair = await target.admin.call('repairReplication', {
      files: [{ orderId: id, fileId, target: 'primary' }],
    });
    expect(repair.files).toMatchObject([{ queued: true }]);
    await expect
      .poll(() => customer.call('getDownload', id, fileId), POLL_OPTIONS)
      .toMatchObject({ source: 'primary' });
    expect(String(await target.readObject('bucket', id, fileId))).toBe('kept twice');
  });

  test('a deleted order is purged from both stores, and again if its upload URL is reused', async () => {
    const [customer, worker] = [await target.createCustomer(), await target.createWorker()];
    const { id, files } = await target.createUploadedOrder(customer, { 'a.txt': 'secret' });
    await customer.call('confirmOrder', id);
    await expect.poll(() => target.listOrderKeys(id), POLL_OPTIONS).toHaveLength(3);
    expect((await customer.try('deleteOrder', id)).status).toBe(409);
    await worker.call('completeOrder', id);
    await customer.call('deleteOrder', id);
    expect((await customer.try('getOrder', id)).status).toBe(404);
    await waitUntilPurged(id);
    expect((await putUpload(files[0].upload, 'secret')).status).toBe(200);
    await waitUntilPurged(id);
    expect((await customer.call('listLedger', customer.id)).items[0]).toMatchObject({ type: 'charge', orderId: id });
  });

  test('cancelling purges files and open multipart uploads, and is idempotent', async () => {
    const customer = await target.createCustomer();
    const { id, files } = await customer.call('createOrder', {
      files: [declareFile('a', 'a'), declareFile('b', 'b', { multipart: true })],
    });
    await putUpload(files[0].upload, 'a');
    await customer.call('signUploads', id, { files: [{ id: files[1].id, parts: [1], crc32s: [hashCrc32('b')] }] });
    const listOpenUploads = async () =>
      (await target.s3.listMultipartUploads({ Bucket: target.aws.bucket, Prefix: `orders/${id}/${files[1].id}` }))
        .Uploads ?? [];
    expect(await listOpenUploads()).toHaveLength(1);
    const cancelled = await customer.call('cancelOrder', id);
    expect(await customer.call('cancelOrder', id)).toEqual(cancelled);
    expect(await customer.try('confirmOrder', id)).toMatchObject({ status: 409, body: { code: 'order_closed' } });
    await waitUntilPurged(id);
    await expect.poll(listOpenUploads, POLL_OPTIONS).toEqual([]);
  });

  test('a replaced file is purged from both stores, and the other files remain', async () => {
    const customer = await target.createCustomer();
    const { id, files } = await target.createUploadedOrder(customer, { 'keep.txt': 'keep', 'wrong.txt': 'wrong' });
    await target.waitUntilReplicated(id);
    const { added } = await customer.call('editFiles', id, {
      remove: [files[1].id],
      add: [declareFile('right.txt', 'right')],
    });
    expect(await customer.call('confirmOrder', id)).toEqual({ status: 'WAITING', missing: [added[0].id] });
    await expect
      .poll(() => target.listOrderKeys(id), POLL_OPTIONS)
      .toEqual(Array(2).fill(`orders/${id}/${files[0].id}`));
  });
}
