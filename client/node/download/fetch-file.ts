import { type FileHandle, open } from 'node:fs/promises';
import type { LimitFunction } from 'p-limit';
import { MiB } from '../../../contract/limits.ts';
import type { Download, FileDownload, StoreName } from '../../../contract/types/orders.ts';
import { TollgateError } from '../../errors.ts';
import { isTransientError, withRetries } from '../../retry.ts';
import { type ByteRange, splitRange } from '../../upload/source.ts';
import { findFileMismatch } from './checksums.ts';
import { streamObject } from './stream-object.ts';

const RANGE_BYTES: number = 16 * MiB;
const DEFAULT_RETRIES = 12;
/** A 4xx from the store is retried only to replace an expired URL or to try the other store. */
const MAX_REJECTIONS = 3;

export interface DownloadJob {
  file: FileDownload;
  signUrl(options: { prefer?: StoreName; signal: AbortSignal }): Promise<Pick<Download, 'url' | 'source'>>;
  limitConnections: LimitFunction;
  signal: AbortSignal;
  /** Of each range. @default 12 */
  retries?: number;
  onBytes(bytes: number): void;
  onRetry(error: TollgateError): void;
}

/** Writes `range` to `handle`. A retry resumes after the last byte written. */
async function fetchRange(
  job: DownloadJob,
  handle: FileHandle,
  range: ByteRange,
  getUrl: (failureCount: number) => Promise<string>,
): Promise<void> {
  const remaining = { ...range };
  let rejectionCount = 0;
  const shouldRetry = (error: TollgateError): boolean =>
    isTransientError(error) || (error.code === 'store_refused' && ++rejectionCount < MAX_REJECTIONS);
  async function fetchRemainingBytes(failureCount: number): Promise<void> {
    const requestRange = remaining.sizeBytes === job.file.size ? undefined : { ...remaining };
    for await (const chunk of streamObject(await getUrl(failureCount), requestRange, job.signal)) {
      await handle.writev([chunk], remaining.start);
      remaining.start += chunk.length;
      remaining.sizeBytes -= chunk.length;
      job.onBytes(chunk.length);
    }
  }
  const { retries = DEFAULT_RETRIES, signal, onRetry } = job;
  await withRetries(fetchRemainingBytes, { retries, signal, onRetry, shouldRetry });
}

const getOtherStore = (store?: StoreName): StoreName => (store === 'replica' ? 'primary' : 'replica');

/** Resolves to the store that served the last URL. */
async function fetchCopy(job: DownloadJob, path: string, prefer?: StoreName): Promise<StoreName | undefined> {
  const { file } = job;
  const failureController = new AbortController();
  const signal = AbortSignal.any([job.signal, failureController.signal]);
  let { url, source } = prefer ? ({} as Partial<Download>) : file;
  let preferredStore = prefer;
  async function getUrl(failureCount: number): Promise<string> {
    // The API may reach a store that this host cannot, so every second failure switches stores.
    if (failureCount > 0 && failureCount % 2 === 0) preferredStore = getOtherStore(source);
    if (failureCount > 0 || !url) ({ url, source } = await job.signUrl({ prefer: preferredStore, signal }));
    return url;
  }
  await using handle = await open(path, 'w');
  const scheduleRange = (range: ByteRange): Promise<void> =>
    job
      .limitConnections(fetchRange, { ...job, signal }, handle, range, getUrl)
      .catch((error) => failureController.abort(error));
  await Promise.all(Array.from(splitRange({ start: 0, sizeBytes: file.size }, RANGE_BYTES), scheduleRange));
  signal.throwIfAborted();
  return source;
}

/** Fetches ranges concurrently and verifies the file on disk. On a mismatch, retries once from the other store. */
export async function fetchFile(job: DownloadJob, path: string): Promise<void> {
  async function findChecksumError(): Promise<TollgateError | undefined> {
    const mismatch = await findFileMismatch(path, job.file, job.signal);
    return mismatch ? new TollgateError('checksum_mismatch', `Verification failed: ${mismatch}`) : undefined;
  }
  const source = await fetchCopy(job, path);
  const firstError = await findChecksumError();
  if (!firstError) return;
  job.onRetry(firstError);
  job.onBytes(-job.file.size);
  await fetchCopy(job, path, getOtherStore(source));
  const secondError = await findChecksumError();
  if (secondError) throw secondError;
}
