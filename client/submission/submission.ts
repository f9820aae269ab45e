import type { Order, OrderInput } from '../../contract/types/orders.ts';
import { isPaid, preventCharge } from '../api/confirm.ts';
import { createAlreadyPaidError, hasCode, TollgateError } from '../errors.ts';
import type { UploadContext } from '../upload/context.ts';
import { getFileCrc32 } from '../upload/declare.ts';
import { type FileMatch, matchFiles, requireMatches } from '../upload/match.ts';
import { type Claim, type ClaimRequest, claimEntry } from './claim.ts';
import { DEFAULT_KIND, getLabels } from './fingerprint.ts';
import { cancelIfWaiting, findOrder } from './orders.ts';
import type { SubmissionRegistry } from './registry.ts';
import { clearHandle, type ResumeEntry } from './resume.ts';
import { getDeclaredUnits, listFileIds, type OpenedOrder, type OrderOptions } from './submit.ts';

/** Each claim but the last removes an entry, so only a store that ignores deletions reaches this limit. */
const MAX_CLAIMS = 10;

/** The attempts that are running in this process, by attempt id. */
const activeAttempts = new Map<string, UploadContext>();

/** Lists every file's full CRC32, read with the pause controller and signal of `reader`. */
async function listChecksums(reader: UploadContext, { files }: UploadContext): Promise<string> {
  const checksums: string[] = [];
  for (const file of files) checksums.push(await getFileCrc32(reader, file));
  return checksums.sort().join();
}

/** One attempt of a submission. It finds the submission's order, or opens one after cancelling its predecessors. */
export class Submission {
  readonly #context: UploadContext;
  readonly #registry: SubmissionRegistry;
  readonly #input: OrderInput;
  readonly #options: OrderOptions;
  readonly #request: ClaimRequest;
  #entry?: ResumeEntry;
  #blockedClaim?: Claim;

  constructor(
    context: UploadContext,
    registry: SubmissionRegistry,
    input: OrderInput,
    options: OrderOptions,
    request: ClaimRequest,
  ) {
    this.#context = context;
    this.#registry = registry;
    this.#input = input;
    this.#options = options;
    this.#request = request;
    activeAttempts.set(request.attemptId, context);
  }

