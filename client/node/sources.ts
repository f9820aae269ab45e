import { assertBlobUnchanged, type InMemoryFile, readBlob, toInMemoryFile } from '../upload/blobs.ts';
import { type Uploadable as InMemory, type Source, splitRange } from '../upload/source.ts';
import { type DiskFile, openDiskFile } from './disk-file.ts';
import { createSource, READ_BUFFER_BYTES, type Reader } from './reader-source.ts';

/** A string is a path. */
export type Uploadable = InMemory | DiskFile | string;

function createBytesReader(bytes: Uint8Array): Reader {
  return {
    async *read(range) {
      for (const { start, sizeBytes } of splitRange(range, READ_BUFFER_BYTES))
        yield bytes.subarray(start, start + sizeBytes);
    },
    // A buffer has no modification time. The store's checksum detects bytes that change between hashing and sending.
    assertUnchanged: () => Promise.resolve(),
  };
}

function createBlobReader(file: InMemoryFile<Blob>): Reader {
  return {
    async *read(range) {
      for (const slice of splitRange(range, READ_BUFFER_BYTES)) yield await readBlob(file, slice);
    },
    assertUnchanged: () => assertBlobUnchanged(file),
  };
}

/** Some frameworks put a `path` on their `File` objects. */
const isDiskFile = (input: InMemory | DiskFile): input is DiskFile => 'path' in input && !(input instanceof Blob);

export function openSource(input: Uploadable): Source | Promise<Source> {
  if (typeof input === 'string') return openDiskFile({ path: input });
  if (isDiskFile(input)) return openDiskFile(input);
  const { metadata, data } = toInMemoryFile(input);
  return createSource(
    metadata,
    ArrayBuffer.isView(data) ? createBytesReader(data) : createBlobReader({ metadata, data }),
  );
}
