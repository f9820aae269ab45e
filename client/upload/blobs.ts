import {
  type ByteRange,
  createFileChangedError,
  type FileDetails,
  type SourceMetadata,
  type Uploadable,
} from './source.ts';

export interface InMemoryFile<Data = Blob | Uint8Array> {
  metadata: SourceMetadata;
  data: Data;
}

export function toInMemoryFile(input: Uploadable): InMemoryFile {
  const { data, ...details }: FileDetails & { data: Blob | Uint8Array } = 'data' in input ? input : { data: input };
  const file = data as Partial<File>;
  const metadata = {
    name: details.name ?? (file.webkitRelativePath || file.name || ''),
    size: ArrayBuffer.isView(data) ? data.byteLength : data.size,
    slot: details.slot,
    contentType: details.contentType || file.type || undefined,
    identity: String(file.lastModified),
  };
  return { metadata, data };
}

/** A `File` is a snapshot, and reading it fails once the file on disk has changed. */
export async function readBlob({ metadata, data }: InMemoryFile<Blob>, range: ByteRange): Promise<Uint8Array> {
  try {
    return new Uint8Array(await data.slice(range.start, range.start + range.sizeBytes).arrayBuffer());
  } catch (error) {
    throw createFileChangedError(metadata.name, error);
  }
}

export async function assertBlobUnchanged(file: InMemoryFile<Blob>): Promise<void> {
  await readBlob(file, { start: 0, sizeBytes: 1 });
}
