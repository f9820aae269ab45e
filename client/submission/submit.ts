import type { Order, OrderInput } from '../../contract/types/orders.ts';
import { type InspectionOptions, pollConfirmation, preventCharge, requireAcceptedPrice } from '../api/confirm.ts';
import { hasCode, TollgateError } from '../errors.ts';
import type { UploadContext } from '../upload/context.ts';
import { type FileMatch, matchFiles, requireMatches } from '../upload/match.ts';
import { sendFiles } from '../upload/send-files.ts';
import type { ResumeHandle } from './resume.ts';

/** Bounds the retries of a call whose `expectedVersion` a concurrent attempt keeps invalidating. */
const MAX_VERSION_CONFLICTS = 3;

export interface OrderOptions extends Omit<OrderInput, 'files'>, InspectionOptions {
  /** `false` leaves the order WAITING and uncharged. It cannot be combined with `autoConfirm`. @default true */
  confirm?: boolean;
  /** The `Idempotency-Key` of the order's creation. The resume store is not used, and no other order is cancelled. */
  idempotencyKey?: string;
  /** Pass the same object to each retry, to find the order even if the files, store or credential have changed. */
  resumeHandle?: ResumeHandle;
  /** Identifies the user, on a client that serves several. @default the client's `resumeScope` */
  resumeScope?: string;
  /** The `orderId` of an `already_paid` error. The call then opens a new order in addition to that one. */
  ignorePaidOrder?: string;
  /** Called once the order exists, before any byte is sent. */
  onOrder?: (order: Order, resumed: boolean) => void;
  /** Called with each unpaid order that was cancelled because this submission replaces it. */
  onReplace?: (cancelled: Order) => void;
}

export interface OpenedOrder {
  order: Order;
  fileMatches: FileMatch[];
  isNew: boolean;
}

export function assertValidOptions({ confirm, autoConfirm }: OrderOptions): void {
  if (confirm !== false || !autoConfirm) return;
  const message = 'autoConfirm cannot be combined with confirm: false';
  throw new TollgateError('invalid_input', message, { field: 'autoConfirm' });
}

export const listFileIds = ({ files }: Order): string =>
  files
    .map(({ id }) => id)
    .sort()
    .join();

/** A verdict overwrites `units`. */
export const getDeclaredUnits = ({ inspection, units }: Order): number | undefined =>
  inspection ? inspection.declaredUnits : units;

function isClosed({ status }: Order): boolean {
  switch (status) {
    case 'CANCELLED':
    case 'EXPIRED':
      return true;
    case 'WAITING':
    case 'PROCESSING':
    case 'COMPLETED':
    case 'FAILED':
      return false;
  }
}

/** `idempotencyKey` identifies the order, so a closed or different order is an error and no other is opened. */
export async function openOrderByKey(
  context: UploadContext,
  input: OrderInput,
  options: OrderOptions,
): Promise<OpenedOrder> {
  const { idempotencyKey, confirm = true } = options;
  const order = await context.callApi((callOptions) =>
    context.api.createOrder({ ...input, ...callOptions, idempotencyKey }),
  );
  const details = { orderId: order.id };
  if (isClosed(order)) {
    throw new TollgateError('order_closed', `Order ${order.id} is ${order.status}`, details);
  }
  const fileMatches = order.purgedAt ? [] : requireMatches(context, await matchFiles(context, order.files));
  if (confirm && order.status === 'WAITING' && order.fileCount > fileMatches.length) {
    const message = `Order ${order.id} has ${order.fileCount} files, but ${fileMatches.length} were submitted`;
    throw new TollgateError('order_changed', message, details);
  }
  return { order, fileMatches, isNew: false };
}

/**
 * A verdict, or another attempt's abort or update, also invalidates a version. Other files or declared units are fatal,
 * as is a higher price that no inspection measured.
 */
async function callWithVersion(
  context: UploadContext,
  quotedOrder: Order,
  request: (current: Order) => Promise<Order>,
): Promise<Order> {
  let current = quotedOrder;
  for (let conflictCount = 0; ; conflictCount++) {
    try {
      return await request(current);
    } catch (error) {
      const isConflict = hasCode(error, 'order_changed', 'wrong_state') && !error.order;
      if (!isConflict || conflictCount === MAX_VERSION_CONFLICTS) throw error;
      current = await context.callWithUploadRetries((options) => context.api.getOrder(quotedOrder.id, options));
      const isEdited =
        getDeclaredUnits(current) !== getDeclaredUnits(quotedOrder) ||
        listFileIds(current) !== listFileIds(quotedOrder);
      if (isEdited || (current.price > quotedOrder.price && !current.inspection?.inspectedAt)) throw error;
      if (current.confirmedAt) return current;
    }
  }
}

/** Sends the files and confirms the order, at the price that `onOrder` was given or at an accepted measured price. */
export async function completeSubmission(
  context: UploadContext,
  opened: OpenedOrder,
  options: OrderOptions,
): Promise<Order> {
  const { api } = context;
  const { confirm = true, maxPrice, acceptPrice, onInspection } = options;
  const autoConfirm = options.autoConfirm ?? false;
  let { order } = opened;
  const { id } = order;
  const guardAbort = (): void => context.recoverFromAbort(() => preventCharge(api, id));

  if (autoConfirm || order.autoConfirm || order.confirmedAt) guardAbort();
  options.onOrder?.(order, !options.idempotencyKey && !opened.isNew);
  const isChanged = order.autoConfirm !== autoConfirm || (maxPrice ?? order.maxPrice) !== order.maxPrice;
  if (order.status === 'WAITING' && isChanged) {
    order = await callWithVersion(context, order, ({ version: expectedVersion }) =>
      context.callWithUploadRetries((callOptions) =>
        api.updateOrder(id, { ...callOptions, autoConfirm, maxPrice, expectedVersion }),
      ),
    );
  }
  const isWaiting = order.status === 'WAITING';
  await sendFiles(context, { id, isNew: opened.isNew, autoConfirm: autoConfirm || !isWaiting }, opened.fileMatches);
  if (!isWaiting) return order;
  if (!confirm) return context.callWithUploadRetries((callOptions) => api.getOrder(id, callOptions));
  guardAbort();
  return callWithVersion(context, order, async (current) => {
    await requireAcceptedPrice(current, { acceptPrice, signal: context.signal });
    return context.callWithUploadRetries((callOptions) =>
      pollConfirmation(api, id, { ...callOptions, onInspection, expectedVersion: current.version }),
    );
  });
}
