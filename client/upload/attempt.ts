import { formatCrc32 } from '../../contract/crc32.ts';
import { hasCode, type TollgateError } from '../errors.ts';
import { mapConcurrently, Semaphore } from '../semaphore.ts';
import { splitIntoBatches, type UploadChunk } from './chunks.ts';
import type { LocalFile, UploadContext } from './context.ts';
import { READ_CONCURRENCY } from './declare.ts';
import { putChunk } from './put-chunk.ts';
import { combineCrc32s } from './source.ts';
import { UrlBatch } from './url-batch.ts';

export interface Destination {
  id: string;
  autoConfirm?: boolean;
  /** The files were declared just now, so there are no stored parts to list. */
  isNew?: boolean;
  /** Called under `autoConfirm`, before the request that may get the order charged. */
  onLastRequest?: () => void;
}

/** One pass over the files that are not stored yet. Hashing, signing and sending are pipelined. */
export class UploadAttempt {
  readonly #context: UploadContext;
  readonly #orderId: string;
  readonly #openedAtMs = Date.now();
  readonly #files: Map<LocalFile, { chunks: UploadChunk[]; remainingCount: number }>;
  /** The files whose last request has not begun. */
  readonly #uncommitted: Set<LocalFile>;
  readonly #autoConfirm: boolean;
  readonly #onLastRequest?: () => void;
  readonly #completionSemaphore = new Semaphore(READ_CONCURRENCY * 2);
  readonly #tasks: Promise<void>[] = [];
  #retryableError?: TollgateError;

  constructor(context: UploadContext, order: Destination, files: Map<LocalFile, UploadChunk[]>) {
    this.#context = context;
    this.#orderId = order.id;
    this.#autoConfirm = order.autoConfirm ?? false;
    this.#onLastRequest = order.onLastRequest;
    this.#files = new Map([...files].map(([local, chunks]) => [local, { chunks, remainingCount: chunks.length }]));
    this.#uncommitted = new Set(files.keys());
  }

  /** Resolves to the error that requires another attempt, if there is one. */
  async run(): Promise<TollgateError | undefined> {
    const chunks = [...this.#files.values()].flatMap((file) => file.chunks);
    const [stored, missing] = [chunks.filter((chunk) => chunk.stored), chunks.filter((chunk) => !chunk.stored)];
    await Promise.all([this.#hashStored(stored), this.#sendMissing(missing)]);
    await Promise.all(this.#tasks);
    this.#context.signal.throwIfAborted();
    return this.#retryableError;
  }

  async #hashStored(chunks: UploadChunk[]): Promise<void> {
    for (const chunk of chunks) {
      await this.#hashChunk(chunk);
      this.#finishAfter(Promise.resolve(), chunk);
    }
  }

  async #sendMissing(chunks: UploadChunk[]): Promise<void> {
    const context = this.#context;
    // A chunk keeps its permit during backoff, so an outage does not start every queued chunk.
    const semaphore = new Semaphore(context.connections.maxConnections);
    let signing: Promise<void> | undefined;
    for (const batch of splitIntoBatches(chunks, context.connections.maxConnections)) {
      await mapConcurrently(READ_CONCURRENCY, batch, (chunk) => this.#hashChunk(chunk));
      await signing;
      const urls = new UrlBatch(context, this.#orderId, batch, this.#openedAtMs);
      signing = urls.signAhead();
      const batchHasBegun = semaphore.withPermit(() => undefined);
      for (const chunk of batch) {
        const beforeSending = async (): Promise<void> =>
          chunk.partNumber ? undefined : this.#beforeCommit(chunk.local);
        const sending = semaphore.withPermit(() => putChunk(context, chunk, urls, beforeSending));
        this.#finishAfter(sending, chunk);
      }
      await batchHasBegun;
    }
  }

  async #hashChunk(chunk: UploadChunk): Promise<void> {
    if (!chunk.partNumber) return;
    chunk.crc32 = await this.#context.runStep((signal) => chunk.local.source.computeCrc32(chunk, signal));
  }

  #finishAfter(sending: Promise<void>, chunk: UploadChunk): void {
    this.#tasks.push(sending.then(() => this.#finishChunk(chunk)).catch(this.#context.fail));
  }

  async #finishChunk({ local, remote }: UploadChunk): Promise<void> {
    const file = this.#files.get(local);
    if (!file || --file.remainingCount > 0) return;
    try {
      if (remote.partSizeBytes) {
        await this.#completionSemaphore.withPermit(() => this.#completeMultipart(local, remote.id, file.chunks));
      }
      this.#uncommitted.delete(local);
      local.progress.stored = true;
    } catch (error) {
      // Parts from an earlier call have different content, or the store has dropped some.
      if (!hasCode(error, 'checksum_mismatch', 'upload_incomplete')) throw error;
      this.#retryableError = error;
    }
  }

  async #completeMultipart(local: LocalFile, fileId: string, chunks: UploadChunk[]): Promise<void> {
    const crc32 = formatCrc32(combineCrc32s(chunks));
    await this.#context.callWithUploadRetries(async (options) => {
      await local.source.assertUnchanged();
      await this.#beforeCommit(local);
      await this.#context.api.completeUpload(this.#orderId, fileId, { crc32, ...options });
    });
  }

  /** Under `autoConfirm` the last file to be stored confirms the order, so all files are checked before its last request. */
  async #beforeCommit(local: LocalFile): Promise<void> {
    this.#uncommitted.delete(local);
    if (!this.#autoConfirm || this.#uncommitted.size > 0) return;
    await assertAllUnchanged(this.#context);
    this.#onLastRequest?.();
  }
}

export async function assertAllUnchanged(context: UploadContext): Promise<void> {
  await mapConcurrently(READ_CONCURRENCY, context.files, ({ source }) => source.assertUnchanged());
}
