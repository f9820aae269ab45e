import { hasCode } from '../errors.ts';
import { sleep } from '../retry.ts';
import { Attempt, type Claim } from './attempt.ts';
import { claimWork, logClaimError, type SendClaim } from './claim.ts';
import { withGracePeriod } from './signals.ts';
import type { WorkOptions } from './types.ts';
import { resolveWorkerConfig, type Worker, type WorkType } from './worker.ts';

/** With two grace periods, fits the 30 s that ECS and Kubernetes allow between SIGTERM and SIGKILL. */
export const DEFAULT_SHUTDOWN_SECONDS = 20;
const GRACE_MS = 4000;

/**
 * An idle loop alternates a long poll and a pause, because Lambda bills the wait. While one type of work is at its
 * concurrency limit, the poll does not wait: it would delay the next claim of that type.
 */
const LONG_POLL = { waitSeconds: 1, intervalMs: 1600 };
const SHORT_POLL = { waitSeconds: undefined, intervalMs: 1100 };
const REFUSED_CLAIM_DELAY_MS = 5000;

class WorkLoop {
  readonly #worker: Worker;
  readonly #kinds?: string[];
  readonly #types: WorkType[];
  readonly #stopController: AbortController;
  readonly #attempts = new Map<Promise<unknown>, WorkType>();
  /** Aborted when an attempt ends. */
  #pauseController = new AbortController();
  #failure?: { error: unknown };
  #hasConnected = false;

  constructor(worker: Worker, kinds: string[] | undefined, stopController: AbortController) {
    this.#worker = worker;
    this.#kinds = kinds;
    this.#types = [...(worker.handler ? ['job' as const] : []), ...(worker.inspect ? ['inspection' as const] : [])];
    this.#stopController = stopController;
  }

  async run(): Promise<void> {
    const { stopSignal } = this.#worker;
    while (!stopSignal.aborted) {
      this.#pauseController = new AbortController();
      const pauseMs = await this.#poll().catch((error: unknown) => this.#handleClaimError(error));
      const signal = AbortSignal.any([stopSignal, this.#pauseController.signal]);
      if (pauseMs > 0) await sleep(pauseMs, signal).catch(() => undefined);
    }
    await Promise.all(this.#attempts.keys());
    if (this.#failure) throw this.#failure.error;
  }

  /** Resolves to the pause before the next poll. */
  async #poll(): Promise<number> {
    const runningTypes = [...this.#attempts.values()];
    const types = this.#types.filter(
      (type) => runningTypes.filter((runningType) => runningType === type).length < this.#worker.concurrency,
    );
    const { waitSeconds, intervalMs } = types.length === this.#types.length ? LONG_POLL : SHORT_POLL;
    if (types.length === 0) return intervalMs;
    const startedAtMs = performance.now();
    const claim = await claimWork(this.#worker, this.#buildClaimRequest(types, waitSeconds));
    this.#hasConnected = true;
    if (!claim) return startedAtMs + intervalMs - performance.now();
    this.#startAttempt(claim);
    return 0;
  }

  #buildClaimRequest(types: WorkType[], waitSeconds?: number): SendClaim {
    const { api, leaseSeconds } = this.#worker;
    const body = { kinds: this.#kinds, leaseSeconds, waitSeconds };
    if (!types.includes('inspection')) return (options) => api.claimNextJob({ ...body, ...options });
    if (types.includes('job')) return (options) => api.claimNextWork({ ...body, ...options });
    return async (options) => ({ inspection: (await api.claimNextInspection({ ...body, ...options })).job });
  }

  /** A refused first claim is a configuration error. A later one may be temporary, as during a key rotation. */
  #handleClaimError(error: unknown): number {
    if (!this.#hasConnected && hasCode(error, 'unauthenticated', 'forbidden', 'invalid_input')) this.#fail(error);
    else if (!this.#worker.stopSignal.aborted) logClaimError(this.#worker, error);
    return REFUSED_CLAIM_DELAY_MS;
  }

  #startAttempt(claim: Claim): void {
    const attempt = new Attempt(this.#worker, claim)
      .run()
      .catch((error: unknown) => this.#fail(error))
      .finally(() => {
        this.#attempts.delete(attempt);
        this.#pauseController.abort();
      });
    this.#attempts.set(attempt, claim.type);
  }

  #fail(error: unknown): void {
    this.#failure ??= { error };
    this.#stopController.abort();
  }
}

export async function runWorkLoop(api: Worker['api'], options: WorkOptions): Promise<void> {
  const config = resolveWorkerConfig(options);
  const { kinds, signal, releaseSignal, shutdownSeconds = DEFAULT_SHUTDOWN_SECONDS } = options;
  if (!(shutdownSeconds >= 0)) throw new RangeError(`shutdownSeconds must be at least 0, got ${shutdownSeconds}`);
  const stopController = new AbortController();
  const stopSignal = AbortSignal.any([stopController.signal, signal, releaseSignal].filter((source) => !!source));
  await withGracePeriod(stopSignal, shutdownSeconds * 1000, (expirySignal) => {
    const interruptSignal = AbortSignal.any([expirySignal, releaseSignal].filter((source) => !!source));
    return new WorkLoop(
      { ...config, api, stopSignal, interruptSignal, graceMs: GRACE_MS },
      kinds,
      stopController,
    ).run();
  });
}
