import { hasCode, TollgateError } from './errors.ts';

const BASE_DELAY_MS = 250;
const MAX_DELAY_MS = 15_000;
const MAX_RETRY_AFTER_MS = 120_000;
const TRANSIENT_STATUSES = [408, 429, 500, 502, 503, 504];

export interface RetryOptions {
  retries: number;
  signal?: AbortSignal;
  /** @default isTransientError */
  shouldRetry?: (error: TollgateError) => boolean;
  onRetry?: (error: TollgateError) => void;
}

export function isTransientError(error: TollgateError): boolean {
  return TRANSIENT_STATUSES.includes(error.status ?? 0) || hasCode(error, 'network', 'stalled');
}

export function getBackoffMs(failureCount: number): number {
  return Math.min(BASE_DELAY_MS * 2 ** failureCount, MAX_DELAY_MS) * (0.5 + Math.random() / 2);
}

/** Keeps listeners off a shared signal, because Node warns of a leak above ten listeners. */
export const createChildSignal = (signal?: AbortSignal): AbortSignal => AbortSignal.any(signal ? [signal] : []);

export function sleep(ms: number, sharedSignal?: AbortSignal): Promise<void> {
  const signal = createChildSignal(sharedSignal);
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const abort = (): void => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal.removeEventListener('abort', abort);
      resolve();
    }, ms);
    signal.addEventListener('abort', abort);
  });
}

export async function withRetries<Result>(
  attempt: (failureCount: number) => Promise<Result>,
  { retries, signal, shouldRetry = isTransientError, onRetry }: RetryOptions,
): Promise<Result> {
  for (let failureCount = 0; ; failureCount++) {
    try {
      signal?.throwIfAborted();
      return await attempt(failureCount);
    } catch (error) {
      signal?.throwIfAborted();
      if (!(error instanceof TollgateError) || failureCount >= retries || !shouldRetry(error)) throw error;
      onRetry?.(error);
      await sleep(Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS) + getBackoffMs(failureCount), signal);
      // Time offline does not count against `retries`.
      while (globalThis.navigator?.onLine === false) await sleep(BASE_DELAY_MS, signal);
    }
  }
}
