import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { createCRC64 } from 'hash-wasm';
import { formatCrc32 } from '../../../contract/crc32.ts';
import { MiB } from '../../../contract/limits.ts';

/** In order of preference: the uploader declares the first two, and the store computes the last. */
const ALGORITHMS = ['sha256', 'crc32', 'crc64nvme'] as const;
const NVME_POLYNOMIAL = '9a6c9329ac4bc9b5';

export type Algorithm = (typeof ALGORITHMS)[number];

/** A size in bytes, and checksums in lower-case hex. */
export type Digests = { size: number } & Partial<Record<Algorithm, string>>;

interface Hasher {
  update(chunk: Buffer): unknown;
  digest(encoding: 'hex'): string;
}

const hasherFactories: Record<Algorithm, () => Hasher | Promise<Hasher>> = {
  sha256: () => createHash('sha256'),
  crc32() {
    let crc = 0;
    return {
      update(chunk) {
        crc = crc32(chunk, crc);
      },
      digest: () => formatCrc32(crc),
    };
  },
  crc64nvme: () => createCRC64(NVME_POLYNOMIAL),
};

/** The algorithm that verifies `expected`, or undefined if only its size is known. */
export const selectAlgorithm = (expected: Digests): Algorithm | undefined =>
  ALGORITHMS.find((algorithm) => expected[algorithm] !== undefined);

export async function computeDigests(
  chunks: AsyncIterable<Buffer> | Iterable<Buffer>,
  algorithms: Algorithm[],
): Promise<Digests> {
  const hashers = new Map<Algorithm, Hasher>();
  for (const algorithm of algorithms) hashers.set(algorithm, await hasherFactories[algorithm]());
  const digests: Digests = { size: 0 };
  for await (const chunk of chunks) {
    digests.size += chunk.length;
    for (const hasher of hashers.values()) hasher.update(chunk);
  }
  for (const [algorithm, hasher] of hashers) digests[algorithm] = hasher.digest('hex');
  return digests;
}

/** Describes how `actual` differs from `expected`, or returns undefined if it matches. */
export function findMismatch(expected: Digests, actual: Digests): string | undefined {
  const field = actual.size === expected.size ? selectAlgorithm(expected) : 'size';
  if (!field || actual[field] === expected[field]) return undefined;
  return `${field} mismatch: expected ${expected[field]}, got ${actual[field]}`;
}

async function* readChunks(path: string, size: number, signal?: AbortSignal): AsyncGenerator<Buffer> {
  for await (const chunk of createReadStream(path, { highWaterMark: Math.min(size + 1, MiB) })) {
    signal?.throwIfAborted();
    yield chunk;
  }
}

export async function findFileMismatch(
  path: string,
  expected: Digests,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const { size } = await stat(path);
  const algorithm = selectAlgorithm(expected);
  if (size !== expected.size || !algorithm) return findMismatch(expected, { size });
  return findMismatch(expected, await computeDigests(readChunks(path, size, signal), [algorithm]));
}