  async openOrder(): Promise<OpenedOrder> {
    for (let claimCount = 0; claimCount < MAX_CLAIMS; claimCount++) {
      this.#context.signal.throwIfAborted();
      const claim = await claimEntry(this.#registry, this.#request, this.#blockedClaim);
      this.#blockedClaim = claim.predecessors.length > 0 ? claim : undefined;
      const opened = await (this.#blockedClaim ? this.#replacePredecessors(claim) : this.#openEntry(claim));
      if (opened) return opened;
    }
    throw new Error(`resumeStore.delete was ignored ${MAX_CLAIMS} times`);
  }

  /** `order` is given on success. A store failure is ignored: it must not hide the outcome, and causes no charge. */
  async close(order?: Order): Promise<void> {
    activeAttempts.delete(this.#request.attemptId);
    const entry = this.#entry;
    if (entry) await (order ? this.#removeEntry(entry) : this.#unregisterAttempt(entry)).catch(() => undefined);
    if (this.#blockedClaim) await this.#releaseReservation(this.#blockedClaim.entry).catch(() => undefined);
  }

  /** Keeps an entry that another attempt uses or has finished, so that a retry finds that attempt's order. */
  async #releaseReservation(reserved: ResumeEntry): Promise<void> {
    const registry = this.#registry;
    await this.#unregisterAttempt(reserved);
    await registry.lock(reserved, async () => {
      const entry = await registry.refresh(reserved);
      const isUsed =
        !entry.isReserved || (await registry.isRunning(entry)) || (await registry.isDeletedElsewhere(entry));
      if (!isUsed) await registry.remove(entry);
    });
  }

  /** Returns `undefined` if the entry cannot be used, and another claim is needed. */
  async #openEntry(claim: Claim): Promise<OpenedOrder | undefined> {
    const { entry, isNew, isShared } = claim;
    this.#entry = entry;
    if (isShared && (await this.#differsFromActiveAttempt(entry))) return this.#separateFrom(entry);
    if (entry.orderId && entry.confirms) this.#guardAbort(entry.orderId);
    let order = await this.#createOrder(entry);
    if (claim.isDeletedElsewhere) await this.#assertNotReplaced(entry, order);
    if (order && (await this.#isCorrectable(entry, order))) order = await this.#replaceChangedFiles(entry, order);
    const fileMatches = order && this.#isUsable(order) ? await this.#matchFiles(order) : undefined;
    this.#context.recoverFromAbort(undefined);
    if (!order || !fileMatches) {
      // Only an unedited order holds the running attempt's files. An edited one is replaced by both attempts.
      const isOtherAttemptsOrder = isShared && order && this.#isUsable(order) && !(await this.#isEdited(entry, order));
      if (isOtherAttemptsOrder) return this.#separateFrom(entry);
      this.#request.successorKey = await this.#context.hashText(entry.key + entry.request);
      return this.#replaceOrder(entry, order);
    }
    if (order.autoConfirm) this.#guardAbort(order.id);
    const isSoleEntry = await this.#recordOrder(entry, order);
    if (isSoleEntry || !isNew) return { order, fileMatches, isNew };
    // Another process claimed the same request at the same time, and its key is the one in the store.
    this.#context.recoverFromAbort(undefined);
    return this.#replaceOrder(entry, order);
  }

  /** The order's files may not have been compared yet, so a paid order is reported and not returned as the result. */
  #guardAbort(orderId: string): void {
    this.#context.recoverFromAbort(async () => {
      const confirmed = await preventCharge(this.#context.api, orderId);
      if (confirmed && this.#isUsable(confirmed)) throw createAlreadyPaidError(orderId);
    });
  }

  /** Returns `undefined` if the key's order has been deleted. */
  async #createOrder(entry: ResumeEntry): Promise<Order | undefined> {
    const { api } = this.#context;
    try {
      return await this.#context.callApi((options) =>
        api.createOrder({ ...this.#input, ...options, idempotencyKey: entry.key }),
      );
    } catch (error) {
      if (hasCode(error, 'order_closed')) return undefined;
      // The key's first request had the files in another order, or other options.
      if (hasCode(error, 'idempotency_mismatch')) return this.#findOrder({ ...entry, orderId: error.orderId });
      // The server looks a key up before these checks, so the key has no order.
      if (
        hasCode(
          error,
          'invalid_input',
          'too_large',
          'insufficient_credit',
          'open_limit_reached',
          'inspection_limit_reached',
        )
      ) {
        await this.#removeEntry(entry);
      }
      throw error;
    }
  }

  #findOrder(entry: ResumeEntry): Promise<Order | undefined> {
    const { handle } = this.#request;
    const { accountId } = handle?.entry?.key === entry.key ? handle : this.#input;
    return this.#context.callApi((options) => findOrder(this.#context.api, entry, accountId, options));
  }

  /** A closed or FAILED order will produce no result, so resubmitting its files opens a new order. */
  #isUsable(order: Order): boolean {
    return order.status === 'WAITING' || (isPaid(order) && order.id !== this.#options.ignorePaidOrder);
  }

  /** Returns `undefined` unless the order has exactly the submitted files and units. */
  async #matchFiles(order: Order): Promise<FileMatch[] | undefined> {
    const context = this.#context;
    if (order.fileCount !== context.files.length || getDeclaredUnits(order) !== this.#input.units) return undefined;
    if (order.purgedAt) return [];
    const matches = await matchFiles(context, order.files, { exactSlot: true });
    return matches.every(Boolean) ? requireMatches(context, matches) : undefined;
  }

  /** Whether the order is rejected, and should get the submitted files so that its other files are not sent again. */
  async #isCorrectable(entry: ResumeEntry, order: Order): Promise<boolean> {
    const { rejected, remaining, declaredUnits } = order.inspection ?? {};
    return !!rejected && !!remaining && declaredUnits === this.#input.units && !(await this.#isEdited(entry, order));
  }

  async #replaceChangedFiles(entry: ResumeEntry, order: Order): Promise<Order> {
    const context = this.#context;
    const matches = await matchFiles(context, order.files, { exactSlot: true });
    const edit = {
      add: this.#input.files.filter((_file, index) => !matches[index]),
      remove: order.files.flatMap((file) => (matches.includes(file) ? [] : file.id)),
      // Concurrent attempts derive the same key, so they make one edit.
      idempotencyKey: await context.hashText(listFileIds(order) + entry.request),
    };
    if (edit.add.length + edit.remove.length === 0) return order;
    return (await context.callApi((options) => context.api.editFiles(order.id, { ...edit, ...options }))).order;
  }

  async #recordOrder(claimed: ResumeEntry, order: Order): Promise<boolean> {
    const { handle } = this.#request;
    const details = { orderId: order.id, fileIds: await this.#context.hashText(listFileIds(order)) };
    return this.#registry.lock(claimed, async () => {
      // After an abort, a successor may have removed the entry already.
      this.#context.signal.throwIfAborted();
      const entry = { ...(await this.#registry.refresh(claimed)), ...details };
      if (handle) handle.entry = entry;
      return this.#registry.save(entry, handle);
    });
  }

  #listOtherAttempts({ attemptIds }: ResumeEntry): UploadContext[] {
    return attemptIds
      .flatMap((attemptId) => activeAttempts.get(attemptId) ?? [])
      .filter((context) => context !== this.#context);
  }

  /** Multipart files are only sampled in a fingerprint, so two running attempts compare their full checksums. */
  async #differsFromActiveAttempt(entry: ResumeEntry): Promise<boolean> {
    const [other] = this.#listOtherAttempts(entry);
    return (
      !!other && (await listChecksums(this.#context, other)) !== (await listChecksums(this.#context, this.#context))
    );
  }

  /** Leaves the order to the running attempt, and continues under a request digest that includes the full checksums. */
  async #separateFrom(entry: ResumeEntry): Promise<undefined> {
    await this.#unregisterAttempt(entry);
    this.#detachEntry(entry);
    const { fingerprint } = this.#request;
    const request = await this.#context.hashText(
      fingerprint.request + (await listChecksums(this.#context, this.#context)),
    );
    Object.assign(this.#request, { fingerprint: { ...fingerprint, request }, successorKey: undefined });
  }

  async #replacePredecessors({ predecessors, entry: reserved }: Claim): Promise<OpenedOrder | undefined> {
    let adopted: ResumeEntry | undefined;
    for (const entry of predecessors) {
      // An attempt that shares the handle may be creating an order, which could not be found and cancelled yet.
      for (const other of entry.orderId ? [] : this.#listOtherAttempts(entry)) {
        other.fail(new TollgateError('order_closed', 'A later call with the same resumeHandle replaced this one'));
      }
      const order = await this.#findOrder(entry);
      if (await this.#registry.isDeletedElsewhere(entry)) await this.#assertNotReplaced(entry, order);
      const isSameJob = order && this.#isSameJob(entry, order);
      const fileMatches = isSameJob && isPaid(order) && (await this.#matchFiles(order));
      if (fileMatches) {
        this.#entry = entry;
        return { order, fileMatches, isNew: false };
      }
      if (isSameJob && reserved.isReserved && !adopted && (await this.#isAdoptable(entry, order))) adopted = entry;
      else await this.#replaceOrder(entry, order);
    }
    if (adopted) await this.#adoptOrder(adopted, reserved);
    return undefined;
  }

  /** The order is yet to be corrected, or another attempt or the user has already put the submitted files in it. */
  async #isAdoptable(entry: ResumeEntry, order: Order): Promise<boolean> {
    if (!order.inspection || order.status !== 'WAITING') return false;
    return (await this.#isEdited(entry, order)) ? !!(await this.#matchFiles(order)) : this.#isCorrectable(entry, order);
  }

  /** Moves the predecessor's key to this request, so that the next claim opens the predecessor's order. */
  #adoptOrder(predecessor: ResumeEntry, reserved: ResumeEntry): Promise<void> {
    const registry = this.#registry;
    const { handle, fingerprint } = this.#request;
    this.#blockedClaim = undefined;
    return registry.lock(reserved, async () => {
      await registry.remove(reserved);
      await registry.remove(predecessor);
      const entry = await registry.refresh({ ...predecessor, ...fingerprint, attemptIds: [] });
      if (handle) Object.assign(handle, { key: entry.key, entry, successor: undefined });
      await registry.save(entry, handle);
    });
  }

  /** Another tab may have paid for this order's replacement, so a new order needs another call. */
  async #assertNotReplaced(entry: ResumeEntry, order?: Order): Promise<void> {
    if (order?.status !== 'CANCELLED') return;
    await this.#removeEntry(entry);
    const message = `Order ${order.id} was cancelled or replaced elsewhere. Try again to open a new order`;
    throw new TollgateError('order_closed', message, { orderId: order.id });
  }

  /** Whether `order` is usable, and differs from the submission at most in its files and units. */
  #isSameJob(entry: ResumeEntry, order: Order): boolean {
    const isSameAccount = entry.account === this.#request.fingerprint.account;
    const isSameInput =
      order.kind === (this.#input.kind ?? DEFAULT_KIND) && getLabels(order) === getLabels(this.#input);
    return isSameAccount && isSameInput && this.#isUsable(order) && !order.purgedAt;
  }

  /** Removes the entry only once its order can no longer be charged, so an interruption never orphans that order. */
  async #replaceOrder(entry: ResumeEntry, order?: Order): Promise<undefined> {
    if (order && !(await this.#isEditedDraft(entry, order))) {
      const current = await this.#context.callApi((options) => cancelIfWaiting(this.#context.api, order, options));
      if (this.#isUsable(current)) {
        const reportedTo = this.#request.fingerprint.request;
        await this.#registry.lock(entry, () => this.#registry.update(entry, () => ({ reportedTo })));
        throw createAlreadyPaidError(order.id);
      }
      const isReplaced = order.status === 'WAITING' && current.status === 'CANCELLED' && !current.confirmedAt;
      if (isReplaced) this.#options.onReplace?.(current);
    }
    await this.#removeEntry(entry);
  }

  /** An order that was submitted with `confirm: false` and edited since has files that are not part of this submission. */
  async #isEditedDraft(entry: ResumeEntry, order: Order): Promise<boolean> {
    return !entry.confirms && !order.autoConfirm && order.status === 'WAITING' && this.#isEdited(entry, order);
  }

  async #isEdited({ fileIds }: ResumeEntry, order: Order): Promise<boolean> {
    return !!fileIds && fileIds !== (await this.#context.hashText(listFileIds(order)));
  }

  #unregisterAttempt(entry: ResumeEntry): Promise<void> {
    const getChanges = ({ attemptIds }: ResumeEntry): Partial<ResumeEntry> => ({
      attemptIds: attemptIds.filter((attemptId) => attemptId !== this.#request.attemptId),
    });
    return this.#registry.lock(entry, () => this.#registry.update(entry, getChanges));
  }

  #removeEntry(entry: ResumeEntry): Promise<void> {
    this.#detachEntry(entry);
    return this.#registry.lock(entry, () => this.#registry.remove(entry));
  }

  #detachEntry({ key }: ResumeEntry): void {
    const { handle } = this.#request;
    if (handle?.key === key) clearHandle(handle);
    if (this.#entry?.key === key) this.#entry = undefined;
  }
}
