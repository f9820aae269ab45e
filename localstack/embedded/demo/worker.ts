import type { JobOutcome, Tollgate, Verdict, WorkContext } from '../../../client/node/index.ts';
import { MiB } from '../../../contract/limits.ts';
import type { ResourceScope } from '../runner/resource-scope.ts';

/** Rejects empty files, and measures one unit for each started MiB of a metered order. */
function inspectOrder({ order }: WorkContext): Verdict {
  const emptyFiles = order.files.filter(({ size }) => size === 0);
  if (emptyFiles.length > 0) {
    return { rejected: emptyFiles.map(({ id }) => ({ fileId: id, reason: 'The file is empty.' })) };
  }
  return order.pricePerUnit === undefined ? {} : { units: Math.ceil(order.totalBytes / MiB) };
}

function processJob({ order }: WorkContext): JobOutcome {
  const lines = order.files.map(({ name, size }) => `${size}\t${name}\n`);
  return {
    files: [{ name: 'report.txt', contentType: 'text/plain', data: Buffer.from(`bytes\tname\n${lines.join('')}`) }],
    result: { files: order.fileCount, bytes: order.totalBytes },
    // Half of the order's `units`, to demonstrate the refund of unused units.
    units: order.units && Math.ceil(order.units / 2),
  };
}

/** Inspects orders, and completes each job with a report. Off by default, or it would claim the user's worker's jobs. */
export class DemoWorker {
  readonly #scope: ResourceScope;
  #abortController?: AbortController;

  constructor(scope: ResourceScope) {
    this.#scope = scope;
  }

  get state(): 'on' | 'off' {
    return this.#abortController ? 'on' : 'off';
  }

  start(api: Tollgate): void {
    this.stop();
    this.#abortController = new AbortController();
    const { signal } = this.#abortController;
    api
      .work({ handler: processJob, inspect: inspectOrder, signal, releaseSignal: this.#scope.signal })
      .catch((error: Error) => {
        console.error(`The demo worker has stopped. ${error.message}`);
        if (!signal.aborted) this.stop();
      });
  }

  /** The job in progress still completes. */
  stop(): void {
    this.#abortController?.abort();
    this.#abortController = undefined;
  }
}
