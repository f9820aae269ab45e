import { hasCode } from '../errors.ts';
import { Semaphore } from '../semaphore.ts';

/** Limits the concurrent PUTs of one client. The limit decreases when requests stall, which indicates congestion. */
export class ConnectionLimiter {
  readonly maxConnections: number;
  readonly #semaphore: Semaphore;

  constructor(maxConnections: number) {
    if (!(maxConnections >= 1)) throw new TypeError(`connections must be at least 1, got ${maxConnections}`);
    this.maxConnections = maxConnections;
    this.#semaphore = new Semaphore(maxConnections);
  }

  runRequest<Result>(request: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
    return this.#semaphore.withPermit(async () => {
      signal.throwIfAborted();
      try {
        const result = await request();
        this.#semaphore.permitCount = Math.min(this.#semaphore.permitCount + 1, this.maxConnections);
        return result;
      } catch (error) {
        if (hasCode(error, 'stalled'))
          this.#semaphore.permitCount = Math.max(this.#semaphore.permitCount - 1, Math.min(2, this.maxConnections));
        throw error;
      }
    });
  }
}
