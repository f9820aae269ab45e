import { Readable } from 'node:stream';
import { LAST_CHARACTER } from '../../../localstack/embedded/emulators/store.ts';
import { SortedKeys } from '../engine/sorted-keys.ts';

/** An in-memory store for the emulators, because disk I/O completes in an order that the seed does not determine. */
export class MemoryStore {
  readonly #json = new Map<string, string>();
  readonly #keys = new SortedKeys();

  get(key: string) {
    const json = this.#json.get(key);
    return json && JSON.parse(json);
  }

  set(key: string, value: unknown) {
    if (value === undefined) {
      if (this.#json.delete(key)) this.#keys.delete(key);
      return;
    }
    if (!this.#json.has(key)) this.#keys.add(key);
    this.#json.set(key, JSON.stringify(value));
  }

  deleteByPrefix(prefix: string) {
    for (const key of [...this.#keys.listRange(prefix, prefix + LAST_CHARACTER)]) this.set(key, undefined);
  }

  async flush() {}

  clone() {
    const copy = new MemoryStore();
    for (const [key, json] of this.#json) {
      copy.#keys.add(key);
      copy.#json.set(key, json);
    }
    return copy;
  }

  values({ gt, gte = `${gt}\0`, lte, lt = `${lte}\0`, reverse, limit = -1 }) {
    const range = this.#keys.listRange(gte, lt);
    const keys = reverse ? range.toArray().reverse().values() : range;
    return keys
      .take(limit < 0 ? Infinity : limit)
      .map((key) => this.get(key))
      .toArray();
  }

  listByPrefix(prefix: string, after?: string) {
    return this.values({
      ...(after === undefined ? { gte: prefix } : { gt: prefix + after }),
      lt: prefix + LAST_CHARACTER,
    });
  }
}

/** Nothing is ever removed, so that the model can still read an object's earlier bytes. */
export class MemoryBlobs {
  readonly #files: Buffer[] = [];

  async write({ body }, digests) {
    digests.update(body);
    // Copied, as a socket would, because the sender reuses its buffer after the response.
    return { file: this.#files.push(Buffer.from(body)) - 1, offset: 0, size: body.length };
  }

  chunks(extents) {
    return extents.map(({ file, offset, size }) => this.#files[file].subarray(offset, offset + size));
  }

  read(extents) {
    return Readable.from(this.chunks(extents));
  }

  link(extents) {
    return extents;
  }

  async remove() {}
}
