import { crc32, createCRC32, createSHA256 } from 'hash-wasm';

type Hashers = Pick<typeof import('./portable-hashers.ts'), 'crc32' | 'createSHA256'>;

/** A CSP without `wasm-unsafe-eval` forbids compiling Wasm, and so does Cloudflare Workers. */
const loadingHashers: Promise<Hashers> = createCRC32().then(
  () => ({ crc32, createSHA256 }),
  () => import('./portable-hashers.ts'),
);

export const computeCrc32 = async (bytes: Uint8Array): Promise<number> =>
  Number.parseInt(await (await loadingHashers).crc32(bytes), 16);

export async function computeSha256(chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>): Promise<string> {
  const hasher = await (await loadingHashers).createSHA256();
  for await (const chunk of chunks) hasher.update(chunk);
  return hasher.digest('hex');
}

export const hashText = (text: string): Promise<string> => computeSha256([new TextEncoder().encode(text)]);
