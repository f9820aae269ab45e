import type { ReplyOf } from '../../contract/types/api.ts';
import type { CallOptions } from '../api/calls.ts';
import { hasCode, TollgateError } from '../errors.ts';
import { generateId } from '../ids.ts';
import { getBackoffMs, isTransientError, sleep } from '../retry.ts';
import type { Claim } from './attempt.ts';
import { getErrorMessage } from './errors.ts';
import { withGracePeriod } from './signals.ts';
import type { Worker } from './worker.ts';

/** Caps the backoff at 4 s, which bounds the delay after an outage. */
const MAX_BACKOFF_EXPONENT = 4;
const MAX_RETRY_AFTER_MS = 60_000;

export type SendClaim = (options: CallOptions) => Promise<ReplyOf<'claimNextWork'>>;

/** The request may have taken effect. */
const isOutcomeUnknown = (error: unknown): error is TollgateError =>
  error instanceof TollgateError && (isTransientError(error) || hasCode(error, 'unexpected_reply'));

export function logClaimError({ log }: Worker, error: unknown): void {
  log({ level: 'warn', message: `Retrying a claim. ${getErrorMessage(error)}`, error });
}

/**
 * Retries under one idempotency key until `stopSignal`, so that a lost response does not strand a lease. For the same
 * reason, a request in flight is allowed to finish after `stopSignal`.
 */
export async function claimWork(worker: Worker, sendClaim: SendClaim, retries = Infinity): Promise<Claim | undefined> {
  const { stopSignal, graceMs } = worker;
  const idempotencyKey = generateId();
  for (let failureCount = 0; ; failureCount++) {
    try {
      const { job, inspection } = await withGracePeriod(stopSignal, graceMs, (signal) =>
        sendClaim({ idempotencyKey, signal, retries: 0 }),
      );
      const wasRetried = failureCount > 0;
      if (inspection) return { ...inspection, type: 'inspection', wasRetried };
      return job && { ...job, type: 'job', wasRetried };
    } catch (error) {
      if (!isOutcomeUnknown(error) || failureCount >= retries) throw error;
      logClaimError(worker, error);
      const backoffMs = getBackoffMs(Math.min(failureCount, MAX_BACKOFF_EXPONENT));
      await sleep(Math.min(error.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS) + backoffMs, stopSignal);
    }
  }
}
