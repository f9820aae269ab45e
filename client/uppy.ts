import { BasePlugin, type Body, type Meta, type PluginOpts, type Uppy, type UppyFile } from '@uppy/core';
import { normalizeFileName } from '../contract/file-names.ts';
import { isPaid } from './api/confirm.ts';
import { createAlreadyPaidError } from './errors.ts';
import { formatCount } from './format.ts';
import {
  hasCode,
  type Order,
  type OrderFile,
  PauseController,
  type Progress,
  type ResumeHandle,
  type SubmitOptions,
  Tollgate,
  TollgateError,
  type TollgateOptions,
  type Uploadable,
} from './index.ts';
import { clearHandle } from './submission/resume.ts';
import type { FileDetails } from './upload/source.ts';

type OrderOptions = Pick<
  SubmitOptions<Uploadable>,
  | 'kind'
  | 'reference'
  | 'metadata'
  | 'accountId'
  | 'maxPrice'
  | 'autoConfirm'
  | 'confirm'
  | 'onOrder'
  | 'onReplace'
  | 'acceptPrice'
  | 'onInspection'
>;

export interface TollgateUploaderOptions extends PluginOpts, TollgateOptions, OrderOptions {
  /** The upper bound of a metered order. A function is called with the order's files before each attempt. */
  units?: number | ((files: UppyFile<Meta, Body>[]) => number | Promise<number>);
  /** Called if a cancellation or a file's removal came too late, with the order that had been paid. */
  onAlreadyPaid?: (order: Order) => void;
}

/** The `response.body` of each uploaded file. */
export type TollgateBody = { order: Order };

/** The files of one order. It lasts from their first upload until they succeed or are all removed. */
interface Batch {
  fileIds: string[];
  resumeHandle: ResumeHandle;
  /** Set while an upload runs. */
  abortController?: AbortController;
  /** Settles after the latest upload or cancellation. They run in sequence, because they share `resumeHandle`. */
  pending: Promise<unknown>;
  /** A file has been added or removed since the latest upload began. */
  isEdited?: boolean;
  /** The inspection rejected files of the latest upload. Its order is kept, so that only they are sent again. */
  isRejected?: boolean;
  /** The paid order that the latest upload's `already_paid` error named. */
  reportedOrderId?: string;
  /** An order whose cancellation failed after this batch's upload was requested, so the user could not know of it. */
  uncancelledOrderId?: string;
}

type NamedBlob = FileDetails & { name: string; data: Blob };

const NOTICE_DURATION_MS = 30_000;
const ALREADY_PAID_ADVICE = '. To pay for another order, cancel this upload and choose the files again.';

const getNonEmptyString = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value : undefined;

/** A `key` function or a callback may throw any value. */
function toError(cause: unknown): Error {
  return cause instanceof Error
    ? cause
    : new Error(getNonEmptyString(Object(cause).message) ?? String(cause), { cause });
}

function promptForPrice({ price, waivedAmount = 0 }: Order): boolean {
  const amountDue = formatCount(price - waivedAmount, 'credit');
  return globalThis.confirm?.(`Your files have been checked. The price is ${amountDue}. Accept it and pay?`) ?? false;
}

function findRejectionReason({ inspection, files }: Order, { name, slot, data }: NamedBlob): string | undefined {
  const isSameFile = (file: OrderFile): boolean =>
    file.name === normalizeFileName(name) && file.size === data.size && file.slot === slot;
  return inspection?.rejected?.find(({ fileId }) => files.some((file) => file.id === fileId && isSameFile(file)))
    ?.reason;
}

function toUploadable<M extends Meta, B extends Body>({ data, meta, name, type }: UppyFile<M, B>): NamedBlob {
  if (!(data instanceof Blob)) throw new Error(`${name} is a remote file; only local files can be uploaded`);
  const directory = getNonEmptyString(meta.relativePath)?.replace(/^\/+|[^/]*$/g, '') ?? '';
  return {
    data,
    name: directory + (getNonEmptyString(meta.name) ?? name),
    slot: getNonEmptyString(meta.slot),
    contentType: type,
  };
}

/**
 * Each Uppy upload becomes one order, so its files succeed, fail, pause and are retried together.
 * @example new Uppy().use(Dashboard).use(TollgateUploader, { url, key, kind: 'dental-scan' });
 */
export class TollgateUploader<M extends Meta = Meta, B extends Body = TollgateBody> extends BasePlugin<
  TollgateUploaderOptions,
  M,
  B
