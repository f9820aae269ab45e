import type { Upload } from '../../contract/types/orders.ts';
import { hasCode, TollgateError } from '../errors.ts';
import { type HttpResponse, isSuccess, parseRetryAfterMs } from '../http.ts';
import { isTransientError, withRetries } from '../retry.ts';
import type { UploadChunk } from './chunks.ts';
import type { UploadContext } from './context.ts';
import type { UrlBatch } from './url-batch.ts';

/** A retry fixes an expired URL or a corrupted body. This many rejections, each with a new URL, are permanent. */
const MAX_REJECTIONS = 4;
const HTTP_PRECONDITION_FAILED = 412;
/** S3's error codes for a write conflict and an idle timeout, which are transient despite their 4xx status. */
const TRANSIENT_STORE_ERROR = /: (ConditionalRequestConflict|RequestTimeout|OperationAborted)$/;
const MAX_STALL_MULTIPLIER = 8;

function createStoreError(response: HttpResponse, name: string): TollgateError {
  // Only the code: the rest of S3's message can quote the signature.
  const reason = /<Code>(\w+)</.exec(response.text)?.[1] ?? `status ${response.status}`;
  const code = /Digest|Checksum|Mismatch/.test(reason) ? 'checksum_mismatch' : 'store_refused';
  const details = { status: response.status, retryAfterMs: parseRetryAfterMs(response) };
  return new TollgateError(code, `The store refused ${name}: ${reason}`, details);
}

async function sendPut(
  context: UploadContext,
  chunk: UploadChunk,
  target: Upload,
  stallMs: number,
  signal: AbortSignal,
): Promise<void> {
  const { source, progress } = chunk.local;
  let countedBytes = 0;
  let isSettled = false;
  const reportSentBytes = (sentBytes: number): void => {
    if (!isSettled) context.meter.add(progress, sentBytes - countedBytes);
    countedBytes = sentBytes;
  };
  try {
    const response = await source.put({ ...target, body: chunk, stallMs, signal }, reportSentBytes);
    if (!isSuccess(response) && response.status !== HTTP_PRECONDITION_FAILED)
      throw createStoreError(response, source.name);
    reportSentBytes(chunk.sizeBytes);
  } catch (error) {
    reportSentBytes(0);
    // A changed file causes a connection error or a checksum mismatch, which must not be retried.
    await source.assertUnchanged();
    throw error;
  } finally {
    isSettled = true;
  }
}

export async function putChunk(
  context: UploadContext,
  chunk: UploadChunk,
  urls: UrlBatch,
  beforeSending: () => Promise<void>,
): Promise<void> {
  let rejectionCount = 0;
  const shouldRetry = (error: TollgateError): boolean =>
    isTransientError(error) ||
    (hasCode(error, 'store_refused', 'checksum_mismatch') &&
      (TRANSIENT_STORE_ERROR.test(error.message) || ++rejectionCount < MAX_REJECTIONS));

  async function attemptPut(failureCount: number, signal: AbortSignal): Promise<void> {
    const target = await urls.getTarget(chunk);
    // Each URL is used once. Signing again also reveals whether the previous PUT was stored.
    urls.discard(chunk);
    if (target === 'stored') return context.meter.add(chunk.local.progress, chunk.sizeBytes);
    await beforeSending();
    await sendPut(context, chunk, target, context.stallMs * Math.min(failureCount + 1, MAX_STALL_MULTIPLIER), signal);
  }

  await withRetries(
    (failureCount) =>
      context.runStep((signal) => context.connections.runRequest(() => attemptPut(failureCount, signal), signal)),
    {
      retries: context.retries,
      signal: context.signal,
      onRetry: context.onRetry,
      shouldRetry,
    },
  );
  chunk.stored = true;
}
