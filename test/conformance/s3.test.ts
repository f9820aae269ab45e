import { hash, randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { GetObjectCommand, paginateListObjectsV2, type S3 } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import type { S3EventRecord } from 'aws-lambda';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { listenForObjects } from '../../localstack/embedded/emulators/index.ts';
import { backend, credentials, region, type Servers, startServers } from '../support/servers.ts';
import { createS3Client, generateName, getResultName, selectExpected } from './clients.ts';
import { download, getOutcome, hashBase64, hashCrc32Base64, MIB, presignPut } from './s3-helpers.ts';

let servers: Servers;
let s3: S3;
let Bucket: string;
const Key = 'orders/1/scan é+%?#&<.stl';
const Body = 'hello world';
const checksumErrorName = backend === 'embedded' ? 'BadDigest' : 'XAmzContentChecksumMismatch';

beforeAll(async () => {
  servers = await startServers(backend);
  // MinIO drops a kept-alive connection after a 412 without notice, which fails the next request's first attempt.
  s3 = createS3Client(servers.s3, { maxAttempts: backend === 'embedded' ? 1 : 2 });
});
afterAll(() => servers.close());
beforeEach(async () => {
  Bucket = generateName();
  await s3.createBucket({ Bucket });
});

const sendPut = (url: string, body: string | Buffer, headers = {}) =>
  getOutcome(fetch(url, { method: 'PUT', body, headers }));
const expectError = (call: Promise<unknown>, name: string) => expect(call).rejects.toMatchObject({ name });
const listKeys = async () => (await s3.listObjectsV2({ Bucket })).Contents?.map((object) => object.Key) ?? [];
const headObject = (key = Key) => s3.headObject({ Bucket, Key: key, ChecksumMode: 'ENABLED' });
const getCopySource = () => `${Bucket}/${Key.split('/').map(encodeURIComponent).join('/')}`;

describe('objects', () => {
  test('keep their bytes, type, metadata and checksum', async () => {
    const attributes = {
      ContentType: 'model/stl',
      Metadata: { token: 'abc' },
      ChecksumSHA256: hashBase64('sha256', Body),
    };
    const { ETag } = await s3.putObject({ Bucket, Key, Body, ...attributes });
    expect(await headObject()).toMatchObject({ ...attributes, ETag, ContentLength: 11 });
    expect((await s3.headObject({ Bucket, Key })).ChecksumSHA256).toBeUndefined();
    expect(String(await download(s3, Bucket, Key))).toBe(Body);
  });

  test('may be empty', async () => {
    await s3.putObject({ Bucket, Key, Body: '' });
    expect(await download(s3, Bucket, Key)).toHaveLength(0);
  });

  test('are reported missing, as are buckets', async () => {
    await s3.headBucket({ Bucket });
    await expectError(s3.createBucket({ Bucket }), 'BucketAlreadyOwnedByYou');
    await expectError(s3.headBucket({ Bucket: 'absent' }), 'NotFound');
    await expectError(s3.putObject({ Bucket: 'absent', Key, Body }), 'NoSuchBucket');
    await expectError(s3.getObject({ Bucket, Key }), 'NoSuchKey');
    await expectError(headObject(), 'NotFound');
  });

  test('are read by range and by ETag', async () => {
    const { ETag } = await s3.putObject({ Bucket, Key, Body });
    const ranges = ['bytes=1-3', 'bytes=6-', 'bytes=-2', 'bytes=9-99'].map((range) => download(s3, Bucket, Key, range));
    expect((await Promise.all(ranges)).map(String)).toEqual(['ell', 'world', 'ld', 'ld']);
    expect((await s3.getObject({ Bucket, Key, Range: 'bytes=1-3', IfMatch: ETag })).ContentRange).toBe('bytes 1-3/11');
    await expectError(s3.getObject({ Bucket, Key, Range: 'bytes=11-' }), 'InvalidRange');
    await expectError(s3.getObject({ Bucket, Key, IfMatch: '"other"' }), 'PreconditionFailed');
  });

  test('are read conditionally, and an ETag condition overrides its date condition', async () => {
    const { ETag } = await s3.putObject({ Bucket, Key, Body });
    const { LastModified } = await headObject();
    const earlier = new Date(Number(LastModified) - 2000);
    const getStatus = (conditions: object) =>
      s3
        .headObject({ Bucket, Key, ...conditions })
        .catch((error) => error)
        .then(({ $metadata }) => $metadata.httpStatusCode);
    const cases: [object, number][] = [
      [{ IfNoneMatch: ETag }, 304],
      [{ IfNoneMatch: '"other"' }, 200],
      [{ IfModifiedSince: LastModified }, 304],
      [{ IfModifiedSince: earlier }, 200],
      [{ IfUnmodifiedSince: LastModified }, 200],
      [{ IfUnmodifiedSince: earlier }, 412],
      [{ IfMatch: ETag, IfUnmodifiedSince: earlier }, 200],
      [{ IfNoneMatch: ETag, IfModifiedSince: earlier }, 304],
    ];
    for (const [conditions, status] of cases)
      expect(await getStatus(conditions), JSON.stringify(conditions)).toBe(status);
    const copy = { Bucket, Key: 'copy', CopySource: getCopySource() };
    await expectError(s3.copyObject({ ...copy, CopySourceIfNoneMatch: ETag }), 'PreconditionFailed');
    await expectError(s3.copyObject({ ...copy, CopySourceIfUnmodifiedSince: earlier }), 'PreconditionFailed');
  });

  test.each(['CRC32', 'CRC32C', 'CRC64NVME', 'SHA1', 'SHA256'] as const)(
    'are streamed with a trailing %s',
    async (ChecksumAlgorithm) => {
      const stream = Readable.from([Buffer.from(Body)]);
      const { ETag } = await s3.putObject({ Bucket, Key, Body: stream, ContentLength: 11, ChecksumAlgorithm });
      expect(ETag).toBe(`"${hash('md5', Body)}"`);
      // The SDK verifies the checksum that it asks for.
      const response = await s3.getObject({ Bucket, Key, ChecksumMode: 'ENABLED' });
      expect(await response.Body?.transformToString()).toBe(Body);
      expect([response[`Checksum${ChecksumAlgorithm}`], response.ContentEncoding]).toEqual([
        expect.any(String),
        undefined,
      ]);
    },
  );

  test.each([
    { ChecksumSHA256: hashBase64('sha256', 'other') },
    { ChecksumCRC32: hashCrc32Base64('other') },
    { ContentMD5: hashBase64('md5', 'other') },
  ])('are not stored under a wrong %o', async (checksum) => {
    await expectError(
      s3.putObject({ Bucket, Key, Body, ...checksum }),
      'ContentMD5' in checksum ? 'BadDigest' : checksumErrorName,
    );
    expect(await listKeys()).toEqual([]);
  });

  test('are listed by page, prefix and delimiter', async () => {
    for (const key of ['a/1', 'a/b/1', 'a/b/2', 'a/c/1', 'a/d', 'b']) await s3.putObject({ Bucket, Key: key, Body });
    const listPages = async (input: object) => {
      const pages = [];
      for await (const page of paginateListObjectsV2({ client: s3, pageSize: 2 }, { Bucket, ...input })) {
        const prefixes = page.CommonPrefixes?.map(({ Prefix }) => Prefix) ?? [];
        pages.push([...(page.Contents?.map((object) => object.Key) ?? []), ...prefixes].join(' '));
      }
      return pages;
    };
    expect(await listPages({ Prefix: 'a/' })).toEqual(['a/1 a/b/1', 'a/b/2 a/c/1', 'a/d']);
    expect(await listPages({ Prefix: 'a/', Delimiter: '/' })).toEqual(['a/1 a/b/', 'a/d a/c/']);
    expect(await listPages({ StartAfter: 'a/d' })).toEqual(['b']);
    expect(await s3.listObjects({ Bucket, Prefix: 'a/', Delimiter: '/', Marker: 'a/1', MaxKeys: 2 })).toMatchObject({
      CommonPrefixes: [{ Prefix: 'a/b/' }, { Prefix: 'a/c/' }],
      IsTruncated: true,
      NextMarker: expect.stringMatching(/^a\/c\//),
    });
  });

  test('are listed with URL-encoded keys, and keep their bucket from being deleted', async () => {
    await s3.putObject({ Bucket, Key, Body });
    const { Contents = [], EncodingType } = await s3.listObjectsV2({ Bucket, EncodingType: 'url' });
    expect([EncodingType, new URLSearchParams(`key=${Contents[0].Key}`).get('key')]).toEqual(['url', Key]);
    const listBucketNames = async () => (await s3.listBuckets({})).Buckets?.map(({ Name }) => Name);
    await expectError(s3.deleteBucket({ Bucket }), 'BucketNotEmpty');
    expect(await listBucketNames()).toContain(Bucket);
    await s3.deleteObject({ Bucket, Key });
    await s3.deleteBucket({ Bucket });
    expect(await listBucketNames()).not.toContain(Bucket);
  });

  test('are deleted singly, in bulk and by their null version', async () => {
    for (const key of ['007', Key, 'z']) await s3.putObject({ Bucket, Key: key, Body });
    await s3.deleteObject({ Bucket, Key: 'z', VersionId: 'null' });
    await s3.deleteObject({ Bucket, Key: 'absent' });
    const { Versions = [] } = await s3.listObjectVersions({ Bucket });
    const Objects = Versions.map(({ Key, VersionId }) => ({ Key, VersionId }));
    expect(Objects).toEqual(['007', Key].map((Key) => ({ Key, VersionId: 'null' })));
    expect((await s3.deleteObjects({ Bucket, Delete: { Objects } })).Deleted).toHaveLength(2);
    expect(await listKeys()).toEqual([]);
  });
});

describe('signatures', () => {
  test('need a known key and its secret', async () => {
    const createClientWith = (overrides: object) =>
      createS3Client(servers.s3, { credentials: { ...credentials, ...overrides } });
    await expectError(
      createClientWith({ secretAccessKey: 'wrong' }).listObjectsV2({ Bucket }),
      'SignatureDoesNotMatch',
    );
    await expectError(createClientWith({ accessKeyId: 'wrong' }).listObjectsV2({ Bucket }), 'InvalidAccessKeyId');
    expect(await sendPut(`${servers.s3}/${Bucket}/unsigned`, Body)).toBe('403 AccessDenied');
  });

  test('bind a URL to its key, length and headers', async () => {
    const headers = { 'if-none-match': '*', 'x-amz-checksum-crc32': hashCrc32Base64(Body) };
    const signed = {
      ContentLength: 11,
      IfNoneMatch: '*',
      ChecksumCRC32: hashCrc32Base64(Body),
      Metadata: { token: 'abc' },
    };
    const url = await presignPut(s3, { Bucket, Key, ...signed });
    expect(await sendPut(url, 'short', headers)).toBe('403 SignatureDoesNotMatch');
    expect(await sendPut(url.replace('/1/', '/2/'), Body, headers)).toBe('403 SignatureDoesNotMatch');
    expect(await sendPut(url, Body, { 'x-amz-checksum-crc32': hashCrc32Base64(Body) })).toMatch(/^40[03] /);
    expect(await sendPut(url, 'HELLO WORLD', headers)).toMatch(/^400 /);
    expect(await listKeys()).toEqual([]);
    expect(await sendPut(url, Body, headers)).toBe('200');
    expect(await headObject()).toMatchObject({ ChecksumCRC32: hashCrc32Base64(Body), Metadata: { token: 'abc' } });
  });

  test('must cover metadata headers', async () => {
    expect(await sendPut(await presignPut(s3, { Bucket, Key }), Body, { 'x-amz-meta-extra': '1' })).toMatch(
      /AccessDenied/,
    );
  });

  test('must cover checksum headers (MinIO accepts them unsigned)', async () => {
    const url = await presignPut(s3, { Bucket, Key });
    expect(await sendPut(url, Body, { 'x-amz-checksum-crc32': hashCrc32Base64(Body) })).toBe(
      selectExpected({ aws: '403 AccessDenied', independent: '200' }),
    );
  });

  test('expire', async () => {
    const url = await presignPut(s3, { Bucket, Key }, { expiresIn: 60, signingDate: new Date(Date.now() - 120_000) });
    expect(await sendPut(url, Body)).toBe('403 AccessDenied');
  });

  test('allow Content-Disposition and Content-Type overrides', async () => {
    await s3.putObject({ Bucket, Key, Body });
    const disposition = `attachment; filename="a b.stl"; filename*=UTF-8''%C3%A9.stl`;
    const responseOverrides = { ResponseContentDisposition: disposition, ResponseContentType: 'model/stl' };
    const response = await fetch(await getSignedUrl(s3, new GetObjectCommand({ Bucket, Key, ...responseOverrides })));
    expect(response.headers.get('content-disposition')).toBe(disposition);
    expect(response.headers.get('content-type')).toBe('model/stl');
    expect(await response.text()).toBe(Body);
  });
});

test('of racing If-None-Match writes exactly one is stored', async () => {
  const url = await presignPut(s3, { Bucket, Key, IfNoneMatch: '*' });
  const bodies = Array.from({ length: 10 }, () => randomBytes(16 * 1024));
  const outcomes = await Promise.all(bodies.map((body) => sendPut(url, body, { 'if-none-match': '*' })));
  expect(outcomes.toSorted()).toEqual(['200', ...Array(9).fill('412 PreconditionFailed')]);
  expect(hashCrc32Base64(await download(s3, Bucket, Key))).toBe(hashCrc32Base64(bodies[outcomes.indexOf('200')]));
});

describe('copies', () => {
  test('outlive their source and keep or replace its metadata', async () => {
    const { ETag } = await s3.putObject({
      Bucket,
      Key,
      Body,
      Metadata: { from: 'source' },
      ChecksumCRC32: hashCrc32Base64(Body),
    });
    const copy = { Bucket, CopySource: getCopySource(), CopySourceIfMatch: ETag, Metadata: { from: 'request' } };
    await s3.copyObject({ ...copy, Key: 'kept' });
    await s3.copyObject({ ...copy, Key: 'replaced', MetadataDirective: 'REPLACE', TaggingDirective: 'REPLACE' });
    await expectError(s3.copyObject({ ...copy, Key: 'no', CopySourceIfMatch: '"other"' }), 'PreconditionFailed');
    await s3.deleteObject({ Bucket, Key });
    await expectError(s3.copyObject({ ...copy, Key: 'no' }), 'NoSuchKey');
    expect(await headObject('kept')).toMatchObject({
      Metadata: { from: 'source' },
      ChecksumCRC32: hashCrc32Base64(Body),
    });
    expect((await headObject('replaced')).Metadata).toEqual({ from: 'request' });
    expect(String(await download(s3, Bucket, 'kept'))).toBe(Body);
  });

  test('keep their checksum when the metadata is replaced (MinIO drops it)', async () => {
    await s3.putObject({ Bucket, Key, Body, ChecksumCRC32: hashCrc32Base64(Body) });
    await s3.copyObject({ Bucket, Key: 'copy', CopySource: getCopySource(), MetadataDirective: 'REPLACE' });
    expect((await headObject('copy')).ChecksumCRC32).toBe(
      selectExpected({ aws: hashCrc32Base64(Body), independent: undefined }),
    );
  });

  test('honour If-None-Match (MinIO ignores it)', async () => {
    for (const key of [Key, 'existing']) await s3.putObject({ Bucket, Key: key, Body });
    const copy = s3.copyObject({ Bucket, Key: 'existing', CopySource: getCopySource(), IfNoneMatch: '*' });
    expect(await getResultName(copy)).toBe(selectExpected({ aws: 'PreconditionFailed', independent: 'OK' }));
  });

  test('get the requested ChecksumAlgorithm (MinIO stores no checksum)', async () => {
    await s3.putObject({ Bucket, Key, Body });
    await s3.copyObject({ Bucket, Key: 'crc', CopySource: getCopySource(), ChecksumAlgorithm: 'CRC32' });
    await s3.copyObject({ Bucket, Key: 'sha', CopySource: getCopySource(), ChecksumAlgorithm: 'SHA256' });
    expect([(await headObject('crc')).ChecksumCRC32, (await headObject('sha')).ChecksumSHA256]).toEqual(
      selectExpected({ aws: [hashCrc32Base64(Body), hashBase64('sha256', Body)], independent: [undefined, undefined] }),
    );
  });
});

describe('multipart uploads', () => {
  const bytes = randomBytes(5 * MIB + 1234);
  const partBodies = [bytes.subarray(0, 5 * MIB), bytes.subarray(5 * MIB)];
  const fullObjectChecksum = {
    ChecksumType: 'FULL_OBJECT',
    ChecksumCRC32: hashCrc32Base64(bytes),
    MpuObjectSize: bytes.length,
  } as const;

  const expectMissingChecksumError = (call: Promise<unknown>) =>
    expect(call).rejects.toMatchObject({
      name: 'InvalidArgument',
      message: expect.stringContaining('checksum missing, want "CRC32"'),
    });

  async function startUpload(parts: Buffer[], key = Key) {
    const checksum = { ChecksumAlgorithm: 'CRC32', ChecksumType: 'FULL_OBJECT' } as const;
    const { UploadId } = await s3.createMultipartUpload({ Bucket, Key: key, Metadata: { token: 'abc' }, ...checksum });
    const upload = { Bucket, Key: key, UploadId };
    const Parts = [];
    for (const [index, part] of parts.entries()) {
      const attributes = { PartNumber: index + 1, ChecksumCRC32: hashCrc32Base64(part) };
      const { ETag } = await s3.uploadPart({ ...upload, ...attributes, Body: part });
      Parts.push({ ...attributes, ETag });
    }
    return { upload, Parts };
  }

  test('combine parts with a full-object CRC32', async () => {
    const { upload, Parts } = await startUpload(partBodies);
    await s3.completeMultipartUpload({
      ...upload,
      ...fullObjectChecksum,
      IfNoneMatch: '*',
      MultipartUpload: { Parts },
    });
    expect(await headObject()).toMatchObject({ ChecksumCRC32: hashCrc32Base64(bytes), Metadata: { token: 'abc' } });
    expect((await download(s3, Bucket, Key)).equals(bytes)).toBe(true);
    const acrossBoundary = await download(s3, Bucket, Key, `bytes=${5 * MIB - 2}-${5 * MIB + 1}`);
    expect(acrossBoundary).toEqual(bytes.subarray(5 * MIB - 2, 5 * MIB + 2));
    await expectError(s3.listParts(upload), 'NoSuchUpload');
  });

  test.each(['CRC32', 'SHA256'] as const)(
    'have a composite %s by default, and an ETag of MD5s',
    async (ChecksumAlgorithm) => {
      const field = `Checksum${ChecksumAlgorithm}` as const;
      const computeChecksum = ChecksumAlgorithm === 'CRC32' ? hashCrc32Base64 : hashBase64.bind(null, 'sha256');
      const { UploadId } = await s3.createMultipartUpload({ Bucket, Key, ChecksumAlgorithm });
      const part = { Bucket, Key, UploadId, PartNumber: 1, Body };
      await expectError(s3.uploadPart(part), selectExpected({ aws: 'InvalidRequest', independent: 'InvalidArgument' }));
      const { ETag } = await s3.uploadPart({ ...part, ChecksumAlgorithm });
      const completeUpload = (value: string) =>
        s3.completeMultipartUpload({
          Bucket,
          Key,
          UploadId,
          MultipartUpload: { Parts: [{ PartNumber: 1, ETag, [field]: value }] },
        });
      await expectError(completeUpload(computeChecksum('other')), 'InvalidPart');
      await completeUpload(computeChecksum(Body));
      expect(await headObject()).toMatchObject({
        [field]: `${computeChecksum(Buffer.from(computeChecksum(Body), 'base64'))}-1`,
        ETag: `"${hash('md5', hash('md5', Body, 'buffer'))}-1"`,
      });
    },
  );

  test('accept parts without a checksum (MinIO rejects them)', async () => {
    const { upload } = await startUpload([]);
    const uploadPart = s3.uploadPart({ ...upload, PartNumber: 1, Body: bytes });
    if (backend === 'independent') return expectMissingChecksumError(uploadPart);

    const { ETag } = await uploadPart;
    await s3.completeMultipartUpload({
      ...upload,
      ...fullObjectChecksum,
      MultipartUpload: { Parts: [{ PartNumber: 1, ETag }] },
    });
    expect((await headObject()).ChecksumCRC32).toBe(hashCrc32Base64(bytes));
  });

  test('refuse a wrong CRC32', async () => {
    const { upload, Parts } = await startUpload(partBodies);
    const invalidRequest = {
      ...upload,
      ...fullObjectChecksum,
      ChecksumCRC32: hashCrc32Base64('other'),
      MultipartUpload: { Parts },
    };
    await expectError(s3.completeMultipartUpload(invalidRequest), checksumErrorName);
  });

  test('refuse a wrong MpuObjectSize (MinIO ignores it)', async () => {
    const { upload, Parts } = await startUpload(partBodies);
    const invalidRequest = { ...upload, ...fullObjectChecksum, MpuObjectSize: 1, MultipartUpload: { Parts } };
    expect(await getResultName(s3.completeMultipartUpload(invalidRequest))).toBe(
      selectExpected({ aws: 'InvalidRequest', independent: 'OK' }),
    );
  });

  test('refuse small, unknown and unordered parts, and an existing key', async () => {
    const { upload, Parts } = await startUpload(partBodies.toReversed());
    const completeUpload = (parts: typeof Parts, overrides = {}) =>
      s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts: parts }, ...overrides });
    await expectError(completeUpload(Parts), 'EntityTooSmall');
    await expectError(completeUpload([{ PartNumber: 1, ETag: '"other"' }]), 'InvalidPart');
    await expectError(completeUpload(Parts.toReversed()), 'InvalidPartOrder');
    await s3.putObject({ Bucket, Key, Body });
    await expectError(completeUpload(Parts.slice(0, 1), { IfNoneMatch: '*' }), 'PreconditionFailed');
  });

  test('are listed, with their parts by page, until aborted', async () => {
    const { upload } = await startUpload(['a', 'bb', 'ccc'].map((text) => Buffer.from(text)));
    const first = await s3.listParts({ ...upload, MaxParts: 2 });
    const second = await s3.listParts({ ...upload, PartNumberMarker: first.NextPartNumberMarker });
    expect(first).toMatchObject({ IsTruncated: true, Parts: [{ Size: 1 }, { Size: 2 }] });
    expect(second).toMatchObject({ IsTruncated: false, Parts: [{ PartNumber: 3, Size: 3 }] });
    const listOpenUploads = async () => (await s3.listMultipartUploads({ Bucket, Prefix: Key })).Uploads ?? [];
    expect(await listOpenUploads()).toMatchObject([{ Key, UploadId: upload.UploadId }]);
    await s3.abortMultipartUpload(upload);
    expect(await listOpenUploads()).toEqual([]);
    await expectError(s3.uploadPart({ ...upload, PartNumber: 1, Body }), 'NoSuchUpload');
  });

  test('are listed by a prefix of their key (MinIO matches only the full key)', async () => {
    await startUpload([]);
    const listUploadKeys = async (Prefix: string) =>
      ((await s3.listMultipartUploads({ Bucket, Prefix })).Uploads ?? []).map((upload) => upload.Key);
    expect(await listUploadKeys(Key)).toEqual([Key]);
    expect(await listUploadKeys('orders/1/')).toEqual(selectExpected({ aws: [Key], independent: [] }));
  });

  test('accept parts copied from ranges of another object (MinIO rejects them if the upload has a checksum)', async () => {
    await s3.putObject({ Bucket, Key, Body: bytes });
    const { upload, Parts } = await startUpload([], 'copy');
    for (const [index, range] of [`0-${5 * MIB - 1}`, `${5 * MIB}-${bytes.length - 1}`].entries()) {
      const copySource = { CopySource: getCopySource(), CopySourceRange: `bytes=${range}` };
      const copyPart = s3.uploadPartCopy({ ...upload, ...copySource, PartNumber: index + 1 });
      if (backend === 'independent') return expectMissingChecksumError(copyPart);

      const { CopyPartResult } = await copyPart;
      Parts.push({ PartNumber: index + 1, ETag: CopyPartResult?.ETag, ChecksumCRC32: CopyPartResult?.ChecksumCRC32 });
    }
    await s3.completeMultipartUpload({ ...upload, ...fullObjectChecksum, MultipartUpload: { Parts } });
    await s3.deleteObject({ Bucket, Key });
    expect((await download(s3, Bucket, 'copy')).equals(bytes)).toBe(true);
  });
});

