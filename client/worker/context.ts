import type { Order } from '../../contract/types/orders.ts';
import type { CallOptions } from '../api/calls.ts';
import { type OrderDownload, openOrderDownload } from '../node/download/order-download.ts';
import type { DownloadedFile } from '../node/download/types.ts';
import type { JobDirectories } from './job-directory.ts';
import type { WorkContext } from './types.ts';
import type { Worker } from './worker.ts';

/** About ten minutes, as for uploads, so that a store's short outage spends no attempt. */
const DOWNLOAD_RETRIES = 50;

interface ContextOptions extends Pick<WorkContext, 'signal' | 'reportProgress'>, Pick<CallOptions, 'onRetry'> {
  directories: JobDirectories;
}

/** The end of the attempt aborts a download that was never awaited, which must not crash the process. */
function markHandled<Result>(promise: Promise<Result>): Promise<Result> {
  promise.catch(() => undefined);
  return promise;
}

export function createWorkContext({ api }: Worker, order: Order, options: ContextOptions): WorkContext {
  const { directories, signal, reportProgress, onRetry } = options;
  const downloadOptions = { directory: directories.inputDirectory, retries: DOWNLOAD_RETRIES, signal, onRetry };
  let opening: Promise<OrderDownload> | undefined;
  function openDownload(): Promise<OrderDownload> {
    opening ??= openOrderDownload(api, order.id, downloadOptions).catch((error: unknown) => {
      opening = undefined;
      throw error;
    });
    return opening;
  }
  const downloadFile = async (fileId: string): Promise<DownloadedFile> => (await openDownload()).saveFile(fileId);
  return {
    ...directories,
    order,
    signal,
    reportProgress,
    inputs: order.files.map((file) => ({
      ...file,
      download: () => markHandled(downloadFile(file.id).then(({ path }) => path)),
    })),
    downloadInputs: () => markHandled(Promise.all(order.files.map(({ id }) => downloadFile(id)))),
  };
}
