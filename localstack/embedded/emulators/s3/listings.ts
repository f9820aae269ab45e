import { createNotImplementedError } from '../errors.ts';
import { LAST_CHARACTER } from '../store.ts';
import { findBucket } from './buckets.ts';
import type { StoredObject } from './catalog.ts';
import { getChecksumType } from './checksums.ts';
import { createS3Error } from './errors.ts';
import { buildPartElements, getPartsPrefix, getUpload, type Part, padPartNumber, type Upload } from './multipart.ts';
import type { S3Request, S3Response } from './request.ts';

interface Page<T> {
  entries: T[];
  /** The last entry, if more follow it. */
  resumeAfter?: T;
}

/** Encodes a key or prefix as `encoding-type` asks. XML cannot carry most control characters. */
function encodeKey({ query }: S3Request, key: string | undefined): string | undefined {
  const encodingType = query['encoding-type'];
  if (!encodingType || !key) return key;
  if (encodingType !== 'url') throw createS3Error('InvalidArgument', `encoding-type must be url, got ${encodingType}.`);
  return encodeURIComponent(key).replaceAll('%2F', '/');
}

async function readPage<T>(source: AsyncIterable<T> | T[], limit = '1000'): Promise<Page<T>> {
  if (!/^\d+$/.test(limit))
    throw createS3Error('InvalidArgument', `The page size must be a whole number, got ${limit}.`);
  const entries: T[] = [];
  for await (const entry of source) {
    if (entries.length >= Math.min(Number(limit), 1000)) return { entries, resumeAfter: entries.at(-1) };
    entries.push(entry);
  }
  return { entries };
}

function listRowsAfter<T>(
  { store, bucket, query: { prefix = '' } }: S3Request,
  kind: string,
  after = '',
): AsyncGenerator<T> {
  const start = `${kind}/${bucket}/`;
  const isPastPrefix = Buffer.compare(Buffer.from(after), Buffer.from(prefix)) >= 0;
  const from = isPastPrefix ? { gt: start + after } : { gte: start + prefix };
  return store.values({ ...from, lt: start + prefix + LAST_CHARACTER });
}

/** Lists objects in key order, and groups keys that contain the delimiter into common prefixes. */
async function* listObjectsAndPrefixes(
  call: S3Request,
  after?: string,
): AsyncGenerator<{ key: string; object?: StoredObject }> {
  const { prefix = '', delimiter } = call.query;
  let lastCommonPrefix = after;
  for await (const object of listRowsAfter<StoredObject>(call, 'object', after)) {
    const delimiterIndex = delimiter ? object.key.indexOf(delimiter, prefix.length) : -1;
    const commonPrefix = delimiterIndex < 0 ? undefined : object.key.slice(0, delimiterIndex) + delimiter;
    if (!commonPrefix) yield { key: object.key, object };
    else if (commonPrefix !== lastCommonPrefix) yield { key: commonPrefix };
    lastCommonPrefix = commonPrefix;
  }
}

async function listKeys(
  call: S3Request,
  after?: string,
): Promise<{ common: object; objects: object[]; count: number; next?: string }> {
  const { prefix = '', delimiter, 'max-keys': maxKeys = '1000' } = call.query;
  const { entries, resumeAfter } = await readPage(listObjectsAndPrefixes(call, after), maxKeys);
  const common = {
    Name: call.bucket,
    Prefix: encodeKey(call, prefix),
    Delimiter: encodeKey(call, delimiter || undefined),
    EncodingType: call.query['encoding-type'],
    MaxKeys: maxKeys,
    IsTruncated: !!resumeAfter,
    CommonPrefixes: entries.filter(({ object }) => !object).map(({ key }) => ({ Prefix: encodeKey(call, key) })),
  };
  const objects = entries.flatMap(({ object }) => (object ? buildObjectElements(call, object) : []));
  return { common, objects, count: entries.length, next: resumeAfter?.key };
}

function buildObjectElements(call: S3Request, { key, etag, size, modifiedAt, checksum }: StoredObject): object {
  return {
    Key: encodeKey(call, key),
    ETag: etag,
    Size: size,
    LastModified: new Date(modifiedAt).toISOString(),
    StorageClass: 'STANDARD',
    ...(checksum && { ChecksumAlgorithm: checksum.algorithm, ChecksumType: getChecksumType(checksum) }),
  };
}

