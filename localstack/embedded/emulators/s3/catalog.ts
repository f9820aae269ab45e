import { Readable } from 'node:stream';
import { createNotImplementedError } from '../errors.ts';
import { acceptBody } from '../serve.ts';
import { decodeAwsChunked } from './aws-chunked.ts';
import type { Extent } from './blobs.ts';
import { type Algorithm, type Checksum, parseAlgorithm } from './checksums.ts';
import { matchesEtagList } from './conditions.ts';
import { Digests } from './digests.ts';
import { createS3Error } from './errors.ts';
import { emitObjectCreated } from './events.ts';
import { getAmzHeader, type S3Request } from './request.ts';

/** The bytes of an object or a part. */
export interface Content {
  extents: Extent[];
  size: number;
  crc: number;
  etag: string;
  checksum?: Checksum;
  modifiedAt: number;
}

export interface StoredObject extends Content {
  key: string;
  /** Response headers, such as Content-Type and user metadata. */
  headers: Record<string, string>;
}

export const MAX_REQUEST_BYTES = 5 * 1024 ** 3;
/** MD5 takes six times as long as CRC32, so Tollgate's own transfers of more bytes than this get an opaque ETag. */
export const MAX_IMPLICIT_MD5_BYTES = 256 * 1024;
export const NOT_LATIN_1 = /[^ -~\xa0-\xff]/;
const STORED_HEADERS = /^(content-(type|disposition|encoding|language)|cache-control|expires|x-amz-meta-.+)$/;

export const getObjectId = ({ bucket, key }: { bucket: string; key: string }): string => `object/${bucket}/${key}`;

/** A value from the query may hold any character. S3 serves such a value in RFC 2047 form. */
function encodeHeaderValue(value: string): string {
  return NOT_LATIN_1.test(value) ? `=?UTF-8?B?${Buffer.from(value).toString('base64')}?=` : value;
}

export function getStoredHeaders(call: S3Request): Record<string, string> {
  const storedEntries = Object.entries({ ...call.query, ...call.headers }).filter(([name]) =>
    STORED_HEADERS.test(name),
  );
  const headers = Object.fromEntries(
    storedEntries.map(([name, value = '']) => [name.toLowerCase(), encodeHeaderValue(value)]),
  );
  const { 'content-encoding': encodings = '', ...otherHeaders } = headers;
  const encoding = encodings.replace(/^aws-chunked,?\s*|,\s*aws-chunked/, '');
  return { 'content-type': 'binary/octet-stream', ...otherHeaders, ...(encoding && { 'content-encoding': encoding }) };
}

export function requireObject(call: S3Request, id: string): StoredObject {
  const object = call.store.get<StoredObject>(id);
  if (!object) throw createS3Error('NoSuchKey');
  return object;
}

export function checkWriteConditions(call: S3Request): void {
  const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch } = call.headers;
  if (ifMatch && !matchesEtagList(ifMatch, requireObject(call, getObjectId(call)).etag))
    throw createS3Error('PreconditionFailed');
  if (ifNoneMatch && ifNoneMatch !== '*') throw createNotImplementedError('If-None-Match with an ETag');
  if (ifNoneMatch && call.store.get(getObjectId(call))) throw createS3Error('PreconditionFailed');
}

/** Runs `use`, and removes the files of `extents` if it throws. */
export async function removeBlobsOnError<T>(call: S3Request, extents: Extent[], use: () => Promise<T>): Promise<T> {
  try {
    return await use();
  } catch (error) {
    // If the flush rejects, a row may reference the files, so they are kept.
    await call.store.flush();
    await call.blobs.remove(extents);
    throw error;
  }
}

/** Streams the request body to disk, verifies its digests, and passes it to `save`. */
export async function receiveContent(
  call: S3Request,
  { algorithm, usesKms }: { algorithm?: Algorithm; usesKms?: boolean },
  save: (content: Content) => Promise<void>,
): Promise<Content> {
  const { headers } = call;
  const isChunked = headers['x-amz-content-sha256']?.startsWith('STREAMING-');
  const size = Number(headers[isChunked ? 'x-amz-decoded-content-length' : 'content-length']);
  if (Number.isNaN(size)) throw createS3Error('MissingContentLength');
  if (size > MAX_REQUEST_BYTES) throw createS3Error('EntityTooLarge');
  const skipsMd5 = !headers.authorization && !headers['content-md5'] && size > MAX_IMPLICIT_MD5_BYTES;
  const digests = new Digests(headers, { algorithm, hasMd5Etag: !usesKms && !skipsMd5 });
  const request = acceptBody(call.request, call.response);
  const trailers: Record<string, string> = {};
  // The request must outlive a decoding error, or the client would get no response.
  const body = isChunked
    ? Readable.from(decodeAwsChunked(request.iterator({ destroyOnReturn: false }), trailers))
    : request;
  const extent = await call.blobs.write(body, digests);
  return removeBlobsOnError(call, [extent], async () => {
    if (isChunked && extent.size !== size)
      throw createS3Error(
        'IncompleteBody',
        `x-amz-decoded-content-length is ${size}, but the body has ${extent.size} bytes.`,
      );
    const content = {
      extents: [extent],
      size: extent.size,
      crc: digests.crc,
      modifiedAt: call.now(),
      ...(await digests.verify(trailers)),
    };
    await save(content);
    return content;
  });
}

/** Sets or deletes a row synchronously, and removes the previous row's files after the flush. */
export async function replaceContent(call: S3Request, id: string, content: Content | undefined): Promise<void> {
  const previous = call.store.get<Content>(id);
  call.store.set(id, content);
  await call.store.flush();
  if (previous) await call.blobs.remove(previous.extents);
}

export async function commitObject(call: S3Request, object: StoredObject, eventType: string): Promise<void> {
  checkWriteConditions(call);
  await replaceContent(call, getObjectId(call), object);
  emitObjectCreated(call, object, eventType);
}

export function getChecksumAlgorithm(call: S3Request): Algorithm | undefined {
  const name = getAmzHeader(call, 'x-amz-checksum-algorithm');
  return name ? parseAlgorithm(name) : undefined;
}

/** Nothing is encrypted, but as on S3, the ETag of such an object is not its MD5. */
export const requestsKms = (call: S3Request): boolean =>
  getAmzHeader(call, 'x-amz-server-side-encryption')?.startsWith('aws:kms') ?? false;