describe('events', () => {
  function listen(endpoint: string, records: S3EventRecord[]) {
    const abortController = new AbortController();
    onTestFinished(() => abortController.abort());
    const onRecords = (batch: S3EventRecord[]) => records.push(...batch);
    return listenForObjects({
      endpoint,
      region,
      credentials,
      bucket: Bucket,
      signal: abortController.signal,
      onRecords,
    });
  }

  test("have the format of AWS's events", async () => {
    const records: S3EventRecord[] = [];
    await listen(servers.s3, records);
    const { ETag = '' } = await s3.putObject({ Bucket, Key, Body: '' });
    await s3.copyObject({ Bucket, Key: 'copy', CopySource: getCopySource() });
    await expect.poll(() => records, { timeout: 20_000 }).toHaveLength(2);
    const object = { key: 'orders/1/scan+%C3%A9%2B%25%3F%23%26%3C.stl', size: 0, eTag: JSON.parse(ETag) };
    expect(records).toMatchObject([
      { eventSource: 'aws:s3', eventName: 'ObjectCreated:Put', s3: { bucket: { name: Bucket }, object } },
      { eventName: 'ObjectCreated:Copy' },
    ]);
  });

  test('are rejected by a server that does not stream them', async () => {
    await expect(listen(servers.sqs, [])).rejects.toThrow('does not stream events');
  });
});
