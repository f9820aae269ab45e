import { limits } from '../../contract/limits.ts';
import type { Job, JobProgress } from '../../contract/types/orders.ts';
import { TollgateError } from '../errors.ts';
import { getBackoffMs, sleep } from '../retry.ts';
import { getErrorMessage, isLeaseEnded } from './errors.ts';
import { withTimeout } from './signals.ts';
import type { Worker } from './worker.ts';

/** Bounds how long a handler keeps running after an admin has ended its job. */
const MAX_INTERVAL_MS = 10_000;
const PROGRESS_INTERVAL_MS = 1000;
const MIN_REQUEST_TIMEOUT_MS = 3000;

/** Renews one lease in the background, and carries its progress. It uses no wall-clock time, which may be skewed. */
export class Heartbeat {
  readonly #worker: Worker;
  readonly #job: Job;
  readonly #intervalMs: number;
  readonly #lossController = new AbortController();
  readonly #stopController = new AbortController();
  #renewedAtMs = performance.now();
  #failureCount = 0;
  #progress?: JobProgress;
  #sentProgress?: JobProgress;
  /** When false, only the server's refusal ends the lease. The server honors an expired one until it reassigns the job. */
  abortsOnExpiry = true;

  constructor(worker: Worker, job: Job) {
    this.#worker = worker;
    this.#job = job;
    this.#intervalMs = Math.min((worker.leaseSeconds * 1000) / 3, MAX_INTERVAL_MS);
    void this.#renewUntilStopped();
  }

  /** Aborts when the lease is lost. */
  get signal(): AbortSignal {
    return this.#lossController.signal;
  }

  /** Clamps instead of throwing, because an inexact estimate must not fail a job. */
  setProgress(rawFraction: number, rawMessage?: string): void {
    const fraction = Math.min(Math.max(Number(rawFraction) || 0, 0), 1);
    const message = rawMessage ? String(rawMessage).slice(0, limits.progressMessageChars).toWellFormed() : undefined;
    if (fraction !== this.#progress?.fraction || message !== this.#progress.message) {
      this.#progress = { fraction, message };
    }
  }

  stop(): void {
    this.#stopController.abort();
  }

  async renewLease(): Promise<void> {
    const { api, leaseSeconds, log } = this.#worker;
    const { order, lease } = this.#job;
    const [sentAtMs, progress] = [performance.now(), this.#progress];
    const timeoutMs = Math.max(this.#intervalMs, MIN_REQUEST_TIMEOUT_MS);
    try {
      await withTimeout(this.#stopController.signal, timeoutMs, (signal) =>
        api.heartbeat(order.id, { leaseToken: lease.token, progress, signal, retries: 0 }),
      );
      [this.#renewedAtMs, this.#sentProgress, this.#failureCount] = [sentAtMs, progress, 0];
    } catch (error) {
      if (this.#stopController.signal.aborted) return;
      if (isLeaseEnded(error)) return this.#loseLease(error);
      // Only a heartbeat sent after the expiry counts, so that a handler which blocked the event loop keeps its job.
      if (this.abortsOnExpiry && sentAtMs - this.#renewedAtMs >= leaseSeconds * 1000) {
        const message = `No heartbeat succeeded within leaseSeconds (${leaseSeconds})`;
        return this.#loseLease(new TollgateError('lease_lost', message, { cause: error, orderId: order.id }));
      }
      this.#failureCount++;
      log({ level: 'warn', orderId: order.id, message: `Retrying a heartbeat. ${getErrorMessage(error)}`, error });
    }
  }

  #loseLease(error: unknown): void {
    this.stop();
    this.#lossController.abort(error);
  }

  async #renewUntilStopped(): Promise<void> {
    const { signal } = this.#stopController;
    while (!signal.aborted) {
      const delayMs = this.#failureCount > 0 ? getBackoffMs(this.#failureCount - 1) : PROGRESS_INTERVAL_MS;
      await sleep(Math.min(delayMs, this.#intervalMs), signal).catch(() => undefined);
      const isDueBeforeNextCheck = performance.now() + PROGRESS_INTERVAL_MS - this.#renewedAtMs > this.#intervalMs;
      const shouldRenew = isDueBeforeNextCheck || this.#failureCount > 0 || this.#progress !== this.#sentProgress;
      if (shouldRenew && !signal.aborted) await this.renewLease();
    }
  }
}
