import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { GiB, MiB } from '../../contract/limits.ts';
import { createIncrementalHash } from '../../lambda/aws/incremental-hash.ts';
import { hashCrc32, hashSha256 } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import { COPY_MODES, filterCalls, getFileKey, isReplicaCall, useReplicationHarness } from './fixture.ts';

const LARGE_BYTES = randomBytes(33 * MiB);
const MULTIPART_BYTES = LARGE_BYTES.subarray(0, 16 * MiB + 1);
const CHECKSUM_DECLARATIONS = {
  crc32: (bytes) => ({ crc32: hashCrc32(bytes) }),
  sha256: (bytes) => ({ sha256: hashSha256(bytes) }),
  nothing: () => ({}),
};
const REPLICATED = { status: 'REPLICATED', attempts: 1 };
const VERIFICATION_FAILED = { status: 'RETRYING', attempts: 1, lastError: { type: 'VerificationFailed' } };

async function expectReplicaBytes(harness, order, bytes, index = 0) {
  const download = await harness.downloadFile(order, { prefer: 'replica' }, index);
  expect([download.source, download.bytes.equals(bytes)]).toEqual(['replica', true]);
}

function corruptReads(harness) {
  return harness.intercept(async (call, send) => {
    const response = await send();
    if (call.operation !== 'GetObject') return response;
    const bytes = await buffer(response.output.Body);
    bytes[0] ^= 1;
    return { output: { ...response.output, Body: Readable.from([bytes]) } };
  });
}

/** Lets one part complete in each invocation, then advances the clock to the deadline and aborts the others. */
function limitToOnePartPerInvocation(harness) {
  let firstPart: Promise<unknown> | undefined;
  harness.intercept(async (call, send) => {
    if (call.operation === 'ChangeMessageVisibility') firstPart = undefined;
    if (!call.operation.startsWith('UploadPart')) return send();
    const row = (await harness.scanRows()).find(({ progress }) => progress);
    if (call.input.PartNumber === row.progress.parts + 1 && !firstPart) {
      firstPart = send().finally(() => harness.clock.advance(290_000));
      return firstPart;
    }
    await expect.poll(() => firstPart !== undefined, { timeout: 20_000, interval: 5 }).toBe(true);
    await firstPart;
    throw createAwsError('AbortError');
  });
}

describe.each(COPY_MODES)('$mode', ({ relay }) => {
  test('files with sizes at part boundaries are copied intact', async () => {
    const harness = await useReplicationHarness({ relay });
    const sizes = [0, 1, 8 * MiB, 8 * MiB + 1, 16 * MiB, 16 * MiB + 1];
    const order = await harness.uploadOrder(
      Object.fromEntries(sizes.map((size) => [`${size}.bin`, LARGE_BYTES.subarray(0, size)])),
    );
    const calls = await harness.recordCalls(harness.drainQueues);
    expect(await harness.listReplicationStates(order)).toMatchObject(sizes.map(() => REPLICATED));
    expect(filterCalls(calls, 'GetObject').length > 0).toBe(relay);
    for (const [index, size] of sizes.entries())
      await expectReplicaBytes(harness, order, LARGE_BYTES.subarray(0, size), index);
  });

  test('an object that was replaced in the primary is not copied', async () => {
    const harness = await useReplicationHarness({ relay });
    const order = await harness.uploadOrder();
    await harness.s3.putObject({ Bucket: 'primary', Key: getFileKey(order), Body: 'other' });
    await harness.drainQueues();
    expect(await harness.getReplicationState(order)).toMatchObject({
      status: 'RETRYING',
      lastError: { type: 'PreconditionFailed' },
    });
    expect(await harness.listKeys('replica')).toEqual([]);
  });
});

describe.each(Object.keys(CHECKSUM_DECLARATIONS))(
  'a corrupted copy of a file that declared %s is not REPLICATED',
  (declared) => {
    test('server-side copy', async () => {
      const harness = await useReplicationHarness();
      const order = await harness.uploadFile('solid', CHECKSUM_DECLARATIONS[declared]('solid'));
      await harness.s3.putObject({ Bucket: 'primary', Key: 'wrong', Body: 'SOLID' });
      harness.intercept((call, send) => {
        if (call.operation === 'CopyObject')
          Object.assign(call.input, { CopySource: 'primary/wrong', CopySourceIfMatch: undefined });
        return send();
      });
      await harness.drainQueues();
      expect(await harness.getReplicationState(order)).toMatchObject(VERIFICATION_FAILED);
      expect((await harness.downloadFile(order, { prefer: 'replica' })).source).toBe('primary');
    });

    test.each([
      ['a single request', LARGE_BYTES.subarray(0, 100)],
      ['multiple parts', MULTIPART_BYTES],
    ])('copy through Lambda in %s', async (_, bytes) => {
      const harness = await useReplicationHarness({ relay: true });
      const order = await harness.uploadFile(bytes, CHECKSUM_DECLARATIONS[declared](bytes));
      const removeFault = corruptReads(harness);
      await harness.drainQueues();
      expect(await harness.getReplicationState(order)).toMatchObject(VERIFICATION_FAILED);
      expect(await harness.listKeys('replica')).toEqual([]);
      expect((await harness.s3.listMultipartUploads({ Bucket: 'replica' })).Uploads ?? []).toEqual([]);
      removeFault();
      await harness.advanceAndSweep(12);
      await expectReplicaBytes(harness, order, bytes);
    });
  },
);

