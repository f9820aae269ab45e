import { createHash } from 'node:crypto';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { getObjectKey, getOrderPrefix } from '../../contract/object-keys.ts';
import { isDefined } from '../lib/arrays.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { getHttpStatus, ignoreErrors, VerificationError } from '../lib/errors.ts';
import { type Checksums, parseChecksums } from './checksums.ts';
import { listPages } from './pagination.ts';
import type { OperationInput, Store } from './store.ts';

export interface ObjectMetadata {
  size: number;
  etag: string;
  /** Absent from a listing or an event. Empty if the store reports none. */
  checksums?: Checksums;
}

/** One LIST costs as much as twelve HEADs. */
const MAX_HEAD_REQUESTS = 12;

/** S3 events give an ETag unquoted, and the API gives it in quotes. */
export const unquoteEtag = (etag = ''): string => etag.replaceAll('"', '');
export const quoteEtag = (etag: string): string => `"${etag}"`;

/** Most stores check Content-MD5 on arrival, and Object Lock requires it. */
export const withContentMd5 = (Body: Buffer): { Body: Buffer; ContentMD5: string } => ({
  Body,
  ContentMD5: createHash('md5').update(Body).digest('base64'),
});

/** True proves that the store received the bytes of `contentMd5`. False proves nothing, since an ETag may be opaque. */
export const isEtagOfMd5 = (etag: string | undefined, contentMd5: string): boolean =>
  unquoteEtag(etag).toLowerCase() === Buffer.from(contentMd5, 'base64').toString('hex');

/** Only a 404 means absent. A 403 may hide an object that is there. */
export async function headObject(store: Store, Key: string, timeoutMs?: number): Promise<ObjectMetadata | undefined> {
  // Other stores than Amazon S3 may reject the header.
  const ChecksumMode = store.isExternal ? undefined : 'ENABLED';
  try {
    const head = await store.send('HeadObject', { Key, ChecksumMode }, timeoutMs);
    return { size: head.ContentLength ?? 0, etag: unquoteEtag(head.ETag), checksums: parseChecksums(head) };
  } catch (error) {
    if (getHttpStatus(error) === 404) return undefined;
    throw error;
  }
}

export async function readObject(
  store: Store,
  input: OperationInput<'GetObject'>,
  timeoutMs?: number,
): Promise<Buffer> {
  return buffer((await store.send('GetObject', input, timeoutMs)).Body as Readable);
}

/** Writes a small object, and reads it back unless the returned ETag proves that it arrived intact. */
export async function putVerified(
  store: Store,
  input: Pick<OperationInput<'PutObject'>, 'Key' | 'ContentType'>,
  bytes: Buffer,
  timeoutMs?: number,
): Promise<void> {
  const body = withContentMd5(bytes);
  const { ETag } = await store.send('PutObject', { ...input, ...body }, timeoutMs);
  if (isEtagOfMd5(ETag, body.ContentMD5)) return;
  if (bytes.equals(await readObject(store, { Key: input.Key }, timeoutMs))) return;
  throw new VerificationError(`The ${store.name} store accepted ${input.Key}, but returns other bytes for it.`);
}

export async function listObjects(
  store: Store,
  Prefix: string,
  timeoutMs?: number,
): Promise<Map<string, ObjectMetadata>> {
  const objects = new Map<string, ObjectMetadata>();
  for await (const { Contents = [] } of listPages(store, 'ListObjectsV2', { Prefix }, timeoutMs)) {
    for (const { Key = '', Size = 0, ETag } of Contents) objects.set(Key, { size: Size, etag: unquoteEtag(ETag) });
  }
  return objects;
}

/** The metadata of the objects that `store` has for `fileIds`, by file id. */
export async function findObjects(
  store: Store,
  orderId: string,
  fileIds: readonly string[],
  timeoutMs?: number,
): Promise<Map<string, ObjectMetadata>> {
  const listed =
    fileIds.length > MAX_HEAD_REQUESTS ? await listObjects(store, getOrderPrefix(orderId), timeoutMs) : undefined;
  const found = await awaitAllSettled(
    fileIds.map(async (fileId) => {
      const key = getObjectKey(orderId, fileId);
      const metadata = listed ? listed.get(key) : await headObject(store, key, timeoutMs);
      return metadata && ([fileId, metadata] as const);
    }),
  );
  return new Map(found.filter(isDefined));
}

/** Only NoSuchKey means absent: a bare 404 may come from a proxy, and throws like any other error. */
export function findObjectBytes(store: Store, Key: string, timeoutMs?: number): Promise<Buffer | undefined> {
  return readObject(store, { Key }, timeoutMs).catch(ignoreErrors('NoSuchKey'));
}

/** A listing confirms a HEAD that finds the key, because a maintenance page can pass for any object. */
export async function hasObject(store: Store, key: string, timeoutMs?: number): Promise<boolean> {
  return (await headObject(store, key, timeoutMs)) !== undefined && (await listObjects(store, key, timeoutMs)).has(key);
}

/** Before an object is reported as damaged, the store must pass a listing and return it damaged again. */
export async function readConfirmingDamage<Result>(
  store: Store,
  key: string,
  read: () => Promise<Result>,
  isDamaged: (result: Result) => boolean,
): Promise<Result> {
  const result = await read();
  return isDamaged(result) ? listObjects(store, key).then(read) : result;
}
