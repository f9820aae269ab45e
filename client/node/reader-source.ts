import { createHash } from 'node:crypto';
import type { ClientRequest } from 'node:http';
import { crc32 } from 'node:zlib';
import { KiB } from '../../contract/limits.ts';
import type { ByteRange, Source, SourceMetadata } from '../upload/source.ts';
import { sendRequest } from './http.ts';

/** Each connection holds one read buffer, which bounds memory use. */
export const READ_BUFFER_BYTES: number = 512 * KiB;

export interface Reader {
  /** A chunk may be overwritten once the next is requested. */
  read(range: ByteRange): AsyncIterable<Uint8Array>;
  assertUnchanged(): Promise<void>;
}

/** Resolves once the chunk's memory is free again: true if it was sent, false if the request ended first. */
function writeChunk(outgoing: ClientRequest, chunk: Uint8Array): Promise<boolean> {
  return new Promise((resolve) => {
    const onClose = (): void => resolve(false);
    outgoing.once('close', onClose);
    outgoing.write(chunk, (error) => {
      outgoing.off('close', onClose);
      resolve(!error);
    });
  });
}

async function writeAll(
  outgoing: ClientRequest,
  chunks: AsyncIterable<Uint8Array>,
  onSent: (bytes: number) => void,
): Promise<void> {
  let sentBytes = 0;
  for await (const chunk of chunks) {
    if (!(await writeChunk(outgoing, chunk))) return;
    sentBytes += chunk.length;
    onSent(sentBytes);
  }
  outgoing.end();
}

export function createSource(metadata: SourceMetadata, { read, assertUnchanged }: Reader): Source {
  return {
    ...metadata,
    assertUnchanged,
    async computeCrc32(range, signal) {
      let crc = 0;
      for await (const chunk of read(range)) {
        signal.throwIfAborted();
        crc = crc32(chunk, crc);
      }
      return crc;
    },
    async computeSha256(signal) {
      const hash = createHash('sha256');
      for await (const chunk of read({ start: 0, sizeBytes: metadata.size })) {
        signal.throwIfAborted();
        hash.update(chunk);
      }
      return hash.digest('hex');
    },
    put({ body: range, headers, ...request }, onSent) {
      return sendRequest({
        ...request,
        headers: { ...headers, 'content-length': String(range.sizeBytes) },
        body: (outgoing) => writeAll(outgoing, read(range), onSent),
      });
    },
  };
}