test('the incremental CRC-64/NVME matches the check value and can be resumed', async () => {
  const state = await (await createIncrementalHash({ crc64nvme: '?' })).add(Promise.resolve(Buffer.from('1234')));
  const resumed = await createIncrementalHash({ crc64nvme: '?' }, state);
  await resumed.add(Promise.resolve(Buffer.from('56789')));
  // The check value of CRC-64/NVME.
  expect(resumed.finish()).toEqual({ crc64nvme: 'ae8b14860a799888' });
});

describe('a multipart copy through Lambda', () => {
  test('continues across invocations with one message and one attempt', async () => {
    const harness = await useReplicationHarness({ relay: true });
    const order = await harness.uploadFile(LARGE_BYTES, CHECKSUM_DECLARATIONS.sha256(LARGE_BYTES));
    await harness.ingest();
    limitToOnePartPerInvocation(harness);
    const calls = await harness.recordCalls(harness.drainQueues);
    expect(filterCalls(calls, 'ChangeMessageVisibility').map(({ input }) => input.VisibilityTimeout)).toEqual([
      0, 0, 0, 0, 0,
    ]);
    expect(filterCalls(calls, 'SendMessageBatch')).toEqual([]);
    expect(filterCalls(calls, 'CreateMultipartUpload')).toHaveLength(1);
    expect(await harness.getReplicationState(order)).toMatchObject(REPLICATED);
    await expectReplicaBytes(harness, order, LARGE_BYTES);
  });

  test('that fails verification after several invocations counts one failed attempt instead of looping', async () => {
    const harness = await useReplicationHarness({ relay: true });
    const order = await harness.uploadFile(MULTIPART_BYTES, CHECKSUM_DECLARATIONS.crc32(MULTIPART_BYTES));
    await harness.ingest();
    corruptReads(harness);
    limitToOnePartPerInvocation(harness);
    for (let invocation = 0; invocation < 4; invocation++) await harness.deliverBatch('replication');
    expect(await harness.getReplicationState(order)).toMatchObject(VERIFICATION_FAILED);
  });

  test('counts no attempt for an error after progress, or for an expired upload', async () => {
    const harness = await useReplicationHarness({ relay: true });
    const order = await harness.uploadFile(MULTIPART_BYTES);
    await harness.ingest();
    const removeFault = harness.injectError(
      ({ input }) => input.PartNumber === 3,
      createAwsError('InternalError', 500),
    );
    await harness.deliverBatch('replication');
    expect(await harness.getReplicationState(order)).toMatchObject({ status: 'PENDING', attempts: 0 });
    removeFault();
    const [{ Key, UploadId }] = (await harness.s3.listMultipartUploads({ Bucket: 'replica' })).Uploads;
    await harness.s3.abortMultipartUpload({ Bucket: 'replica', Key, UploadId });
    await harness.drainQueues();
    expect(await harness.getReplicationState(order)).toMatchObject(REPLICATED);
    await expectReplicaBytes(harness, order, MULTIPART_BYTES);
  });
});

