import { createCipheriv, hash } from 'node:crypto';

const POOL_BYTES = 4096;

/** A pseudorandom generator whose output depends only on `seed`. */
export function createSeededRandom(seed: number | string) {
  const stream = createCipheriv('aes-256-ctr', hash('sha256', String(seed), 'buffer'), Buffer.alloc(16));
  const nextBytes = (byteCount: number) => stream.update(Buffer.alloc(byteCount));
  let pool = Buffer.alloc(0);
  let offset = 0;

  function nextFloat() {
    if (offset === pool.length) [pool, offset] = [nextBytes(POOL_BYTES), 0];
    offset += 4;
    return pool.readUInt32LE(offset - 4) / 2 ** 32;
  }

  /** `min` and `max` are inclusive. */
  const nextInt = (min: number, max: number) => min + Math.floor(nextFloat() * (max - min + 1));
  return {
    nextFloat,
    nextBytes,
    nextInt,
    nextNonce: () => nextBytes(16).toString('hex'),
    nextBoolean: (probability: number) => nextFloat() < probability,
    pickItem: <Item>(items: readonly Item[]) => items[nextInt(0, items.length - 1)],
    /** Each order of magnitude between `min` and `max` is equally likely, so both short and long delays occur. */
    nextLogUniform: (min: number, max: number) => Math.floor(min * (max / min) ** nextFloat()),
  };
}

export type SeededRandom = ReturnType<typeof createSeededRandom>;
