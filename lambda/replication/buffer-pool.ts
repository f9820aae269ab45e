import { MiB } from '../../contract/limits.ts';
import { sum } from '../lib/arrays.ts';

/** The process uses several times this much memory until released buffers and chunks are collected. */
const MAX_BUFFER_BYTES = 32 * MiB;

/** Page faults on fresh memory cost more than the MD5 of its contents, so large buffers are reused. */
const freeBuffers: Buffer[] = [];

function acquireBuffer(sizeBytes: number): Buffer {
  const index = freeBuffers.findIndex(({ length }) => length >= sizeBytes && length <= 2 * sizeBytes);
  return (index < 0 ? undefined : freeBuffers.splice(index, 1)[0]) ?? Buffer.allocUnsafe(sizeBytes);
}

function releaseBuffer(buffer: Buffer): void {
  if (buffer.length >= MiB) freeBuffers.unshift(buffer);
  while (sum(freeBuffers.map(({ length }) => length)) > MAX_BUFFER_BYTES) freeBuffers.pop();
}

/** Bounds the file bytes that one batch holds in memory. A request above the bound runs alone. */
export class BufferPool {
  #heldBytes = 0;
  readonly #waiting: { sizeBytes: number; admit: () => void }[] = [];

  /** `operation` receives a buffer that may contain another file's bytes, and must overwrite all of it. */
  async withBuffer<Result>(sizeBytes: number, operation: (buffer: Buffer) => Promise<Result>): Promise<Result> {
    await new Promise<void>((admit) => {
      this.#waiting.push({ sizeBytes, admit });
      this.#admitNext();
    });
    try {
      const buffer = acquireBuffer(sizeBytes);
      const result = await operation(buffer.subarray(0, sizeBytes));
      // Only after success: a request that failed may still be reading from it.
      releaseBuffer(buffer);
      return result;
    } finally {
      this.#heldBytes -= sizeBytes;
      this.#admitNext();
    }
  }

  #admitNext(): void {
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (this.#heldBytes > 0 && this.#heldBytes + next.sizeBytes > MAX_BUFFER_BYTES) return;
      this.#heldBytes += next.sizeBytes;
      this.#waiting.shift()?.admit();
    }
  }
}
