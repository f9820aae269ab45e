import { Crc32Js, Sha256Js } from '@smithy/core/checksum';

// The two functions of `hash-wasm` that the uploader uses.

interface Sha256Hasher {
  update(bytes: Uint8Array): unknown;
  digest(encoding: 'hex'): string | Promise<string>;
}

const toHex = (bytes: Uint8Array): string => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

export async function crc32(bytes: Uint8Array): Promise<string> {
  const hasher = new Crc32Js();
  hasher.update(bytes);
  return toHex(await hasher.digest());
}

export async function createSHA256(): Promise<Sha256Hasher> {
  const hasher = new Sha256Js();
  return { update: (bytes) => hasher.update(bytes), digest: async () => toHex(await hasher.digest()) };
}
