import pLimit, { type LimitFunction } from 'p-limit';
import type { FileDownload, FileSet } from '../../../contract/types/orders.ts';
import type { ApiClient } from '../../api/api-client.ts';
import { createChildSignal } from '../../retry.ts';
import { type FileProgress, ProgressMeter } from '../../upload/progress.ts';
import { findFileMismatch, selectAlgorithm } from './checksums.ts';
import { type DownloadJob, fetchFile } from './fetch-file.ts';
import { OutputDirectory, type OutputPath } from './output-directory.ts';
import type { DownloadedFile, DownloadOptions } from './types.ts';

export const DEFAULT_DOWNLOAD_CONNECTIONS = 16;

interface DownloadItem {
  file: FileDownload;
  outputPath: OutputPath;
  progress: FileProgress;
  /** Set while the file is being saved, and once it has been. */
  saving?: Promise<DownloadedFile>;
}

async function reserveOutputPaths(
  outputDirectory: OutputDirectory,
  files: FileDownload[],
  signal?: AbortSignal,
): Promise<DownloadItem[]> {
  const items = [];
  for (const file of files) {
    // Without a checksum, an existing file of the same name and size cannot be assumed to have the same content.
    const canCompare = selectAlgorithm(file) !== undefined;
    const outputPath = await outputDirectory.reservePath(
      file.name,
      async (path) => canCompare && !(await findFileMismatch(path, file, signal)),
    );
    const stored = outputPath.exists;
    const progress = { name: file.name, size: file.size, sentBytes: stored ? file.size : 0, stored };
    items.push({ file, outputPath, progress });
  }
  return items;
}

export async function listStoredFiles(
  api: ApiClient,
  orderId: string,
  { results, signal, retries, onRetry }: Omit<DownloadOptions, 'directory'>,
): Promise<FileDownload[]> {
  const set: FileSet = results ? 'results' : 'inputs';
  const files = await Array.fromAsync(api.paginate('listDownloads', orderId, { signal, retries, onRetry }));
  return files.filter((file) => file.set === set);
}

/** Saves an order's files in a directory. Paths are assigned first, so they do not depend on the order of the calls. */
export class OrderDownload {
  readonly #api: ApiClient;
  readonly #orderId: string;
  readonly #options: DownloadOptions;
  readonly #outputDirectory: OutputDirectory;
  readonly #items: Map<string, DownloadItem>;
  readonly #meter: ProgressMeter;
  readonly #limitFiles: LimitFunction;
  readonly #limitConnections: LimitFunction;

  static async create(
    api: ApiClient,
    orderId: string,
    files: FileDownload[],
    options: DownloadOptions,
  ): Promise<OrderDownload> {
    const outputDirectory = new OutputDirectory(options.directory);
    const items = await reserveOutputPaths(outputDirectory, files, options.signal);
    return new OrderDownload(api, orderId, options, outputDirectory, items);
  }

  private constructor(
    api: ApiClient,
    orderId: string,
    options: DownloadOptions,
    outputDirectory: OutputDirectory,
    items: DownloadItem[],
  ) {
    const { connections = DEFAULT_DOWNLOAD_CONNECTIONS, onProgress } = options;
    this.#api = api;
    this.#orderId = orderId;
    this.#options = options;
    this.#outputDirectory = outputDirectory;
    this.#items = new Map(items.map((item) => [item.file.id, item]));
    this.#meter = new ProgressMeter(
      items.map((item) => item.progress),
      onProgress,
    );
    this.#limitFiles = pLimit(connections);
    this.#limitConnections = pLimit(connections);
  }

  /** A repeated call shares the first one's transfer, unless that failed. */
  async saveFile(fileId: string): Promise<DownloadedFile> {
    const item = this.#items.get(fileId);
    if (!item) throw new Error(`Order ${this.#orderId} has no stored file ${fileId}`);
    item.saving ??= this.#limitFiles(() => this.#saveItem(item)).catch((error: unknown) => {
      item.saving = undefined;
      throw error;
    });
    return item.saving;
  }

  /** Each file fails independently. The outcomes are in the order of `files`. */
  async saveAllSettled(): Promise<PromiseSettledResult<DownloadedFile>[]> {
    this.#meter.start();
    try {
      const outcomes = await Promise.allSettled(this.#items.keys().map((fileId) => this.saveFile(fileId)));
      this.#options.signal?.throwIfAborted();
      this.#meter.report();
      return outcomes;
    } finally {
      this.#meter.stop();
    }
  }

  /** Rejects with the first file's error, once no transfer is running. */
  async saveAll(): Promise<DownloadedFile[]> {
    return (await this.saveAllSettled()).map((outcome) => {
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value;
    });
  }

  async #saveItem({ file, outputPath, progress }: DownloadItem): Promise<DownloadedFile> {
    const { id, name, size, slot } = file;
    const { signal, retries, onRetry = () => undefined } = this.#options;
    signal?.throwIfAborted();
    const job: DownloadJob = {
      file,
      retries,
      onRetry,
      signal: createChildSignal(signal),
      limitConnections: this.#limitConnections,
      signUrl: (options) => this.#api.getDownload(this.#orderId, id, { ...options, retries: 0 }),
      onBytes: (bytes) => this.#meter.add(progress, bytes),
    };
    const path = outputPath.exists
      ? outputPath.path
      : await this.#outputDirectory.writeFile(outputPath, (temporaryPath) => fetchFile(job, temporaryPath));
    progress.stored = true;
    return { id, name, size, slot, path };
  }
}

export async function openOrderDownload(
  api: ApiClient,
  orderId: string,
  options: DownloadOptions,
): Promise<OrderDownload> {
  return OrderDownload.create(api, orderId, await listStoredFiles(api, orderId, options), options);
}
