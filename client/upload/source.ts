import { combineCrc32 } from '../../contract/crc32.ts';
import { TollgateError } from '../errors.ts';
import type { HttpRequest, HttpResponse } from '../http.ts';

export interface ByteRange {
  start: number;
  sizeBytes: number;
}

export interface FileDetails {
  /** May be a relative path. @default the file's name */
  name?: string;
  slot?: string;
  contentType?: string;
}

/** The inputs that both browsers and Node accept. */
export type Uploadable = File | (FileDetails & ({ data: File } | { data: Blob | Uint8Array; name: string }));

export interface SourceMetadata extends FileDetails {
  name: string;
  size: number;
  /** The path and modification time, which are part of a format 1 resume entry's name. */
  identity: string;
  /** Absolute. Set only for a file on disk. */
  path?: string;
}

/** The platform-independent interface to one local file. */
export interface Source extends SourceMetadata {
  computeCrc32(range: ByteRange, signal: AbortSignal): Promise<number>;
  /** Returns the whole file's digest in hex. */
  computeSha256(signal: AbortSignal): Promise<string>;
  put(request: HttpRequest<ByteRange>, onSent: (bytes: number) => void): Promise<HttpResponse>;
  assertUnchanged(): Promise<void>;
}

export function createFileChangedError(name: string, cause?: unknown): TollgateError {
  return new TollgateError('file_changed', `${name} was changed or deleted during the upload`, { cause });
}

export function* splitRange({ start, sizeBytes }: ByteRange, sliceBytes: number): Generator<ByteRange> {
  for (let offset = 0; offset < sizeBytes; offset += sliceBytes) {
    yield { start: start + offset, sizeBytes: Math.min(sliceBytes, sizeBytes - offset) };
  }
}

export function combineCrc32s(ranges: { crc32?: number; sizeBytes: number }[]): number {
  return ranges.reduce((joined, context) => combineCrc32(joined, context.crc32 ?? 0, context.sizeBytes), 0);
}
