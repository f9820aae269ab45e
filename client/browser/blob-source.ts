import { MiB } from '../../contract/limits.ts';
import { assertBlobUnchanged, type InMemoryFile, readBlob, toInMemoryFile } from '../upload/blobs.ts';
import { type ByteRange, combineCrc32s, type Source, splitRange, type Uploadable } from '../upload/source.ts';
import { putBlob } from './put-blob.ts';

/** Small enough to hash within one animation frame. Each read yields to the event loop. */
const SLICE_BYTES: number = 2 * MiB;

export const loadHasher = (): Promise<typeof import('./hasher.ts')> => import('./hasher.ts');

async function computeCrc32(file: InMemoryFile<Blob>, range: ByteRange, signal: AbortSignal): Promise<number> {
  const hasher = await loadHasher();
  const ranges = [];
  for (const slice of splitRange(range, SLICE_BYTES)) {
    signal.throwIfAborted();
    ranges.push({ ...slice, crc32: await hasher.computeCrc32(await readBlob(file, slice)) });
  }
  return combineCrc32s(ranges);
}

async function* readSlices(file: InMemoryFile<Blob>, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  for (const slice of splitRange({ start: 0, sizeBytes: file.data.size }, SLICE_BYTES)) {
    signal.throwIfAborted();
    yield readBlob(file, slice);
  }
}

export function openBlob(input: Uploadable): Source {
  const { metadata, data } = toInMemoryFile(input);
  const blob = ArrayBuffer.isView(data) ? new Blob([data as BlobPart]) : data;
  const file = { metadata, data: blob };
  return {
    ...metadata,
    computeCrc32: (range, signal) => computeCrc32(file, range, signal),
    computeSha256: async (signal) => (await loadHasher()).computeSha256(readSlices(file, signal)),
    put: ({ body: { start, sizeBytes }, ...request }, onSent) =>
      putBlob({ ...request, body: blob.slice(start, start + sizeBytes) }, onSent),
    assertUnchanged: () => assertBlobUnchanged(file),
  };
}
