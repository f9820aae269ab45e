import { createS3Error } from './errors.ts';

const MAX_LINE_CHARS = 1024;
const CHUNK_HEADER = /^([\da-f]+)(;chunk-signature=.*)?$/i;

/**
 * Decodes an `aws-chunked` body, and adds its trailers to `trailers`. Chunk signatures are not verified; the request's
 * own signature has authenticated the caller.
 */
export async function* decodeAwsChunked(
  source: AsyncIterable<Buffer>,
  trailers: Record<string, string>,
): AsyncGenerator<Buffer> {
  let remainingBytes = 0;
  let isPastLastChunk = false;
  let partialLine = '';

  function parseLine(line: string): void {
    const [, name, value = ''] = /^([\w-]+):\s*(.*)$/.exec(line) ?? [];
    const [, sizeHex] = CHUNK_HEADER.exec(line) ?? [];
    if (isPastLastChunk && name) trailers[name.toLowerCase()] = value;
    else if (!isPastLastChunk && sizeHex) {
      remainingBytes = Number.parseInt(sizeHex, 16);
      isPastLastChunk = remainingBytes === 0;
    } else if (line) throw createS3Error('IncompleteBody', 'The aws-chunked body has a malformed chunk or trailer.');
  }

  for await (const buffer of source) {
    for (let offset = 0; offset < buffer.length; ) {
      if (remainingBytes > 0) {
        const data = buffer.subarray(offset, offset + remainingBytes);
        remainingBytes -= data.length;
        offset += data.length;
        yield data;
        continue;
      }
      const lineEnd = buffer.indexOf('\n', offset) + 1 || buffer.length;
      partialLine += buffer.toString('latin1', offset, lineEnd);
      offset = lineEnd;
      if (partialLine.length > MAX_LINE_CHARS)
        throw createS3Error('IncompleteBody', `The aws-chunked body has a line of over ${MAX_LINE_CHARS} characters.`);
      if (!partialLine.endsWith('\n')) continue;
      parseLine(partialLine.trim());
      partialLine = '';
    }
  }
  if (!isPastLastChunk) throw createS3Error('IncompleteBody', 'The aws-chunked body ends before its last chunk.');
}
