import { countWhile } from './sorted.ts';

const MAX_CHUNK_KEYS = 1024;

/** Distinct strings in order. They are kept in chunks, because inserting into one array of a million takes too long. */
export class SortedKeys {
  readonly #chunks: string[][] = [[]];

  add(key: string) {
    const [chunkIndex, keyIndex] = this.#locate(key);
    const chunk = this.#chunks[chunkIndex];
    chunk.splice(keyIndex, 0, key);
    if (chunk.length > MAX_CHUNK_KEYS) this.#chunks.splice(chunkIndex + 1, 0, chunk.splice(MAX_CHUNK_KEYS / 2));
  }

  delete(key: string) {
    const [chunkIndex, keyIndex] = this.#locate(key);
    this.#chunks[chunkIndex].splice(keyIndex, 1);
    if (this.#chunks[chunkIndex].length === 0 && this.#chunks.length > 1) this.#chunks.splice(chunkIndex, 1);
  }

  /** The keys from `start` up to, but not including, `end`. */
  *listRange(start: string, end: string) {
    for (let [chunkIndex, keyIndex] = this.#locate(start); chunkIndex < this.#chunks.length; chunkIndex++) {
      for (const chunk = this.#chunks[chunkIndex]; keyIndex < chunk.length; keyIndex++) {
        if (chunk[keyIndex] >= end) return;
        yield chunk[keyIndex];
      }
      keyIndex = 0;
    }
  }

  /** The position of the first key that is not less than `key`. */
  #locate(key: string) {
    const chunkIndex = Math.min(
      countWhile(this.#chunks, (chunk) => chunk.at(-1) < key),
      this.#chunks.length - 1,
    );
    return [chunkIndex, countWhile(this.#chunks[chunkIndex], (other) => other < key)];
  }
}
