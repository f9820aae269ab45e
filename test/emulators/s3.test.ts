import { hash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { listenForObjects, startS3 } from '../../localstack/embedded/emulators/index.ts';
import { decodeAwsChunked } from '../../localstack/embedded/emulators/s3/aws-chunked.ts';
import { createHasher, digestBase64 } from '../../localstack/embedded/emulators/s3/checksums.ts';
import { combineCrcs } from '../../localstack/embedded/emulators/s3/combine-crcs.ts';
import { Signer } from '../../localstack/embedded/emulators/s3/signature.ts';
import { createS3Client } from '../conformance/clients.ts';
import { download, getOutcome, hashBase64, hashCrc32Base64, MIB, presignPut } from '../conformance/s3-helpers.ts';
import { credentials, region } from '../support/servers.ts';
import { closeAfterTest, POLL_OPTIONS, s3Options, startS3Fixture } from './fixtures.ts';

const object = { Bucket: 'bucket', Key: 'key' };
const { Bucket, Key } = object;

test('CORS rules apply to preflights and to responses, including errors', async () => {
  const { s3 } = await startS3Fixture();
  const url = await presignPut(s3, object);
  const origin = 'https://app.example.com';
  const preflightHeaders = {
    origin,
    'access-control-request-method': 'PUT',
    'access-control-request-headers': 'X-Amz-Meta-A',
  };
  const sendPreflight = (overrides = {}) =>
    fetch(url, { method: 'OPTIONS', headers: { ...preflightHeaders, ...overrides } });
  expect((await sendPreflight()).status).toBe(403);
  const rule = { AllowedOrigins: ['https://*.example.com'], AllowedMethods: ['PUT'], AllowedHeaders: ['x-amz-*'] };
  await s3.putBucketCors({ Bucket, CORSConfiguration: { CORSRules: [{ ...rule, ExposeHeaders: ['ETag'] }] } });
  expect((await sendPreflight()).headers.get('access-control-allow-headers')).toBe('x-amz-meta-a');
  expect((await sendPreflight({ origin: 'https://example.org' })).status).toBe(403);
  expect((await sendPreflight({ 'access-control-request-method': 'DELETE' })).status).toBe(403);
  expect((await sendPreflight({ 'access-control-request-headers': 'if-none-match' })).status).toBe(403);
  const rejection = await fetch(`${url}0`.replace('/key', '/other'), { method: 'PUT', body: 'x', headers: { origin } });
  expect(rejection.status).toBe(403);
  expect(rejection.headers.get('access-control-allow-origin')).toBe(origin);
  expect(rejection.headers.get('access-control-expose-headers')).toBe('ETag');
});

test('a large rejected PUT receives its 412, and no 100 Continue', async () => {
  const { s3 } = await startS3Fixture();
  await s3.putObject({ ...object, Body: 'first' });
  const url = await presignPut(s3, { ...object, IfNoneMatch: '*' });
  const [headers, body] = [{ 'if-none-match': '*' }, Buffer.alloc(32 * MIB)];
  expect(await getOutcome(fetch(url, { method: 'PUT', body, headers }))).toBe('412 PreconditionFailed');
  const closingRequest = request(url, { method: 'PUT', headers, agent: false }).end(body);
  const [[response]] = await Promise.all([once(closingRequest, 'response'), once(closingRequest, 'finish')]);
  expect(response.resume().statusCode).toBe(412);
  const expectContinueRequest = request(url, {
    method: 'PUT',
    headers: { ...headers, expect: '100-continue', 'content-length': 1 },
  });
  const first = await Promise.race([once(expectContinueRequest, 'continue'), once(expectContinueRequest, 'response')]);
  expectContinueRequest.destroy();
  expect(first[0]?.statusCode).toBe(412);
});

test('aborted, refused, replaced and deleted writes leave no files', async () => {
  const { s3, listBlobFiles } = await startS3Fixture();
  const abortedRequest = request(await presignPut(s3, object), { method: 'PUT', headers: { 'content-length': 100 } });
  abortedRequest.on('error', () => {}).write('part of it');
  await expect.poll(listBlobFiles, POLL_OPTIONS).toHaveLength(1);
  abortedRequest.destroy();
  await expect(s3.putObject({ ...object, Body: 'a', ChecksumCRC32: hashCrc32Base64('b') })).rejects.toThrow('checksum');
  await expect(s3.headObject(object)).rejects.toMatchObject({ name: 'NotFound' });
  await s3.putObject({ ...object, Body: 'replaced' });
  const upload = { ...object, UploadId: (await s3.createMultipartUpload(object)).UploadId };
  for (const PartNumber of [1, 2]) await s3.uploadPart({ ...upload, PartNumber, Body: 'unused' });
  const { ETag } = await s3.uploadPart({ ...upload, PartNumber: 1, Body: 'used' });
  await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts: [{ PartNumber: 1, ETag }] } });
  await expect.poll(listBlobFiles, POLL_OPTIONS).toHaveLength(1);
  await s3.deleteObject(object);
  expect(listBlobFiles()).toEqual([]);
});

