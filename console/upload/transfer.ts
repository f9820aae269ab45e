import { type FileProgress, PauseController, type Progress, type UploadOptions } from '../../client/index.ts';
import { reportAbortFailure } from '../orders/late-confirmation.ts';
import { refreshData } from '../state/refresh.ts';
import { Store } from '../state/store.ts';
import type { SelectedFile } from './selected-files.ts';

export interface TransferState {
  /** One element per active upload; undefined until its first progress event. */
  uploads: (Progress | undefined)[];
  paused: boolean;
  retriedError?: Error;
  error?: Error;
}

type FileIdentity = Pick<SelectedFile, 'name' | 'size' | 'slot'>;

const getFileKey = ({ slot, size, name }: FileIdentity): string => `${slot}/${size}/${name.normalize()}`;

/** This tab's active uploads to one order. They continue across page navigation. */
export class Transfer {
  readonly state: Store<TransferState> = new Store<TransferState>({ uploads: [], paused: false });
  readonly #uploads = new Map<AbortController, Progress | undefined>();
  readonly #progressByFile = new Map<string, FileProgress>();
  readonly #pauseController = new PauseController();
  #stopController = new AbortController();

  /** Aborted by the next `stop`. For other requests on the order, such as a confirm. */
  get stopSignal(): AbortSignal {
    return this.#stopController.signal;
  }

  get active(): boolean {
    return this.#uploads.size > 0;
  }

  /** Progress is kept after a file is stored, because the API records it slightly later. */
  getProgress(file: FileIdentity): FileProgress | undefined {
    return this.#progressByFile.get(getFileKey(file));
  }

  async run(files: SelectedFile[], upload: (options: UploadOptions<SelectedFile>) => Promise<unknown>): Promise<void> {
    const controller = new AbortController();
    const keys = files.map(getFileKey);
    const onProgress = (progress: Progress): void => {
      const previous = this.#uploads.get(controller);
      if (!previous) refreshData();
      for (const [index, file] of progress.files.entries()) this.#progressByFile.set(keys[index] as string, file);
      this.#uploads.set(controller, progress);
      this.#publish(progress.sentBytes > (previous?.sentBytes ?? 0) ? { retriedError: undefined } : {});
    };
    const onRetry = (retriedError: Error): void => this.#publish({ retriedError });
    this.#uploads.set(controller, undefined);
    this.#publish({ error: undefined });
    try {
      await upload({
        files,
        signal: controller.signal,
        pauseController: this.#pauseController,
        onProgress,
        onRetry,
      });
    } catch (error) {
      for (const key of keys) this.#progressByFile.delete(key);
      if (controller.signal.aborted) reportAbortFailure(error);
      else this.#publish({ error: error as Error });
    }
    this.#uploads.delete(controller);
    if (!this.active) this.#pauseController.resume();
    this.#publish({ retriedError: undefined });
    refreshData();
  }

  togglePause(): void {
    if (this.#pauseController.paused) this.#pauseController.resume();
    else this.#pauseController.pause();
    this.#publish({});
  }

  stop(): void {
    for (const controller of this.#uploads.keys()) controller.abort();
    this.#stopController.abort();
    this.#stopController = new AbortController();
  }

  #publish(change: Partial<TransferState>): void {
    this.state.value = {
      ...this.state.value,
      ...change,
      uploads: [...this.#uploads.values()],
      paused: this.#pauseController.paused,
    };
  }
}

export class TransferRegistry {
  readonly #byOrder = new Map<string, Transfer>();
  /** Includes transfers that have no order yet. */
  readonly #transfers = new Set<Transfer>();

  /** Whether any transfer is active. */
  readonly isActive: Store<boolean> = new Store(false);

  create(): Transfer {
    const transfer = new Transfer();
    this.#transfers.add(transfer);
    transfer.state.subscribe(() => {
      this.isActive.value = [...this.#transfers].some(({ active }) => active);
    });
    return transfer;
  }

  getOrCreate(orderId: string): Transfer {
    return this.#byOrder.get(orderId) ?? this.assignToOrder(orderId, this.create());
  }

  /** Registers a transfer that started before its order existed, and stops the order's previous transfer. */
  assignToOrder(orderId: string, transfer: Transfer): Transfer {
    const previous = this.#byOrder.get(orderId);
    if (previous !== transfer) previous?.stop();
    this.#byOrder.set(orderId, transfer);
    return transfer;
  }

  /** Prompts before unload while an upload is active. The returned cleanup function stops every transfer. */
  installUnloadGuard(): () => void {
    const onBeforeUnload = (event: Event): void => {
      if (this.isActive.value) event.preventDefault();
    };
    addEventListener('beforeunload', onBeforeUnload);
    return () => {
      removeEventListener('beforeunload', onBeforeUnload);
      for (const transfer of this.#transfers) transfer.stop();
    };
  }
}
