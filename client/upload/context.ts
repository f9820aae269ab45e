import type { ApiClient } from '../api/api-client.ts';
import type { CallOptions } from '../api/calls.ts';
import type { TollgateError } from '../errors.ts';
import type { ConnectionLimiter } from './connections.ts';
import { PauseController } from './pause.ts';
import { type FileProgress, type Progress, ProgressMeter } from './progress.ts';
import type { Source } from './source.ts';

export interface TransferOptions {
  signal?: AbortSignal;
  pauseController?: PauseController;
  /** Called up to ten times a second, and once more when every file is stored. */
  onProgress?: (progress: Progress) => void;
  /** Called with each failure that is about to be retried. */
  onRetry?: (error: TollgateError) => void;
}

/** What all of a client's uploads share. */
export interface Uploader {
  api: ApiClient;
  connections: ConnectionLimiter;
  multipartAboveBytes: number;
  retries: number;
  stallMs: number;
  /** Returns the digest in hex. */
  hashText(text: string): Promise<string>;
}

export interface LocalFile {
  source: Source;
  progress: FileProgress;
  /** Checksums of the whole file in hex, computed lazily. */
  crc32?: string;
  sha256?: string;
}

/** The state of one SDK call that takes `files`. */
export interface UploadContext extends Uploader {
  files: LocalFile[];
  meter: ProgressMeter;
  signal: AbortSignal;
  onRetry?: (error: TollgateError) => void;
  /** Runs an idempotent operation, which a pause restarts and an abort stops. */
  runStep<Result>(operation: (signal: AbortSignal) => Promise<Result>): Promise<Result>;
  /** Makes an idempotent API call with the client's few `retries`, so that a wrong `url` fails quickly. */
  callApi<Result>(request: (options: CallOptions) => Promise<Result>): Promise<Result>;
  /** Makes an idempotent API call with `uploadRetries`, for use once the order has been read or created. */
  callWithUploadRetries<Result>(request: (options: CallOptions) => Promise<Result>): Promise<Result>;
  /** Rejects the call with `error`, and aborts its pending operations. */
  fail(error: unknown): void;
  /** If the caller aborts, the call resolves to the result of `recover`, or rejects if that is `undefined`. */
  recoverFromAbort(recover: (() => Promise<unknown>) | undefined): void;
}

function createLocalFile(source: Source): LocalFile {
  return { source, progress: { name: source.name, size: source.size, sentBytes: 0, stored: false } };
}

/** Runs `operation`, and aborts all its pending requests on the first failure or abort. */
export function withUploadContext<Result>(
  uploader: Uploader,
  sources: Source[],
  { signal: callerSignal, pauseController = new PauseController(), onProgress, onRetry }: TransferOptions,
  operation: (context: UploadContext) => Promise<Result>,
): Promise<Result> {
  const failure = new AbortController();
  const signal = AbortSignal.any(callerSignal ? [callerSignal, failure.signal] : [failure.signal]);
  const fail = (error: unknown): void => failure.abort(error);
  const files = sources.map(createLocalFile);
  const report = (progress: Progress): void => {
    try {
      onProgress?.(progress);
    } catch (error) {
      fail(error);
    }
  };
  const meter = new ProgressMeter(
    files.map((file) => file.progress),
    onProgress && report,
  );
  const runStep: UploadContext['runStep'] = (operation) => pauseController.run(operation, signal);
  const callApi: UploadContext['callApi'] = (request) => runStep((signal) => request({ signal, onRetry }));
  const callWithUploadRetries: UploadContext['callWithUploadRetries'] = (request) =>
    runStep((signal) => request({ signal, onRetry, retries: uploader.retries }));

  let recover: (() => Promise<unknown>) | undefined;
  const recoverFromAbort: UploadContext['recoverFromAbort'] = (handler) => {
    recover = handler;
  };

  async function settleAbort(): Promise<Result> {
    const result = callerSignal?.aborted ? await recover?.() : undefined;
    if (result === undefined) throw signal.reason;
    return result as Result;
  }

  let onAbort = (): void => undefined;
  return new Promise<Result>((resolve) => {
    signal.throwIfAborted();
    onAbort = () => resolve(settleAbort());
    signal.addEventListener('abort', onAbort);
    operation({
      ...uploader,
      files,
      meter,
      signal,
      onRetry,
      runStep,
      callApi,
      callWithUploadRetries,
      fail,
      recoverFromAbort,
    }).then(resolve, fail);
  }).finally(() => {
    signal.removeEventListener('abort', onAbort);
    meter.stop();
    failure.abort();
  });
}
