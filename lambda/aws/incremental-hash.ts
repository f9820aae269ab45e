import { createCRC64, createSHA256, type IHasher } from 'hash-wasm';
import type { Checksums } from './checksums.ts';

const NVME_POLYNOMIAL = '9a6c9329ac4bc9b5';

/** A checksum that consumes bytes in order. Its state is serializable, so that another invocation can resume it. */
export interface IncrementalHash {
  /** Call it in part order; the promises may resolve in any order. Resolves to the state after `part`. */
  add(part: Promise<Buffer>): Promise<string | undefined>;
  /** For bytes that are already in order. */
  update(bytes: Uint8Array): void;
  save(): string;
  finish(): Checksums;
}

function wrapHasher(name: keyof Checksums, hasher: IHasher, state?: string): IncrementalHash {
  if (state) hasher.load(Buffer.from(state, 'base64'));
  const save = (): string => Buffer.from(hasher.save()).toString('base64');
  let pendingState = Promise.resolve(state);
  return {
    add(part) {
      pendingState = Promise.all([part, pendingState]).then(([bytes]) => {
        hasher.update(bytes);
        return save();
      });
      return pendingState;
    },
    update: (bytes) => void hasher.update(bytes),
    save,
    finish: () => ({ [name]: hasher.digest('hex') }),
  };
}

/** Resolves to `undefined` for a CRC32, because part CRCs can be combined. */
export async function createIncrementalHash(expected: Checksums, state?: string): Promise<IncrementalHash | undefined> {
  if (expected.sha256) return wrapHasher('sha256', await createSHA256(), state);
  return expected.crc64nvme ? wrapHasher('crc64nvme', await createCRC64(NVME_POLYNOMIAL), state) : undefined;
}
