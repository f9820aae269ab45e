import { type Extent, sliceExtents } from './blobs.ts';
import { findBucket } from './buckets.ts';
import {
  type Content,
  commitObject,
  getChecksumAlgorithm,
  getObjectId,
  getStoredHeaders,
  MAX_IMPLICIT_MD5_BYTES,
  MAX_REQUEST_BYTES,
  removeBlobsOnError,
  requestsKms,
  requireObject,
  type StoredObject,
} from './catalog.ts';
import { buildChecksumElements } from './checksums.ts';
import { evaluateReadConditions } from './conditions.ts';
import { type DigestOptions, Digests } from './digests.ts';
import { createS3Error } from './errors.ts';
import { buildPartElements, getUpload, parsePartNumber, savePart } from './multipart.ts';
import { parseRange } from './objects.ts';
import { parseObjectPath, type S3Request, type S3Response } from './request.ts';

function getSource(call: S3Request): StoredObject {
  const source = parseObjectPath(call.headers['x-amz-copy-source']?.replace(/\?versionId=null$/, '') ?? '');
  if (!findBucket(call, source.bucket)) throw createS3Error('NoSuchBucket');
  const object = requireObject(call, getObjectId(source));
  if (evaluateReadConditions(call, object, 'x-amz-copy-source-') === 'not-modified')
    throw createS3Error('PreconditionFailed');
  return object;
}

function linkRange(call: S3Request, source: StoredObject, start: number, size: number): Extent[] {
  if (size > MAX_REQUEST_BYTES)
    throw createS3Error('InvalidRequest', `The copy source is ${size} bytes; the maximum is ${MAX_REQUEST_BYTES}.`);
  return call.blobs.link(sliceExtents(source.extents, start, size));
}

/** A copy moves no bytes, but its digests are computed from them, so that it reveals a corrupted source as S3's does. */
async function hashExtents(call: S3Request, extents: Extent[], size: number, options: DigestOptions): Promise<Content> {
  const digests = new Digests({}, options);
  for await (const chunk of call.blobs.read(extents)) digests.update(chunk);
  return { extents, size, crc: digests.crc, modifiedAt: call.now(), ...(await digests.verify()) };
}

export function copyObject(call: S3Request): Promise<S3Response> {
  const source = getSource(call);
  const algorithm = getChecksumAlgorithm(call) ?? source.checksum?.algorithm;
  const hasMd5Etag = !requestsKms(call) && (source.size <= MAX_IMPLICIT_MD5_BYTES || !source.etag.includes('-'));
  const extents = linkRange(call, source, 0, source.size);
  return removeBlobsOnError(call, extents, async () => {
    const headers = call.headers['x-amz-metadata-directive'] === 'REPLACE' ? getStoredHeaders(call) : source.headers;
    const content = await hashExtents(call, extents, source.size, { algorithm, hasMd5Etag });
    const copy = { ...content, key: call.key, headers };
    await commitObject(call, copy, 'Copy');
    const LastModified = new Date(copy.modifiedAt).toISOString();
    return { xml: { CopyObjectResult: { ETag: copy.etag, LastModified, ...buildChecksumElements(copy.checksum) } } };
  });
}

export function uploadPartCopy(call: S3Request): Promise<S3Response> {
  const [upload, number, source] = [getUpload(call), parsePartNumber(call), getSource(call)];
  const rangeHeader = call.headers['x-amz-copy-source-range'];
  const { start, size } = parseRange(rangeHeader, source.size) ?? { start: 0, size: source.size };
  if (rangeHeader && rangeHeader !== `bytes=${start}-${start + size - 1}`) {
    throw createS3Error('InvalidArgument', `The range is not valid for a source of ${source.size} bytes.`);
  }
  const extents = linkRange(call, source, start, size);
  return removeBlobsOnError(call, extents, async () => {
    const part = { number, ...(await hashExtents(call, extents, size, { algorithm: upload.checksum?.algorithm })) };
    await savePart(call, part);
    return { xml: { CopyPartResult: buildPartElements(upload, part) } };
  });
}