export async function listBuckets(call: S3Request): Promise<S3Response> {
  const { prefix = '', 'continuation-token': after = '', 'max-buckets': maxBuckets } = call.query;
  const rowKeys = await call.store.listKeys({ gte: `bucket/${prefix}`, lt: `bucket/${prefix}${LAST_CHARACTER}` });
  const names = rowKeys.map((rowKey) => rowKey.slice('bucket/'.length)).filter((name) => name > after);
  const { entries, resumeAfter } = await readPage(names, maxBuckets);
  const Bucket = entries.map((Name) => ({
    Name,
    CreationDate: new Date(findBucket(call, Name)?.createdAt ?? 0).toISOString(),
    BucketRegion: call.region,
  }));
  return {
    xml: { ListAllMyBucketsResult: { Owner: { ID: 'emulator' }, Buckets: { Bucket }, ContinuationToken: resumeAfter } },
  };
}

export async function listObjects(call: S3Request): Promise<S3Response> {
  const { marker = '', delimiter } = call.query;
  const { common, objects, next } = await listKeys(call, marker);
  // Without a delimiter, S3 leaves the client to continue from the last key.
  const markers = { Marker: encodeKey(call, marker), NextMarker: delimiter ? encodeKey(call, next) : undefined };
  return { xml: { ListBucketResult: { ...common, ...markers, Contents: objects } } };
}

export async function listObjectsV2(call: S3Request): Promise<S3Response> {
  const token = call.query['continuation-token'];
  const after = token ? Buffer.from(token, 'base64url').toString() : call.query['start-after'];
  const { common, objects, count, next } = await listKeys(call, after);
  const NextContinuationToken = next && Buffer.from(next).toString('base64url');
  const markers = {
    StartAfter: encodeKey(call, call.query['start-after']),
    ContinuationToken: token,
    NextContinuationToken,
  };
  return { xml: { ListBucketResult: { ...common, ...markers, KeyCount: count, Contents: objects } } };
}

export async function listObjectVersions(call: S3Request): Promise<S3Response> {
  const { common, objects, next } = await listKeys(call, call.query['key-marker']);
  const Version = objects.map((object) => ({ ...object, VersionId: 'null', IsLatest: true }));
  const markers = next && { NextKeyMarker: encodeKey(call, next), NextVersionIdMarker: 'null' };
  return { xml: { ListVersionsResult: { ...common, ...markers, Version } } };
}

export async function listParts(call: S3Request): Promise<S3Response> {
  const upload = getUpload(call);
  const parts = call.store.listByPrefix<Part>(
    getPartsPrefix(call),
    padPartNumber(call.query['part-number-marker'] ?? 0),
  );
  const { entries, resumeAfter } = await readPage(parts, call.query['max-parts']);
  const result = {
    Bucket: call.bucket,
    Key: call.key,
    UploadId: upload.id,
    IsTruncated: !!resumeAfter,
    NextPartNumberMarker: entries.at(-1)?.number,
    ...(upload.checksum && { ChecksumAlgorithm: upload.checksum.algorithm, ChecksumType: upload.checksum.type }),
    Part: entries.map((part) => ({ PartNumber: part.number, Size: part.size, ...buildPartElements(upload, part) })),
  };
  return { xml: { ListPartsResult: result } };
}

export async function listMultipartUploads(call: S3Request): Promise<S3Response> {
  if (call.query.delimiter) throw createNotImplementedError('ListMultipartUploads with a delimiter');
  const { 'key-marker': key, 'upload-id-marker': id = LAST_CHARACTER, 'max-uploads': max } = call.query;
  const { entries, resumeAfter } = await readPage(listRowsAfter<Upload>(call, 'upload', key && `${key}\0${id}`), max);
  const result = {
    Bucket: call.bucket,
    IsTruncated: !!resumeAfter,
    EncodingType: call.query['encoding-type'],
    NextKeyMarker: encodeKey(call, resumeAfter?.key),
    NextUploadIdMarker: resumeAfter?.id,
    Upload: entries.map((upload) => ({
      Key: encodeKey(call, upload.key),
      UploadId: upload.id,
      Initiated: new Date(upload.startedAt).toISOString(),
    })),
  };
  return { xml: { ListMultipartUploadsResult: result } };
}
