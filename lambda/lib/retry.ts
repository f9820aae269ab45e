import { getMaxJitterSeconds } from '../../contract/limits.ts';
import { type Clock, SECOND_MS } from './clock.ts';
import { ApiError } from './errors.ts';

export interface RetrySchedule {
  baseDelaySeconds: number;
  maxDelaySeconds: number;
}

/** The time of the retry that follows failed attempt `attempt`. The delay is whole seconds, as SQS visibility is. */
export function getNextRetryTime(clock: Clock, schedule: RetrySchedule, attempt: number): number {
  const delaySeconds = Math.min(schedule.baseDelaySeconds * 2 ** (attempt - 1), schedule.maxDelaySeconds);
  const jitterSeconds = Math.floor(clock.random() * (getMaxJitterSeconds(delaySeconds) + 1));
  return clock.now() + (delaySeconds + jitterSeconds) * SECOND_MS;
}

/** Full jitter, so that concurrent callers do not retry in step. */
export function sleepWithJitter(clock: Clock, attemptIndex: number): Promise<void> {
  return clock.sleep(clock.random() * Math.min(25 * 2 ** attemptIndex, SECOND_MS));
}

export const CONFLICT: unique symbol = Symbol('conflict');
const MAX_CONFLICT_ATTEMPTS = 24;
/** Leaves margin within the gateway's 29-second timeout. */
const CONFLICT_TIMEOUT_MS = 15 * SECOND_MS;

/**
 * Retries `operation` while it returns `CONFLICT`. Exhaustion says nothing about the state, so it is a 503 and never a
 * 402 or a 409.
 */
export async function retryOnConflict<Result>(
  clock: Clock,
  operation: (attemptIndex: number) => Promise<Result | typeof CONFLICT>,
): Promise<Result> {
  const deadline = clock.now() + CONFLICT_TIMEOUT_MS;
  for (let attemptIndex = 0; attemptIndex < MAX_CONFLICT_ATTEMPTS && clock.now() < deadline; attemptIndex++) {
    const result = await operation(attemptIndex);
    if (result !== CONFLICT) return result;
    await sleepWithJitter(clock, attemptIndex);
  }
  throw new ApiError('unavailable', 'Concurrent requests kept changing the same record. Retry the request.');
}

/** Runs `operation` up to `maxAttempts` times with jitter, for as long as `shouldRetry` accepts its error. */
export async function retryOnError<Result>(
  clock: Clock,
  maxAttempts: number,
  shouldRetry: (error: unknown) => boolean,
  operation: () => Promise<Result>,
): Promise<Result> {
  for (let attemptIndex = 0; ; attemptIndex++) {
    try {
      return await operation();
    } catch (error) {
      if (attemptIndex + 1 === maxAttempts || !shouldRetry(error)) throw error;
    }
    await sleepWithJitter(clock, attemptIndex);
  }
}
