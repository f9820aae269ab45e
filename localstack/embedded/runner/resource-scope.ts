import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

interface Closable {
  close(): unknown;
}

/** A stack's resources, disposed in reverse order, and the signal that aborts its background loops. */
export class ResourceScope implements AsyncDisposable {
  readonly #abortController = new AbortController();
  readonly #resources = new AsyncDisposableStack();
  readonly signal: AbortSignal = this.#abortController.signal;

  constructor() {
    setMaxListeners(0, this.signal);
  }

  adopt<Resource extends Closable>(resource: Resource): Resource {
    return this.#resources.adopt(resource, async () => void (await resource.close()));
  }

  /** Sleeps for `ms`, or until `signal` aborts. */
  async sleep(ms: number): Promise<void> {
    await sleep(ms, undefined, { signal: this.signal }).catch(() => {});
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#abortController.abort();
    await this.#resources.disposeAsync();
  }
}
