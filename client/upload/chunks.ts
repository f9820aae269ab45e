import { MiB, splitIntoParts } from '../../contract/limits.ts';
import type { FileMatch } from './match.ts';
import type { ByteRange } from './source.ts';

/** The body of one PUT: a whole file, or one part of it. */
export interface UploadChunk extends ByteRange, FileMatch {
  /** Absent for a single-PUT file. */
  partNumber?: number;
  crc32?: number;
  stored: boolean;
}

const MAX_CHUNKS_PER_BATCH = 250;
const FIRST_BATCH_BYTES: number = 32 * MiB;
const BATCH_BYTES_PER_CONNECTION: number = 8 * MiB;

export function splitIntoChunks(match: FileMatch, storedParts: number[] = []): UploadChunk[] {
  const { size, partSizeBytes } = match.remote;
  if (!partSizeBytes) return [{ ...match, start: 0, sizeBytes: size, stored: false }];
  const stored = new Set(storedParts);
  return splitIntoParts(size, partSizeBytes).map(({ number, ...range }) => ({
    ...match,
    ...range,
    partNumber: number,
    stored: stored.has(number),
  }));
}

/** Batches start small, so that sending begins early, and grow until one saturates all connections. */
export function* splitIntoBatches(chunks: UploadChunk[], connections: number): Generator<UploadChunk[]> {
  const maxBatchBytes = Math.max(connections * BATCH_BYTES_PER_CONNECTION, FIRST_BATCH_BYTES);
  let targetBytes = FIRST_BATCH_BYTES;
  let batch: UploadChunk[] = [];
  let bytes = 0;
  for (const chunk of chunks) {
    batch.push(chunk);
    bytes += chunk.sizeBytes;
    if (bytes < targetBytes && batch.length < MAX_CHUNKS_PER_BATCH) continue;
    yield batch;
    [batch, bytes, targetBytes] = [[], 0, Math.min(targetBytes * 2, maxBatchBytes)];
  }
  if (batch.length > 0) yield batch;
}

export function splitIntoGroups<Item>(size: number, items: Item[]): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, group) =>
    items.slice(group * size, (group + 1) * size),
  );
}
