import { getPartSize } from '../contract/limits.ts';
import type { FileInput, Order, OrderFile } from '../contract/types/orders.ts';
import { ApiClient, type ApiOptions } from './api/api-client.ts';
import type { CallOptions } from './api/calls.ts';
import type { ConfirmOptions } from './api/confirm.ts';
import type { SendText } from './http.ts';
import type { Locks } from './submission/locks.ts';
import { SubmissionRegistry } from './submission/registry.ts';
import type { ResumeHandle, ResumeStore } from './submission/resume.ts';
import type { OrderOptions } from './submission/submit.ts';
import { Submitter } from './submission/submitter.ts';
import { addFiles, uploadResults } from './upload/add-files.ts';
import { ConnectionLimiter } from './upload/connections.ts';
import { type TransferOptions, type UploadContext, type Uploader, withUploadContext } from './upload/context.ts';
import { declareFiles } from './upload/declare.ts';
import { matchDeclaredFiles, matchFiles } from './upload/match.ts';
import { sendFilesToOrder } from './upload/send-files.ts';
import type { Source } from './upload/source.ts';

export interface TollgateOptions extends ApiOptions {
  /** Maximum concurrent PUTs, across all of this client's uploads. @default 6 in browsers, 32 in Node */
  connections?: number;
  /** Larger files use multipart upload. @default 8 MiB, which is one part */
  multipartAboveBytes?: number;
  /** Maximum retries of each request once the order exists. @default 50, which is about ten minutes */
  uploadRetries?: number;
  /** Lets `submit` find its order again after a crash or a reload. @default localStorage in browsers, none in Node */
  resumeStore?: ResumeStore | false;
  /** Identifies the user who may resume a submission. @default a JWT's issuer and subject, or else the key */
  resumeScope?: string;
}

export interface Platform<Input> {
  sendText: SendText;
  openSource(input: Input, index: number): Source | Promise<Source>;
  connections: number;
  locks: Locks;
  hashText: Uploader['hashText'];
  resumeStore?: ResumeStore;
}

export interface UploadOptions<Input> extends TransferOptions {
  files: Iterable<Input>;
}

export interface SubmitOptions<Input> extends UploadOptions<Input>, OrderOptions {}

export class Client<Input> extends ApiClient {
  readonly #uploader: Uploader;
  readonly #openSource: Platform<Input>['openSource'];
  readonly #submitter: Submitter;

  constructor(options: TollgateOptions, platform: Platform<Input>) {
    super(options, platform.sendText);
    this.#openSource = platform.openSource;
    this.#uploader = {
      api: this,
      connections: new ConnectionLimiter(options.connections ?? platform.connections),
      multipartAboveBytes: options.multipartAboveBytes ?? getPartSize(0),
      retries: options.uploadRetries ?? 50,
      stallMs: this.connection.stallMs,
      hashText: platform.hashText,
    };
    const registry = new SubmissionRegistry(platform.locks, (options.resumeStore ?? platform.resumeStore) || undefined);
    this.#submitter = new Submitter(this.#uploader, registry, this.connection.getCredential, options.resumeScope);
  }

  /** Creates an order, uploads its files and confirms it. A retry finds that order, or cancels it if the files differ. */
  submit(options: SubmitOptions<Input>): Promise<Order> {
    return this.#submitter.submit(options, (operation) => this.#runWithFiles(options, operation));
  }

  /**
   * Cancels the order of a `submit` that was given `resumeHandle` and has rejected. Resolves to that order, which is
   * not CANCELLED if it had been paid, or to `undefined` if there is none.
   */
  cancelSubmission(resumeHandle: ResumeHandle, options: CallOptions = {}): Promise<Order | undefined> {
    return this.#submitter.cancel(resumeHandle, options);
  }

  override async confirm(orderId: string, options?: ConfirmOptions): Promise<Order> {
    const order = await super.confirm(orderId, options);
    await this.#submitter.markFinished(order, 'confirmed');
    return order;
  }

  /** Returns the `files` input of `createOrder` or `quote`, with checksums. */
  describe(options: UploadOptions<Input>): Promise<FileInput[]> {
    return this.#runWithFiles(options, declareFiles);
  }

  /** Returns the matching file of the order, or `undefined`, for each of `files`. */
  matchFiles(order: Order, options: UploadOptions<Input>): Promise<(OrderFile | undefined)[]> {
    return this.#runWithFiles(options, (context) => matchFiles(context, order.files));
  }

  /** Uploads the missing bytes of files that the order already declares. It does not confirm. */
  async upload(order: Order | string, options: UploadOptions<Input>): Promise<OrderFile[]> {
    let resolvedOrder: Order | undefined;
    const uploaded = await this.#runWithFiles(options, async (context) => {
      resolvedOrder =
        typeof order === 'string' ? await context.callApi((callOptions) => this.getOrder(order, callOptions)) : order;
      return sendFilesToOrder(context, resolvedOrder, await matchDeclaredFiles(context, resolvedOrder.files));
    });
    const uploadedIds = new Set(uploaded.map(({ id }) => id));
    if (resolvedOrder?.files.every(({ id, status }) => status === 'STORED' || uploadedIds.has(id))) {
      await this.#submitter.markFinished(resolvedOrder, 'uploaded');
    }
    return uploaded;
  }

  /** Adds files to a WAITING order and uploads them. `remove` lists the ids of the files that they replace. */
  addFiles(orderId: string, options: UploadOptions<Input> & { remove?: string[] }): Promise<OrderFile[]> {
    return this.#runWithFiles(options, (context) => addFiles(context, orderId, options.remove));
  }

  /** For workers: adds result files to a PROCESSING order and uploads them. */
  uploadResults(orderId: string, options: UploadOptions<Input> & { leaseToken?: string }): Promise<OrderFile[]> {
    return this.#runWithFiles(options, (context) => uploadResults(context, orderId, options.leaseToken));
  }

  /** Copies `options.files` before the first `await`, since a `FileList` empties when its input is reset. */
  async #runWithFiles<Result>(
    options: UploadOptions<Input>,
    operation: (context: UploadContext) => Promise<Result>,
  ): Promise<Result> {
    const sources = await Promise.all(Array.from(options.files, this.#openSource));
    return withUploadContext(this.#uploader, sources, options, operation);
  }
}
