import { Client, type TollgateOptions } from '../client.ts';
import type { WorkOptions } from '../worker/types.ts';
import { runWorkLoop } from '../worker/work-loop.ts';
import { openOrderDownload } from './download/order-download.ts';
import type { DownloadedFile, DownloadOptions } from './download/types.ts';
import { nodePlatform } from './platform.ts';
import type { Uploadable } from './sources.ts';

export * from '../exports.ts';
export { PermanentError } from '../worker/errors.ts';
export type * from '../worker/types.ts';
export { folderStore } from './folder-store.ts';
export type { DownloadedFile, DownloadOptions, Uploadable };

/** @example const order = await new Tollgate({ url, key }).submit({ files: ['scan.stl'] }); */
export class Tollgate extends Client<Uploadable> {
  constructor(options: TollgateOptions) {
    super(options, nodePlatform);
  }

  /**
   * Saves and verifies an order's stored inputs, or its results. A repeated call skips the files that are saved.
   * @example const files = await tollgate.download(order.id, { directory: 'out', results: true });
   */
  async download(orderId: string, options: DownloadOptions): Promise<DownloadedFile[]> {
    return (await openOrderDownload(this, orderId, options)).saveAll();
  }

  /**
   * Claims and runs jobs, and inspections, until `signal` aborts. It rejects only for a fault of its configuration or
   * host: a refused first claim, or a `temporaryDirectory` that cannot be written.
   * @example await tollgate.work({ kinds: ['scan'], handler: ({ inputs }) => ({ result: { files: inputs.length } }) });
   */
  work(options: WorkOptions): Promise<void> {
    return runWorkLoop(this, options);
  }
}
