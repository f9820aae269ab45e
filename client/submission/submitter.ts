import type { Order, OrderInput } from '../../contract/types/orders.ts';
import type { CallOptions } from '../api/calls.ts';
import { isPaid } from '../api/confirm.ts';
import type { Connection } from '../api/send-call.ts';
import { TollgateError } from '../errors.ts';
import type { UploadContext, Uploader } from '../upload/context.ts';
import { declareFiles } from '../upload/declare.ts';
import { createFingerprint, getUserId, listFormat1Names } from './fingerprint.ts';
import { cancelIfWaiting, findOrder } from './orders.ts';
import type { SubmissionRegistry } from './registry.ts';
import { clearHandle, type ResumeHandle } from './resume.ts';
import { Submission } from './submission.ts';
import { assertValidOptions, completeSubmission, type OrderOptions, openOrderByKey } from './submit.ts';

/** Starts, cancels and finishes the submissions of one client. */
export class Submitter {
  readonly #uploader: Uploader;
  readonly #registry: SubmissionRegistry;
  readonly #getCredential: Connection['getCredential'];
  readonly #resumeScope?: string;

  constructor(
    uploader: Uploader,
    registry: SubmissionRegistry,
    getCredential: Connection['getCredential'],
    resumeScope?: string,
  ) {
    this.#uploader = uploader;
    this.#registry = registry;
    this.#getCredential = getCredential;
    this.#resumeScope = resumeScope;
  }

  async submit(
    options: OrderOptions,
    runWithFiles: (operation: (context: UploadContext) => Promise<Order>) => Promise<Order>,
  ): Promise<Order> {
    assertValidOptions(options);
    const { accountId, kind, units, maxPrice, autoConfirm, draft, reference, metadata, idempotencyKey } = options;
    let submission: Submission | undefined;
    let orderId: string | undefined;
    try {
      const order = await runWithFiles(async (context) => {
        const input = {
          accountId,
          kind,
          units,
          maxPrice,
          autoConfirm,
          draft,
          reference,
          metadata,
          files: await declareFiles(context),
        };
        if (!idempotencyKey) submission = await this.#createSubmission(context, input, options);
        const opened = await (submission?.openOrder() ?? openOrderByKey(context, input, options));
        orderId = opened.order.id;
        return completeSubmission(context, opened, options);
      });
      // Outside the upload context, so that an abort at this point cannot reject a call whose order is paid.
      await submission?.close(order);
      return order;
    } catch (error) {
      await submission?.close();
      if (error instanceof TollgateError) error.orderId ??= orderId;
      throw error;
    }
  }

  async cancel(handle: ResumeHandle, options: CallOptions): Promise<Order | undefined> {
    const { key, entry, accountId } = handle;
    if (!key) return undefined;
    if (entry) this.#registry.detachHandle(entry);
    const found = await findOrder(this.#uploader.api, { key, orderId: entry?.orderId }, accountId, options);
    const order = found && (await cancelIfWaiting(this.#uploader.api, found, options));
    // The entry of a paid order stays, so that the same files are not charged again silently.
    if (order && isPaid(order)) return order;
    if (handle.key === key) clearHandle(handle);
    if (entry) await this.#registry.lock(entry, () => this.#registry.remove(entry));
    return order;
  }

  /**
   * Removes the entry of a submission that the caller has finished without `submit`. A failure is ignored: it must not
   * hide the outcome of the caller's call, and a stale entry causes no charge.
   */
  markFinished(order: Order, stage: 'uploaded' | 'confirmed'): Promise<void> {
    return this.#removeEntries(order, stage).catch(() => undefined);
  }

  async #removeEntries(order: Order, stage: 'uploaded' | 'confirmed'): Promise<void> {
    const registry = this.#registry;
    const scope = await this.#getScope();
    for (const entry of await registry.lock({ scope }, () => registry.list(scope, order.id))) {
      if (entry.confirms && stage === 'uploaded') continue;
      // An entry has no `orderId` if the page was reloaded while the order was being created.
      const needsLookup =
        !entry.orderId && entry.files.length === order.fileCount && !(await registry.isRunning(entry));
      const found = needsLookup
        ? await findOrder(this.#uploader.api, entry, order.accountId, { retries: 0 })
        : undefined;
      if ((found?.id ?? entry.orderId) === order.id) await registry.lock(entry, () => registry.remove(entry));
    }
  }

  async #getScope(resumeScope = this.#resumeScope): Promise<string> {
    const { api, hashText } = this.#uploader;
    return hashText(JSON.stringify([api.url, resumeScope ?? getUserId(await this.#getCredential())]));
  }

  async #createSubmission(context: UploadContext, input: OrderInput, options: OrderOptions): Promise<Submission> {
    const { resumeScope = this.#resumeScope, resumeHandle: handle, accountId, confirm: confirms = true } = options;
    const fingerprint = await createFingerprint(context, input, await this.#getScope(resumeScope));
    const format1Names = await listFormat1Names(context, input, resumeScope ?? (await this.#getCredential()));
    const attemptId = await this.#registry.locks.registerAttempt(context.signal);
    context.signal.throwIfAborted();
    const request = { fingerprint, format1Names, attemptId, confirms, accountId, handle };
    return new Submission(context, this.#registry, input, options, request);
  }
}
