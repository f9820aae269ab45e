import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, linkSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { Digests } from './digests.ts';

/** A byte range of a file. An object is a list of extents, so completing an upload or copying moves no bytes. */
export interface Extent {
  file: string;
  offset: number;
  size: number;
}

const BUFFER_BYTES = 1024 * 1024;

export function sliceExtents(extents: Extent[], start: number, size: number): Extent[] {
  let position = 0;
  return extents.flatMap((extent) => {
    const from = Math.max(start - position, 0);
    const to = Math.min(start + size - position, extent.size);
    position += extent.size;
    return from < to ? [{ file: extent.file, offset: extent.offset + from, size: to - from }] : [];
  });
}

/** Immutable files. Each file name belongs to one object or part; copies are hard links. */
export class Blobs {
  readonly #blobsDirectory: string;
  readonly #incomingDirectory: string;
  readonly #activeReads = new Map<Readable, Extent[]>();

  constructor(dir: string) {
    this.#blobsDirectory = join(dir, 'blobs');
    this.#incomingDirectory = join(dir, 'incoming');
    rmSync(this.#incomingDirectory, { recursive: true, force: true });
    for (const path of [this.#blobsDirectory, this.#incomingDirectory]) mkdirSync(path, { recursive: true });
  }

  async write(body: Readable, digests: Digests): Promise<Extent> {
    const file = randomUUID();
    const path = join(this.#incomingDirectory, file);
    const output = createWriteStream(path, { highWaterMark: BUFFER_BYTES });
    try {
      const written = pipeline(body, output);
      body.on('data', (chunk) => digests.update(chunk));
      await written;
      renameSync(path, join(this.#blobsDirectory, file));
      return { file, offset: 0, size: output.bytesWritten };
    } catch (error) {
      // Wait for the stream to close, or it could create the file after the removal.
      if (!output.closed) await new Promise<void>((resolve) => output.once('close', resolve));
      await rm(path, { force: true });
      throw error;
    }
  }

  read(extents: Extent[]): Readable {
    const stream = Readable.from(this.#readChunks(extents), { objectMode: false });
    this.#activeReads.set(stream, extents);
    return stream.once('close', () => this.#activeReads.delete(stream));
  }

  link(extents: Extent[]): Extent[] {
    return extents.map((extent) => {
      const file = randomUUID();
      linkSync(join(this.#blobsDirectory, extent.file), join(this.#blobsDirectory, file));
      return { ...extent, file };
    });
  }

  /** Defers removal until active downloads finish. Never rejects, because the catalog change is already committed. */
  async remove(extents: Extent[]): Promise<void> {
    const files = new Set(extents.map(({ file }) => file));
    const [reader] =
      [...this.#activeReads].find(([, readExtents]) => readExtents.some(({ file }) => files.has(file))) ?? [];
    if (reader) reader.once('close', () => this.remove(extents));
    else
      await Promise.all(
        [...files].map((file) => rm(join(this.#blobsDirectory, file), { force: true }).catch(console.error)),
      );
  }

  async *#readChunks(extents: Extent[]): AsyncGenerator<Buffer> {
    for (const { file, offset, size } of extents.filter((extent) => extent.size > 0)) {
      const range = { start: offset, end: offset + size - 1 };
      yield* createReadStream(join(this.#blobsDirectory, file), { ...range, highWaterMark: BUFFER_BYTES });
    }
  }
}
