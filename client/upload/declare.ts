import { formatCrc32 } from '../../contract/crc32.ts';
import { MAX_FILES_PER_ORDER } from '../../contract/limits.ts';
import type { FileInput } from '../../contract/types/orders.ts';
import { TollgateError } from '../errors.ts';
import { mapConcurrently } from '../semaphore.ts';
import type { LocalFile, UploadContext } from './context.ts';

/** Enough to overlap hashing with I/O. */
export const READ_CONCURRENCY = 4;

export async function getFileCrc32(context: UploadContext, file: LocalFile): Promise<string> {
  const wholeFile = { start: 0, sizeBytes: file.source.size };
  file.crc32 ??= formatCrc32(await context.runStep((signal) => file.source.computeCrc32(wholeFile, signal)));
  return file.crc32;
}

/** The server would reject this too, but only after every small file had been hashed. */
function assertFileCount(files: LocalFile[]): void {
  if (files.length > MAX_FILES_PER_ORDER) {
    const message = `An order holds at most ${MAX_FILES_PER_ORDER} files, got ${files.length}`;
    throw new TollgateError('too_large', message, { field: 'files' });
  }
}

/** A single-PUT file is hashed now, so that its URL is signed for exactly those bytes. */
export async function declareFiles(context: UploadContext): Promise<FileInput[]> {
  assertFileCount(context.files);
  return mapConcurrently(READ_CONCURRENCY, context.files, async (file) => {
    const { name, size, slot, contentType } = file.source;
    const integrityFields =
      size > context.multipartAboveBytes ? { multipart: true } : { crc32: await getFileCrc32(context, file) };
    return { name, size, slot, contentType, ...integrityFields };
  });
}