> {
  readonly #pauseController = new PauseController();
  readonly #batches = new Set<Batch>();
  #client?: { options: unknown; tollgate: Tollgate };
  #ignorePaidOrder?: string;
  /** Batches whose upload waits for an earlier upload or cancellation. */
  readonly #queuedBatches = new Set<Batch>();

  constructor(uppy: Uppy<M, B>, options: TollgateUploaderOptions) {
    super(uppy, options);
    this.id = options.id ?? 'Tollgate';
    this.type = 'uploader';
  }

  override install(): void {
    this.uppy.addUploader(this.#uploadFiles);
    this.#toggleListeners('on');
  }

  override uninstall(): void {
    this.uppy.removeUploader(this.#uploadFiles);
    this.#toggleListeners('off');
    for (const batch of this.#batches) batch.abortController?.abort();
    this.#batches.clear();
  }

  #toggleListeners(method: 'on' | 'off'): void {
    const isOn = method === 'on';
    const { capabilities } = this.uppy.getState();
    this.uppy.setState({ capabilities: { ...capabilities, resumableUploads: isOn, individualCancellation: !isOn } });
    this.uppy[method]('pause-all', this.#pauseUploads);
    this.uppy[method]('resume-all', this.#resumeUploads);
    this.uppy[method]('upload-pause', this.#onFilePauseToggled);
    this.uppy[method]('file-removed', this.#onFileRemoved);
    this.uppy[method]('files-added', this.#onFilesAdded);
  }

  readonly #pauseUploads = (): void => this.#pauseController.pause();
  readonly #resumeUploads = (): void => this.#pauseController.resume();
  readonly #onFilePauseToggled = (_file: unknown, isPaused: boolean): void =>
    isPaused ? this.uppy.pauseAll() : this.uppy.resumeAll();

  /** One client serves all uploads until `setOptions` replaces the options. */
  #getClient(): Tollgate {
    if (this.#client?.options !== this.opts) this.#client = { options: this.opts, tollgate: new Tollgate(this.opts) };
    return this.#client.tollgate;
  }

  /** The order is cancelled immediately, because with `autoConfirm` a top-up would pay for the removed file. */
  readonly #onFileRemoved = (file: UppyFile<M, B>): void => {
    const batch = [...this.#batches].find(({ fileIds }) => fileIds.includes(file.id));
    if (!batch) return;
    batch.fileIds = batch.fileIds.filter((id) => id !== file.id);
    batch.abortController?.abort(new Error(`${file.name} was removed from the order`));
    // Discarding every file after an `already_paid` error is the user's acknowledgement of it.
    if (batch.fileIds.length === 0) this.#ignorePaidOrder = batch.reportedOrderId ?? this.#ignorePaidOrder;
    this.#markEdited(batch);
    this.#restartEditedBatches();
  };

  /** New files join a failed upload, so that one click pays for one order. With `autoProceed`, each drop is an order. */
  readonly #onFilesAdded = (addedFiles: UppyFile<M, B>[]): void => {
    if (!this.uppy.opts.autoProceed && addedFiles.some(({ progress }) => !progress.uploadStarted)) {
      for (const batch of this.#batches) {
        if (!batch.abortController && this.#getExistingFiles(batch.fileIds).some(({ error }) => error))
          this.#markEdited(batch);
      }
    }
    this.#restartEditedBatches();
  };

  #markEdited(batch: Batch): void {
    const needsCancellation = batch.isRejected ? batch.fileIds.length === 0 : !batch.isEdited;
    if (needsCancellation) batch.pending = batch.pending.then(() => this.#cancelOrder(batch));
    batch.isEdited = true;
  }

  /** `uppy.destroy()` removes the files and then uninstalls synchronously, which leaves the order resumable. */
  async #cancelOrder(batch: Batch): Promise<void> {
    if (!this.#batches.has(batch)) return;
    try {
      const order = await this.#getClient().cancelSubmission(batch.resumeHandle);
      if (order && isPaid(order) && order.id !== batch.reportedOrderId) this.#reportAlreadyPaid(order);
    } catch (error) {
      const message = 'The order could not be cancelled, and may still be charged.';
      this.uppy.info({ message, details: (error as Error).message }, 'error', NOTICE_DURATION_MS);
    }
    if (batch.fileIds.length === 0) this.#batches.delete(batch);
  }

  #reportAlreadyPaid(order: Order): void {
    for (const batch of this.#queuedBatches) batch.uncancelledOrderId = order.id;
    this.uppy.info(`Order ${order.id} was already paid, and could not be cancelled.`, 'warning', NOTICE_DURATION_MS);
    this.opts.onAlreadyPaid?.(order);
  }

  /**
   * Uppy retries failed files separately from new ones, which would make a file's replacement a second order. So once there is
   * a new file, the rest of an edited batch become new files too.
   */
  readonly #restartEditedBatches = (): void => {
    if (this.uppy.getFiles().every(({ progress }) => progress.uploadStarted)) return;
    for (const { isEdited, abortController, fileIds } of this.#batches) {
      if (!isEdited || abortController) continue;
      for (const { id, size } of this.#getExistingFiles(fileIds)) {
        const progress = {
          uploadStarted: null,
          bytesUploaded: false,
          bytesTotal: size,
          uploadComplete: false,
        } as const;
        this.uppy.setFileState(id, { error: null, isPaused: false, progress });
      }
    }
    if (!this.uppy.getFiles().some(({ error }) => error)) this.uppy.setState({ error: null });
  };

  /** `uppy.clear()` emits no event. As after a reload, later files may resume or replace the orders that it leaves. */
  #forgetClearedBatches(): void {
    for (const batch of this.#batches) {
      if (batch.abortController || batch.fileIds.length === 0 || this.#getExistingFiles(batch.fileIds).length > 0)
        continue;
      clearHandle(batch.resumeHandle);
      this.#batches.delete(batch);
    }
  }

  /** Each failed batch is retried as a unit. New files form one batch, which replaces any batch that contained them. */
  readonly #uploadFiles = async (fileIds: string[]): Promise<void> => {
    this.#forgetClearedBatches();
    const findBatches = (ids: string[]): Batch[] =>
      [...this.#batches].filter((batch) => batch.fileIds.some((id) => ids.includes(id)));
    const startedIds = this.#getExistingFiles(fileIds).flatMap(({ id, progress }) =>
      progress.uploadStarted ? [id] : [],
    );
    const retried = findBatches(startedIds);
    for (const { id } of this.#getExistingFiles(retried.flatMap((batch) => batch.fileIds))) {
      this.uppy.setFileState(id, { error: null, isPaused: false });
    }
    const newIds = fileIds.filter((id) => !retried.some((batch) => batch.fileIds.includes(id)));
    const [newBatch = { fileIds: [], resumeHandle: {}, pending: Promise.resolve() }, ...merged] = findBatches(newIds);
    for (const batch of merged) {
      batch.fileIds = [];
      batch.pending = batch.pending.then(() => this.#cancelOrder(batch));
    }
    newBatch.fileIds = newIds;
    // An order that is still being cancelled must not be resumed by the same files.
    const discarded = [...this.#batches].filter((batch) => batch.fileIds.length === 0);
    newBatch.pending = Promise.all([newBatch, ...discarded].map(({ pending }) => pending));
    await Promise.all([...retried, newBatch].map((batch) => this.#startBatch(batch)));
  };

  #startBatch(batch: Batch): Promise<unknown> {
    const files = this.#getExistingFiles(batch.fileIds).filter((file) => !file.error);
    if (files.length === 0) return Promise.resolve();
    // A second click on Retry joins the running upload.
    if (batch.abortController?.signal.aborted === false) return batch.pending;
    if (![...this.#batches].some(({ abortController }) => abortController)) this.#resumeUploads();
    const abortController = new AbortController();
    Object.assign(batch, { abortController, isEdited: false, isRejected: false, fileIds: files.map(({ id }) => id) });
    this.#batches.add(batch);
    this.uppy.emit('upload-start', files);
    this.#queuedBatches.add(batch);
    const uploading = batch.pending.then(() => this.#uploadBatch(batch, files, abortController));
    // Uppy reports an error thrown by an event listener. It must not block the batch's next step.
    batch.pending = uploading.catch(() => undefined);
    return uploading;
  }

  async #uploadBatch(batch: Batch, files: UppyFile<M, B>[], abortController: AbortController): Promise<void> {
    const { signal } = abortController;
    if (batch.abortController === abortController) this.#queuedBatches.delete(batch);
    const outcome = await this.#submitBatch(batch, files, signal).catch(toError);
    const rejectedOrder = await this.#findRejectedOrder(outcome, signal);
    if (batch.abortController === abortController) batch.abortController = undefined;
    this.#setPostprocessing(batch.fileIds, undefined);
    if (rejectedOrder && !signal.aborted) return this.#reportRejection(batch, rejectedOrder);
    if (outcome instanceof Error) {
      batch.reportedOrderId = hasCode(outcome, 'already_paid') && !signal.aborted ? outcome.orderId : undefined;
      const error = batch.reportedOrderId
        ? Object.assign(outcome, { message: outcome.message + ALREADY_PAID_ADVICE })
        : outcome;
      for (const file of this.#getExistingFiles(batch.fileIds)) this.uppy.emit('upload-error', file, error);
      return;
    }
    this.#batches.delete(batch);
    if (signal.aborted && isPaid(outcome)) this.#reportAlreadyPaid(outcome);
    const response = { status: 200, body: { order: outcome } as unknown as B };
    // Removed files are included, so that a page which listens only to this event also learns of the order.
    for (const file of files) this.uppy.emit('upload-success', this.uppy.getFile(file.id) ?? file, response);
  }

  async #submitBatch(batch: Batch, files: UppyFile<M, B>[], signal: AbortSignal): Promise<Order> {
    if (batch.uncancelledOrderId) throw createAlreadyPaidError(batch.uncancelledOrderId);
    const { units, acceptPrice = promptForPrice, onInspection } = this.opts;
    return this.#getClient().submit({
      ...this.opts,
      acceptPrice,
      units: typeof units === 'function' ? await units(files) : units,
      files: files.map(toUploadable),
      signal,
      resumeHandle: batch.resumeHandle,
      ignorePaidOrder: this.#ignorePaidOrder,
      pauseController: this.#pauseController,
      onProgress: (progress) => this.#emitProgress(files, progress),
      onInspection: (progress) => {
        const message = progress?.message ?? 'Checking the files';
        this.#setPostprocessing(
          batch.fileIds,
          progress ? { mode: 'determinate', message, value: progress.fraction } : { mode: 'indeterminate', message },
        );
        onInspection?.(progress);
      },
    });
  }

  /** Uppy shows a postprocessing message only while every file has `uploadComplete`. */
  #setPostprocessing(fileIds: string[], postprocess: UppyFile<M, B>['progress']['postprocess']): void {
    const files = this.#getExistingFiles(fileIds).filter(({ progress }) => postprocess ?? progress.postprocess);
    const states = files.map(({ id, progress }) => [
      id,
      { progress: { ...progress, postprocess, uploadComplete: !!postprocess } },
    ]);
    this.uppy.patchFilesState(Object.fromEntries(states));
  }

  /** If the order cannot be read, every file gets the API's error, which names the rejected ones. */
  async #findRejectedOrder(outcome: Order | Error, signal: AbortSignal): Promise<Order | undefined> {
    if (!hasCode(outcome, 'files_rejected') || !outcome.orderId) return undefined;
    const order = await this.#getClient()
      .getOrder(outcome.orderId, { signal })
      .catch(() => undefined);
    return order?.inspection?.rejected && order;
  }

  #reportRejection(batch: Batch, order: Order): void {
    batch.isRejected = true;
    for (const file of this.#getExistingFiles(batch.fileIds)) {
      const reason = findRejectionReason(order, toUploadable(file));
      if (reason === undefined) {
        this.uppy.setFileState(file.id, { error: 'Another file was rejected. Replace it, and upload again.' });
        continue;
      }
      // The Dashboard offers Remove only for a file that is not in progress.
      this.uppy.setFileState(file.id, { progress: { ...file.progress, uploadComplete: true } });
      this.uppy.emit('upload-error', file, new TollgateError('files_rejected', reason, { orderId: order.id }));
      this.uppy.info(`${file.name} was rejected: ${reason}`, 'error', NOTICE_DURATION_MS);
    }
  }

  #getExistingFiles(fileIds: string[]): UppyFile<M, B>[] {
    return this.uppy.getFilesByIds(fileIds).filter(Boolean);
  }

  #emitProgress(files: UppyFile<M, B>[], progress: Progress): void {
    for (const [index, { sentBytes, size }] of progress.files.entries()) {
      const file = this.uppy.getFile(files[index]?.id ?? '');
      if (!file || file.progress.bytesUploaded === sentBytes) continue;
      const uploadStarted = file.progress.uploadStarted ?? Date.now();
      this.uppy.emit('upload-progress', file, { uploadStarted, bytesUploaded: sentBytes, bytesTotal: size });
    }
  }
}

export default TollgateUploader;
