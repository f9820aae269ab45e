import { randomBytes } from 'node:crypto';
import { parse } from 'content-disposition';
import { expect, test } from 'vitest';
import { getPartSize } from '../../contract/limits.ts';
import { declareFile, fetchBytes, hashCrc32, hashSha256, putUpload } from '../support/bytes.ts';
import type { Target } from './target.ts';

const PART_BYTES = getPartSize(0);
const hexToBase64 = (hex: string) => Buffer.from(hex, 'hex').toString('base64');

export function defineUploadTests(target: Target) {
  test('a confirmed file cannot be overwritten', async () => {
    const customer = await target.createCustomer();
    const { id, files } = await target.createUploadedOrder(customer, { 'a.txt': 'first' });
    await customer.call('confirmOrder', id);
    expect((await putUpload(files[0].upload, 'other')).status).toBe(412);
    const { 'if-none-match': _condition, ...headers } = files[0].upload.headers;
    expect((await putUpload({ ...files[0].upload, headers }, 'other')).ok).toBe(false);
    expect((await customer.try('signUploads', id, { files: [{ id: files[0].id }] })).status).toBe(409);
    expect(String(await target.readObject('bucket', id, files[0].id))).toBe('first');
  });

  test.each([
    ['sha256', hashSha256('0123456789')],
    ['sha256', hashSha256('0123456789').toUpperCase()],
    ['sha256', hexToBase64(hashSha256('0123456789'))],
    ['crc32', hashCrc32('0123456789').toUpperCase()],
    ['crc32', hexToBase64(hashCrc32('0123456789'))],
  ])('with %s %s, mismatching bytes are rejected and a correct upload then succeeds', async (name, checksum) => {
    const customer = await target.createCustomer();
    const { id, files } = await customer.call('createOrder', { files: [{ name: 'a', size: 10, [name]: checksum }] });
    expect((await putUpload(files[0].upload, '0123456789+')).status).toBe(403);
    expect((await putUpload(files[0].upload, '9876543210')).status).toBe(400);
    expect(await customer.call('confirmOrder', id)).toMatchObject({ status: 'WAITING' });
    expect((await putUpload(files[0].upload, '0123456789')).status).toBe(200);
    await target.waitUntilReplicated(id);
  });

  test('file names with special characters are preserved', async () => {
    const names = [
      '상악 모델.stl',
      'über.stl'.normalize('NFC'),
      'über.stl'.normalize('NFD'),
      'a + b%20.stl',
      `it's "final".png`,
      `${'é'.repeat(125)}a.stl`,
      '<img src=x>.stl',
      'scan.stl',
      'scan.stl',
    ];
    const customer = await target.createCustomer();
    const { id, files } = await customer.call('createOrder', {
      files: names.map((name, index) => declareFile(name, `${index}`)),
    });
    for (const [index, file] of files.entries()) {
      await putUpload(file.upload, `${index}`);
      const response = await fetch((await customer.call('getDownload', id, file.id)).url);
      expect(parse(response.headers.get('content-disposition'))).toMatchObject({
        type: 'attachment',
        parameters: { filename: names[index] },
      });
      expect(await response.text()).toBe(`${index}`);
    }
    expect((await customer.call('getOrder', id)).files.map(({ name }) => name)).toEqual(names);
  });

  async function uploadParts(
    customer,
    orderId: string,
    fileId: string,
    bytes: Buffer,
    parts: number[],
    withCrc32s = true,
  ) {
    const slices = parts.map((number) => bytes.subarray((number - 1) * PART_BYTES, number * PART_BYTES));
    const request = { id: fileId, parts, crc32s: withCrc32s ? slices.map(hashCrc32) : undefined };
    const [presignedUpload] = (await customer.call('signUploads', orderId, { files: [request] })).files;
    const pendingUploads = parts.map((number, index) =>
      putUpload(
        { url: presignedUpload.partUrls[number], headers: presignedUpload.partHeaders?.[number] },
        slices[index],
      ),
    );
    expect((await Promise.all(pendingUploads)).filter(({ ok }) => !ok)).toEqual([]);
  }

  test.each([
    [0, []],
    [PART_BYTES, [1]],
    [PART_BYTES + 1, [1, 2]],
  ])('a multipart file of %i bytes is uploaded, confirmed and replicated', async (size, parts) => {
    const customer = await target.createCustomer();
    const bytes = randomBytes(size);
    const declared = declareFile('big.bin', bytes, { multipart: true, crc32: hashCrc32(bytes) });
    const {
      id,
      files: [file],
    } = await customer.call('createOrder', { files: [declared] });
    await (size === 0 ? putUpload(file.upload, bytes) : uploadParts(customer, id, file.id, bytes, parts));
    expect(await customer.call('completeUpload', id, file.id)).toMatchObject({ status: 'STORED' });
    expect(await customer.call('confirmOrder', id)).toMatchObject({ status: 'PROCESSING' });
    expect(await customer.call('completeUpload', id, file.id)).toMatchObject({ status: 'STORED' });
    await target.waitUntilReplicated(id);
    expect(hashSha256(await target.readObject('replicaBucket', id, file.id))).toBe(hashSha256(bytes));
  });

  test('an upload without part checksums resumes, and cannot complete with a missing part', async () => {
    const customer = await target.createCustomer();
    const bytes = randomBytes(PART_BYTES + 5);
    const {
      id,
      files: [file],
    } = await customer.call('createOrder', { files: [declareFile('big.bin', bytes, { multipart: true })] });
    await uploadParts(customer, id, file.id, bytes, [2], false);
    expect((await customer.try('completeUpload', id, file.id)).body).toMatchObject({
      code: 'upload_incomplete',
      detail: 'Parts missing: 1.',
    });
    const [presignedUpload] = (await customer.call('signUploads', id, { files: [{ id: file.id }] })).files;
    expect([presignedUpload.storedParts, Object.keys(presignedUpload.partUrls), presignedUpload.partSizeBytes]).toEqual(
      [[2], ['1'], PART_BYTES],
    );
    await putUpload({ url: presignedUpload.partUrls[1] }, bytes.subarray(0, PART_BYTES));
    await customer.call('completeUpload', id, file.id);
    await target.waitUntilReplicated(id);
    const { url } = await customer.call('getDownload', id, file.id, { prefer: 'replica' });
    expect(hashSha256(await fetchBytes(url))).toBe(hashSha256(bytes));
  });

  test('parts that fail the full-object CRC32 are discarded, and a correct upload then succeeds', async () => {
    const customer = await target.createCustomer();
    const [validBytes, invalidBytes] = [randomBytes(100), randomBytes(100)];
    const {
      id,
      files: [file],
    } = await customer.call('createOrder', { files: [declareFile('a', validBytes, { multipart: true })] });
    await uploadParts(customer, id, file.id, invalidBytes, [1]);
    expect((await customer.try('completeUpload', id, file.id, { crc32: hashCrc32(validBytes) })).body.code).toBe(
      'checksum_mismatch',
    );
    expect(await customer.call('confirmOrder', id)).toMatchObject({ status: 'WAITING' });
    await uploadParts(customer, id, file.id, validBytes, [1]);
    expect(await customer.call('completeUpload', id, file.id, { crc32: hashCrc32(validBytes) })).toMatchObject({
      crc32: hashCrc32(validBytes),
    });
  });

  test('invalid input returns a problem that names the field, and changes nothing', async () => {
    const customer = await target.createCustomer();
    const response = await customer.try('createOrder', { files: [declareFile('a', 'a'), { name: '../b', size: 1 }] });
    expect(response).toMatchObject({
      status: 400,
      headers: { 'content-type': 'application/problem+json' },
      body: { status: 400, code: 'invalid_input', field: 'files[1].name' },
    });
    expect((await customer.call('listOrders')).items).toEqual([]);
  });
}