test('a download in progress completes after its object is deleted', async () => {
  const { s3, listBlobFiles } = await startS3Fixture();
  const upload = { ...object, UploadId: (await s3.createMultipartUpload(object)).UploadId };
  const Parts = [];
  for (const [index, Body] of [Buffer.alloc(32 * MIB), randomBytes(10)].entries()) {
    Parts.push({ PartNumber: index + 1, ETag: (await s3.uploadPart({ ...upload, PartNumber: index + 1, Body })).ETag });
  }
  await s3.completeMultipartUpload({ ...upload, MultipartUpload: { Parts } });
  const { Body } = await s3.getObject(object);
  await s3.deleteObject(object);
  expect((await Body?.transformToByteArray())?.length).toBe(32 * MIB + 10);
  await expect.poll(listBlobFiles, POLL_OPTIONS).toEqual([]);
});

test('the injected clock sets LastModified and expires URLs', async () => {
  let now = Math.floor(Date.now() / 1000) * 1000;
  const { s3 } = await startS3Fixture({ now: () => now });
  const url = await presignPut(s3, object, { expiresIn: 900, signingDate: new Date(now) });
  now += 900_000;
  expect(await getOutcome(fetch(url, { method: 'PUT', body: 'x' }))).toBe('200');
  expect((await s3.headObject(object)).LastModified).toEqual(new Date(now));
  now += 1;
  expect(await getOutcome(fetch(url, { method: 'PUT', body: 'x' }))).toBe('403 AccessDenied');
});

test('admit can make one bucket unavailable', async () => {
  const { s3 } = await startS3Fixture({ admit: async (bucket: string) => (bucket === 'down' ? 'unavailable' : 'ok') });
  await expect(s3.createBucket({ Bucket: 'down' })).rejects.toMatchObject({ name: 'ServiceUnavailable' });
});

test('an unsupported operation returns NotImplemented and is not routed to another', async () => {
  const { s3 } = await startS3Fixture();
  await s3.putObject({ ...object, Body: 'kept' });
  const rejection = { name: 'NotImplemented' };
  await expect(s3.putObjectTagging({ ...object, Tagging: { TagSet: [] } })).rejects.toMatchObject(rejection);
  await expect(s3.deleteObjectTagging(object)).rejects.toMatchObject(rejection);
  await expect(s3.getBucketPolicy({ Bucket })).rejects.toMatchObject(rejection);
  await expect(s3.deleteObject({ ...object, IfMatch: '"other"' })).rejects.toMatchObject(rejection);
  for (const option of [
    { Tagging: 'a=b' },
    { ACL: 'public-read' },
    { StorageClass: 'GLACIER' },
    { ChecksumSHA512: 'AA==' },
  ])
    await expect(s3.putObject({ ...object, Body: 'lost', ...option })).rejects.toMatchObject(rejection);
  expect(String(await download(s3, Bucket, Key))).toBe('kept');
});

test('a listener reconnects after a restart', async () => {
  const { dir, server } = await startS3Fixture();
  const abortController = new AbortController();
  onTestFinished(() => abortController.abort());
  const records: unknown[] = [];
  const listener = { region, credentials, bucket: Bucket, signal: abortController.signal };
  await listenForObjects({ ...listener, endpoint: server.url, onRecords: (batch) => records.push(...batch) });
  await server.close();
  const s3 = createS3Client(
    (await closeAfterTest(startS3({ ...s3Options, dir, port: Number(new URL(server.url).port) }))).url,
  );
  await expect
    .poll(() => s3.putObject({ ...object, Body: 'x' }).then(() => records.length), POLL_OPTIONS)
    .toBeGreaterThan(0);
});

test.each(['CRC32', 'CRC32C', 'CRC64NVME'] as const)('combined %ss equal that of the joined bytes', (algorithm) => {
  function computeChecksum(bytes: Uint8Array) {
    const hasher = createHasher(algorithm);
    hasher.update(bytes);
    return digestBase64(hasher);
  }
  const matchesConcatenation = async (parts: Uint8Array[]) => {
    const partCrcs = await Promise.all(
      parts.map(async (part) => ({ value: await computeChecksum(part), size: part.length })),
    );
    return combineCrcs(algorithm, partCrcs).value === (await computeChecksum(Buffer.concat(parts)));
  };
  const parts = fc.array(fc.uint8Array({ maxLength: 1000, size: 'max' }), { maxLength: 3 });
  return fc.assert(fc.asyncProperty(parts, matchesConcatenation), { seed: 1, numRuns: 40 });
});

