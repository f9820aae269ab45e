import type { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { formatCrc32 } from '../../contract/crc32.ts';
import { MiB } from '../../contract/limits.ts';
import { InvalidResponseError } from '../lib/errors.ts';
import { type Checksums, type Comparison, compareChecksums, hasChecksum } from './checksums.ts';
import { headObject, type ObjectMetadata, quoteEtag } from './objects.ts';
import { getTransferTimeout, type Store } from './store.ts';

/** The state of `hashObject` after `byteCount` bytes of the object with this ETag. */
export interface HashCheckpoint {
  etag: string;
  byteCount: number;
  crc32: number;
  hashState?: string;
}

interface HashOptions {
  resumeFrom?: HashCheckpoint;
  /** Called after each range of an object that takes more than one. */
  saveCheckpoint?(checkpoint: HashCheckpoint): Promise<void>;
  /** For each request. */
  timeoutMs?: number;
}

const RANGE_BYTES = 32 * MiB;

/** The maximum number of bytes that is hashed during an API request. */
export const MAX_INLINE_HASH_BYTES: number = RANGE_BYTES;

/** Reads an object, and computes its CRC32 and the strongest algorithm of `expected`. */
export async function hashObject(
  store: Store,
  Key: string,
  { size, etag }: ObjectMetadata,
  expected: Checksums,
  { resumeFrom, saveCheckpoint, timeoutMs = getTransferTimeout(Math.min(size, RANGE_BYTES)) }: HashOptions = {},
): Promise<Checksums> {
  const state: HashCheckpoint = resumeFrom?.etag === etag ? { ...resumeFrom } : { etag, byteCount: 0, crc32: 0 };
  // Loaded on first use, to keep WebAssembly out of the cold start of `api` and `confirm`.
  const hash = await (await import('./incremental-hash.ts')).createIncrementalHash(expected, state.hashState);
  while (state.byteCount < size) {
    const endOffset = Math.min(size, state.byteCount + RANGE_BYTES);
    const Range = size > RANGE_BYTES ? `bytes=${state.byteCount}-${endOffset - 1}` : undefined;
    const { Body } = await store.send('GetObject', { Key, IfMatch: quoteEtag(etag), Range }, timeoutMs);
    for await (const chunk of Body as Readable) {
      state.byteCount += chunk.length;
      if (state.byteCount > endOffset) break;
      state.crc32 = crc32(chunk, state.crc32);
      hash?.update(chunk);
    }
    if (state.byteCount !== endOffset) {
      throw new InvalidResponseError(`The ${store.name} store sent a body of the wrong length for ${Key}.`);
    }
    if (Range) await saveCheckpoint?.({ ...state, hashState: hash?.save() });
  }
  return { crc32: formatCrc32(state.crc32), ...hash?.finish() };
}

interface CompareOptions {
  /** Decides whether to read an object for which the store keeps no comparable checksum. */
  mayRead?(sizeBytes: number): boolean;
  timeoutMs?: number;
}

/** Compares an object with `expected`: by the store's own checksum if possible, and otherwise by reading it. */
export async function compareObject(
  store: Store,
  key: string,
  object: ObjectMetadata,
  expected: Checksums,
  { mayRead = (sizeBytes) => sizeBytes <= MAX_INLINE_HASH_BYTES, timeoutMs }: CompareOptions = {},
): Promise<Comparison> {
  if (!hasChecksum(expected)) return 'unknown';
  const stored = object.checksums ?? (await headObject(store, key, timeoutMs))?.checksums;
  const comparison = compareChecksums(expected, stored ?? {});
  if (comparison !== 'unknown' || !mayRead(object.size)) return comparison;
  return compareChecksums(expected, await hashObject(store, key, object, expected, { timeoutMs }));
}
