import { type Algorithm, computeDigests, type Digests } from '../../../client/node/download/checksums.ts';
import { streamObject } from '../../../client/node/download/stream-object.ts';
import { isTransientError, withRetries } from '../../../client/retry.ts';

const RETRIES = 3;

interface HashOptions {
  /** Computed in addition to SHA-256. */
  algorithm?: Algorithm;
  onBytes?(bytes: number): void;
}

/** Hashes an object without storing it. A retry requests a new URL, because the first may have expired. */
export function hashUrl(
  getUrl: (isRetry: boolean) => Promise<string>,
  { algorithm = 'sha256', onBytes }: HashOptions = {},
): Promise<Digests> {
  async function* readChunks(isRetry: boolean): AsyncGenerator<Buffer> {
    for await (const chunk of streamObject(await getUrl(isRetry))) {
      onBytes?.(chunk.length);
      yield chunk;
    }
  }
  return withRetries((failures) => computeDigests(readChunks(failures > 0), ['sha256', algorithm]), {
    retries: RETRIES,
    shouldRetry: (error) => isTransientError(error) || error.code === 'store_refused',
  });
}
