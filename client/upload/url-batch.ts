import { formatCrc32 } from '../../contract/crc32.ts';
import type { Upload, UploadGrant, UploadRequest } from '../../contract/types/orders.ts';
import type { CallOptions, Calls } from '../api/calls.ts';
import { hasCode, TollgateError } from '../errors.ts';
import type { UploadChunk } from './chunks.ts';
import type { UploadContext } from './context.ts';

/** `stored`: the server already has the whole file. */
type Target = Upload | 'stored';

/** A URL younger than this is used regardless of `expiresAt`, because the local clock may be skewed. */
const MIN_URL_LIFETIME_MS = 60_000;

function buildUploadRequests(chunks: UploadChunk[]): UploadRequest[] {
  return [...Map.groupBy(chunks, ({ remote }) => remote.id)].map(([id, fileChunks]) => {
    const parts = fileChunks.flatMap(({ partNumber }) => partNumber ?? []);
    if (parts.length === 0) return { id };
    return { id, parts, crc32s: fileChunks.map(({ crc32 = 0 }) => formatCrc32(crc32)), listStored: false };
  });
}

/** Like `api.signUploads`, but files that are all stored are not an error once the order has been confirmed. */
export async function signUploads(
  api: Calls,
  orderId: string,
  files: UploadRequest[],
  options: CallOptions,
): Promise<UploadGrant[]> {
  try {
    return (await api.signUploads(orderId, { files, ...options })).files;
  } catch (error) {
    if (!hasCode(error, 'wrong_state')) throw error;
    // A PUT whose response was lost may have been the last, or another tab may have finished the order.
    const order = await api.getOrder(orderId, { signal: options.signal });
    const stored = order.files.filter(({ status }) => status === 'STORED');
    if (files.every((file) => stored.some(({ id }) => id === file.id))) return stored;
    throw error;
  }
}

function extractTarget(grant: UploadGrant | undefined, { partNumber = 0, local }: UploadChunk): Target {
  if (grant?.status === 'STORED') return 'stored';
  if (grant?.upload) return grant.upload;
  const url = grant?.partUrls?.[partNumber];
  if (!url) throw new TollgateError('unexpected_reply', `The signUploads response has no URL for ${local.source.name}`);
  return { method: 'PUT', url, headers: grant.partHeaders?.[partNumber] ?? {}, expiresAt: grant.expiresAt ?? '' };
}

/** The presigned URLs of one batch of chunks, which are signed and refreshed in one API call. */
export class UrlBatch {
  readonly #context: UploadContext;
  readonly #orderId: string;
  readonly #chunks: UploadChunk[];
  readonly #targets = new Map<UploadChunk, Target>();
  #signedAtMs: number;
  #signing?: Promise<void>;

  constructor(context: UploadContext, orderId: string, chunks: UploadChunk[], openedAtMs: number) {
    this.#context = context;
    this.#orderId = orderId;
    this.#chunks = chunks;
    this.#signedAtMs = openedAtMs;
    for (const chunk of chunks) if (chunk.remote.upload) this.#targets.set(chunk, chunk.remote.upload);
  }

  /** Never rejects: `getTarget` signs again for a chunk that has no URL, and reports the failure. */
  async signAhead(): Promise<void> {
    const unsigned = this.#chunks.filter((chunk) => !this.#targets.has(chunk));
    if (unsigned.length > 0) await this.#sign(unsigned).catch(() => undefined);
  }

  async getTarget(chunk: UploadChunk): Promise<Target> {
    let target = this.#targets.get(chunk);
    if (target && this.#hasExpired(target)) target = undefined;
    while (!target) {
      this.discard(chunk);
      await this.#sign(this.#chunks.filter(({ stored }) => !stored));
      target = this.#targets.get(chunk);
    }
    return target;
  }

  discard(chunk: UploadChunk): void {
    this.#targets.delete(chunk);
  }

  #hasExpired(target: Target): boolean {
    const now = Date.now();
    return target !== 'stored' && now > Date.parse(target.expiresAt) && now - this.#signedAtMs > MIN_URL_LIFETIME_MS;
  }

  #sign(chunks: UploadChunk[]): Promise<void> {
    this.#signing ??= this.#fetchTargets(chunks).finally(() => {
      this.#signing = undefined;
    });
    return this.#signing;
  }

  async #fetchTargets(chunks: UploadChunk[]): Promise<void> {
    const { api, signal } = this.#context;
    const granted = await signUploads(api, this.#orderId, buildUploadRequests(chunks), { signal, retries: 0 });
    const grants = new Map(granted.map((grant) => [grant.id, grant]));
    for (const chunk of chunks) this.#targets.set(chunk, extractTarget(grants.get(chunk.remote.id), chunk));
    this.#signedAtMs = Date.now();
  }
}
