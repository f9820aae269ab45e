import type { Stats } from 'node:fs';
import { open, stat } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { KiB } from '../../contract/limits.ts';
import { TollgateError } from '../errors.ts';
import { type ByteRange, createFileChangedError, type FileDetails, type Source, splitRange } from '../upload/source.ts';
import { createSource, READ_BUFFER_BYTES, type Reader } from './reader-source.ts';

export interface DiskFile extends FileDetails {
  path: string;
}

/** Pooled, because allocating at disk speed exceeds the garbage collector's throughput. */
const bufferPool: Buffer[] = [];

/** Reopening a file this small costs more than sending it, and 1,000 of them take under 64 MiB. */
const MAX_CACHED_FILE_BYTES: number = 64 * KiB;

/** `ctimeMs` detects a writer that restores the modification time. */
const getFileVersion = (stats: Stats): string => [stats.ino, stats.size, stats.mtimeMs, stats.ctimeMs].join();

export function createUnreadableError(path: string, cause: unknown): TollgateError {
  // Node lists an undecodable byte as U+FFFD, and then finds no file of that name.
  const isUndecodable = (cause as NodeJS.ErrnoException).code === 'ENOENT' && path.includes('\ufffd');
  const reason = isUndecodable ? 'its name is not UTF-8. Rename it.' : (cause as Error).message;
  return new TollgateError('file_unreadable', `Cannot read ${path}: ${reason}`, { cause });
}

async function assertVersion(path: string, initialStats: Stats): Promise<void> {
  const current = await stat(path).catch(() => undefined);
  if (!current || getFileVersion(current) !== getFileVersion(initialStats)) throw createFileChangedError(path);
}

async function* readChunks(path: string, initialStats: Stats, range: ByteRange): AsyncGenerator<Uint8Array> {
  const handle = await open(path);
  const buffer = bufferPool.pop() ?? Buffer.allocUnsafeSlow(READ_BUFFER_BYTES);
  try {
    for (const { start, sizeBytes } of splitRange(range, READ_BUFFER_BYTES)) {
      for (let offset = 0; offset < sizeBytes; ) {
        const { bytesRead } = await handle.read(buffer, offset, sizeBytes - offset, start + offset);
        if (bytesRead === 0) throw createFileChangedError(path);
        offset += bytesRead;
      }
      // Checked before the last chunk is sent, because the store discards an incomplete request.
      if (start + sizeBytes === range.start + range.sizeBytes) await assertVersion(path, initialStats);
      yield buffer.subarray(0, sizeBytes);
    }
  } finally {
    bufferPool.push(buffer);
    await handle.close();
  }
}

/** Reads a small file once, for both hashing and sending. A later change is still detected before the confirm. */
function cacheReads(read: Reader['read'], sizeBytes: number): Reader['read'] {
  let cachedBytes: Uint8Array | undefined;
  return async function* (range) {
    if (!cachedBytes) for await (const chunk of read({ start: 0, sizeBytes })) cachedBytes = Buffer.from(chunk);
    if (cachedBytes) yield cachedBytes.subarray(range.start, range.start + range.sizeBytes);
  };
}

export async function openDiskFile({ path: inputPath, name, slot, contentType }: DiskFile): Promise<Source> {
  const path = resolve(inputPath);
  const initialStats = await stat(path).catch((error) => Promise.reject(createUnreadableError(inputPath, error)));
  if (!initialStats.isFile()) throw new TollgateError('file_unreadable', `${inputPath} is not a regular file`);

  async function* read(range: ByteRange): AsyncGenerator<Uint8Array> {
    try {
      yield* readChunks(path, initialStats, range);
    } catch (error) {
      await assertVersion(path, initialStats);
      throw error instanceof TollgateError ? error : createUnreadableError(inputPath, error);
    }
  }

  const identity = `${path} ${initialStats.mtimeMs}`;
  const metadata = { name: name ?? basename(path), size: initialStats.size, slot, contentType, identity, path };
  return createSource(metadata, {
    read: initialStats.size <= MAX_CACHED_FILE_BYTES ? cacheReads(read, initialStats.size) : read,
    assertUnchanged: () => assertVersion(path, initialStats),
  });
}
