import pLimit, { type LimitFunction } from 'p-limit';
import { isOverload, isThrottlingError } from '../aws/errors.ts';
import { toErrorInfo } from '../lib/errors.ts';
import { retryOnError } from '../lib/retry.ts';
import { runBestEffort, type Services } from '../services.ts';
import { acquirePermits, LEASE_MS, lowerLimit, PERMITS_PER_BATCH, releasePermits } from './semaphore.ts';

const MAX_THROTTLED_ATTEMPTS = 4;
const PERMIT_POLL_MS = 60;
/** A batch of large files runs for minutes, and the limit can rise only when permits are released. */
const RENEW_AFTER_MS = LEASE_MS / 6;

/** Limits one batch's concurrent requests to the replica to the permits that it holds. */
export class ConcurrencyLimiter {
  /** When a request last succeeded. */
  lastSuccessAt = 0;
  readonly #services: Services;
  readonly #assertCanContinue: () => void;
  readonly #holderId: string;
  readonly #requests: LimitFunction = pLimit(1);
  #acquisition?: Promise<void>;
  #pendingRelease?: Promise<void>;
  #acquiredAt?: number;

  constructor(services: Services, assertCanContinue: () => void) {
    this.#services = services;
    this.#assertCanContinue = assertCanContinue;
    this.#holderId = services.clock.nonce();
  }

  /** Used while there is no shared limit, until the store throttles a request. */
  skipSemaphore(): void {
    this.#acquisition = Promise.resolve();
    this.#requests.concurrency = PERMITS_PER_BATCH;
  }

  send<Output>(request: () => Promise<Output>): Promise<Output> {
    return retryOnError(this.#services.clock, MAX_THROTTLED_ATTEMPTS, isThrottlingError, () =>
      this.#requests(() => this.#sendWithPermit(request)),
    );
  }

  async close(): Promise<void> {
    this.#releaseIfOlderThan(-Infinity);
    await this.#pendingRelease;
  }

  async #sendWithPermit<Output>(request: () => Promise<Output>): Promise<Output> {
    const { clock } = this.#services;
    this.#releaseIfOlderThan(RENEW_AFTER_MS);
    this.#acquisition ??= this.#acquire();
    const acquisition = this.#acquisition;
    await acquisition;
    this.#assertCanContinue();
    const sentAt = clock.now();
    try {
      const output = await request();
      this.lastSuccessAt = clock.now();
      return output;
    } catch (error) {
      if (isOverload(error) && acquisition === this.#acquisition)
        this.#release(lowerLimit(this.#services, this.#holderId, sentAt));
      throw error;
    }
  }

  #releaseIfOlderThan(ageMs: number): void {
    if (this.#acquiredAt === undefined || this.#services.clock.now() - this.#acquiredAt <= ageMs) return;
    this.#release(releasePermits(this.#services, this.#holderId, this.#acquiredAt));
  }

  /** The next request acquires permits again. */
  #release(update: Promise<void>): void {
    this.#requests.concurrency = 1;
    this.#acquisition = undefined;
    this.#acquiredAt = undefined;
    this.#pendingRelease = runBestEffort(this.#services, 'release permits', update);
  }

  async #acquire(): Promise<void> {
    const { clock, log } = this.#services;
    await this.#pendingRelease;
    for (;;) {
      this.#assertCanContinue();
      // A semaphore error must not count as a failed attempt of the batch's files.
      const permits = await acquirePermits(this.#services, this.#holderId).catch((error: unknown) => {
        log.warn('Could not acquire permits; continuing with a concurrency of 1', { cause: toErrorInfo(error) });
        return 1;
      });
      if (permits !== 0) {
        this.#acquiredAt = permits === undefined ? undefined : clock.now();
        this.#requests.concurrency = permits ?? PERMITS_PER_BATCH;
        return;
      }
      await clock.sleep(PERMIT_POLL_MS * (0.5 + clock.random()));
    }
  }
}