test('an ETag is the MD5 of the bytes, or does not look like one', async () => {
  const { s3 } = await startS3Fixture();
  const [small, large] = [randomBytes(256 * 1024), randomBytes(256 * 1024 + 1)];
  const getMd5Etag = (bytes: Buffer) => `"${hash('md5', bytes)}"`;
  const opaqueEtag = expect.stringMatching(/^"[\da-f]{32}-1"$/);
  const putPresigned = async (body: Buffer) =>
    (await fetch(await presignPut(s3, object), { method: 'PUT', body })).headers.get('etag');
  const copy = async () =>
    (await s3.copyObject({ Bucket, Key: 'copy', CopySource: 'bucket/key' })).CopyObjectResult?.ETag;
  expect([await putPresigned(small), await copy()]).toEqual([getMd5Etag(small), getMd5Etag(small)]);
  expect([await putPresigned(large), await copy()]).toEqual([opaqueEtag, opaqueEtag]);
  const { ETag } = await s3.putObject({ ...object, Body: large });
  expect([ETag, await copy()]).toEqual([getMd5Etag(large), getMd5Etag(large)]);
  expect((await s3.putObject({ ...object, Body: small, ServerSideEncryption: 'aws:kms' })).ETag).toEqual(opaqueEtag);
});

test.each(['CRC32', 'SHA256'] as const)("a copy's %s is computed from the bytes on disk", async (ChecksumAlgorithm) => {
  const { dir, s3, listBlobFiles } = await startS3Fixture();
  await s3.putObject({ ...object, Body: 'solid', ChecksumAlgorithm });
  writeFileSync(join(dir, 'blobs', listBlobFiles()[0]), 'SOLID');
  const { CopyObjectResult } = await s3.copyObject({ Bucket, Key: 'copy', CopySource: 'bucket/key' });
  expect(CopyObjectResult?.[`Checksum${ChecksumAlgorithm}`]).toBe(
    ChecksumAlgorithm === 'CRC32' ? hashCrc32Base64('SOLID') : hashBase64('sha256', 'SOLID'),
  );
});

test('an aws-chunked body is decoded at any buffer boundary', async () => {
  const encoded = Buffer.from('3;chunk-signature=ab\r\na\r\n\r\n2\r\n0\n\r\n0\r\nX-Amz-Checksum-Crc32:AA==\n\r\n\r\n');
  for (let index = 0; index <= encoded.length; index++) {
    const trailers = {};
    const source = Readable.from([encoded.subarray(0, index), encoded.subarray(index)]);
    const chunks = await Array.fromAsync(decodeAwsChunked(source, trailers));
    expect([String(Buffer.concat(chunks)), trailers]).toEqual(['a\r\n0\n', { 'x-amz-checksum-crc32': 'AA==' }]);
  }
});

test('a malformed aws-chunked body stores nothing', async () => {
  const { server, listBlobFiles } = await startS3Fixture();
  const url = new URL('/bucket/key', server.url);
  const { headers } = await new Signer(region, credentials).sign({
    method: 'PUT',
    protocol: url.protocol,
    hostname: url.hostname,
    path: url.pathname,
    headers: {
      host: url.host,
      'x-amz-content-sha256': 'STREAMING-UNSIGNED-PAYLOAD-TRAILER',
      'x-amz-decoded-content-length': '2',
      'x-amz-trailer': 'x-amz-checksum-crc32',
    },
  });
  const sendPut = (body: string) => getOutcome(fetch(url, { method: 'PUT', headers, body }));
  const lastChunk = `0\r\nx-amz-checksum-crc32:${hashCrc32Base64('ab')}\r\n\r\n`;
  expect(await sendPut(`2\r\nAB\r\n${lastChunk}`)).toBe('400 BadDigest');
  expect(await sendPut('2\r\nab\r\n0\r\n\r\n')).toBe('400 MalformedTrailerError');
  for (const body of ['2\r\nab\r\n', `1\r\na\r\n${lastChunk}`, `size\r\nab\r\n${lastChunk}`, 'a'.repeat(MIB)])
    expect(await sendPut(body)).toBe('400 IncompleteBody');
  expect(listBlobFiles()).toEqual([]);
  expect(await sendPut(`2\r\nab\r\n${lastChunk}`)).toBe('200');
});