describe('a large copy between buckets', () => {
  /** Replicates an object of `size` bytes against stubbed S3 responses, so that no bytes are stored. */
  async function replicateStubbedObject(size: number, declared: object) {
    const harness = await useReplicationHarness();
    const order = await harness.customer.call('createOrder', { files: [{ name: 'huge.bin', size, ...declared }] });
    const object = { key: getFileKey(order), size, eTag: 'pinned' };
    const checksumFields = Object.entries({ ChecksumCRC32: declared.crc32, ChecksumSHA256: declared.sha256 })
      .filter(([, hex]) => hex)
      .map(([field, hex]) => [field, Buffer.from(hex, 'hex').toString('base64')]);
    const output = { ContentLength: size, ETag: '"pinned"', ...Object.fromEntries(checksumFields) };
    harness.interceptOnce(
      ({ operation }) => operation === 'HeadObject',
      async () => ({ output }),
    );
    await harness.invoke('ingest', { Records: [{ eventName: 'ObjectCreated:Put', s3: { object } }] });
    const parts = new Map();
    let storedChecksums = {};
    const stubs = {
      CreateMultipartUpload: () => ({ UploadId: 'upload' }),
      UploadPartCopy({ PartNumber, CopySourceRange, CopySourceIfMatch }) {
        const [start, end] = CopySourceRange.match(/\d+/g).map(Number);
        expect(CopySourceIfMatch).toBe('"pinned"');
        parts.set(PartNumber, { PartNumber, start, Size: end - start + 1 });
        harness.clock.advance(10_000);
        return { CopyPartResult: { ETag: '"part"' } };
      },
      ListParts: () => ({ IsTruncated: false, Parts: [...parts.values()].sort((a, b) => a.PartNumber - b.PartNumber) }),
      CompleteMultipartUpload(input) {
        expect(input).toMatchObject({ ChecksumType: 'FULL_OBJECT', MpuObjectSize: size });
        storedChecksums = { ChecksumCRC32: input.ChecksumCRC32 };
        return { ETag: '"copy"' };
      },
      CopyObject({ ChecksumAlgorithm }) {
        storedChecksums = { [`Checksum${ChecksumAlgorithm}`]: Buffer.from(declared.sha256, 'hex').toString('base64') };
        return { CopyObjectResult: { ETag: '"copy"' } };
      },
      HeadObject: () => ({ ContentLength: size, ETag: '"copy"', ...storedChecksums }),
    };
    const calls = [];
    harness.intercept(async (call, send) =>
      calls.push(call) && isReplicaCall(call) ? { output: stubs[call.operation](call.input) } : send(),
    );
    await harness.drainQueues();
    expect(await harness.getReplicationState(order)).toMatchObject(REPLICATED);
    return { calls, parts: stubs.ListParts().Parts };
  }

  test('above 1 GiB uses multipart copy, and S3 validates the checksum', async () => {
    const harness = await useReplicationHarness();
    const size = 32 * LARGE_BYTES.length;
    const order = await harness.customer.call('createOrder', { files: [{ name: 'big.bin', size, multipart: true }] });
    // The emulator implements UploadPartCopy with hard links, so this does not write 1 GiB to disk.
    const object = { Bucket: 'primary', Key: getFileKey(order) };
    await harness.s3.putObject({ ...object, Key: 'seed', Body: LARGE_BYTES });
    const { UploadId } = await harness.s3.createMultipartUpload(object);
    const Parts = [];
    for (let PartNumber = 1; PartNumber <= 32; PartNumber++) {
      const part = await harness.s3.uploadPartCopy({ ...object, UploadId, PartNumber, CopySource: 'primary/seed' });
      Parts.push({ PartNumber, ETag: part.CopyPartResult.ETag });
    }
    await harness.s3.completeMultipartUpload({ ...object, UploadId, MultipartUpload: { Parts } });
    await harness.customer.call('confirmOrder', order.id);
    const calls = await harness.recordCalls(harness.drainQueues);
    expect(await harness.getReplicationState(order)).toMatchObject(REPLICATED);
    expect(filterCalls(calls, 'UploadPartCopy')).toHaveLength(17);
    const { ChecksumCRC32 } = await harness.s3.headObject({ ...object, ChecksumMode: 'ENABLED' });
    expect(filterCalls(calls, 'CompleteMultipartUpload')).toMatchObject([{ input: { ChecksumCRC32 } }]);
    expect(filterCalls(calls, 'GetObject').filter(({ input }) => input.Key === object.Key)).toEqual([]);
  });

  test('above 5 GiB continues across invocations and copies each part once', async () => {
    const size = 6 * GiB;
    const { calls, parts } = await replicateStubbedObject(size, { crc32: '0badf00d', multipart: true });
    expect(parts.reduce((end, { start, Size }) => (start === end ? end + Size : Number.NaN), 0)).toBe(size);
    expect(filterCalls(calls, 'UploadPartCopy')).toHaveLength(parts.length);
    expect(filterCalls(calls, 'ChangeMessageVisibility').length).toBeGreaterThan(1);
    expect([...filterCalls(calls, 'GetObject'), ...filterCalls(calls, 'CopyObject')]).toEqual([]);
  });

  test('with a SHA-256 uses one CopyObject, because a multipart copy cannot validate it', async () => {
    const { calls } = await replicateStubbedObject(2 * GiB, { sha256: hashSha256('') });
    expect(filterCalls(calls, 'CopyObject')).toHaveLength(1);
  });
});
