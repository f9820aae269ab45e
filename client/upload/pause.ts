import { sleep } from '../retry.ts';

const POLL_INTERVAL_MS = 100;

/** Like an `AbortController`, but reversible. */
export class PauseController {
  #running = new AbortController();

  get paused(): boolean {
    return this.#running.signal.aborted;
  }

  /** Aborts the requests in flight. They restart on `resume`. */
  pause(): void {
    this.#running.abort();
  }

  resume(): void {
    if (this.paused) this.#running = new AbortController();
  }

  /** Runs the idempotent `operation` while not paused, and restarts it if a pause interrupts it. */
  async run<Result>(operation: (signal: AbortSignal) => Promise<Result>, signal: AbortSignal): Promise<Result> {
    for (;;) {
      while (this.paused) await sleep(POLL_INTERVAL_MS, signal);
      signal.throwIfAborted();
      const running = this.#running.signal;
      try {
        return await operation(AbortSignal.any([signal, running]));
      } catch (error) {
        if (!running.aborted) throw error;
      }
    }
  }
}
