import { FILE_SORT_KEYS } from '../../contract/table.ts';
import { between } from '../aws/expressions.ts';
import { ApiError } from '../lib/errors.ts';
import type { FileRow } from '../model/file.ts';
import { hasFile, hasRequiredFiles } from '../model/file-ids.ts';
import { JOURNAL_KEY, type JournalRow } from '../model/journal.ts';
import type { OrderRow } from '../model/order.ts';
import { findOrder } from '../model/order-queries.ts';
import { isClearedForCharge } from '../model/pricing.ts';
import { SYSTEM_CALLER } from '../model/visibility.ts';
import type { Services } from '../services.ts';
import { commitOrder } from './commit.ts';
import { confirmOrder } from './confirm.ts';
import { needsInspectionRequest, requestInspection } from './inspection.ts';

const INITIAL_QUERY_LIMIT = 4;

const isAutoConfirmable = (order: OrderRow): boolean =>
  order.autoConfirm && order.status === 'WAITING' && hasRequiredFiles(order) && isClearedForCharge(order);

/** The journal holds no unpaid order, so a table from a backup cannot tell whether this one was cancelled since. */
async function predatesTableRestore({ table }: Services, { autoConfirmAt, createdAt }: OrderRow): Promise<boolean> {
  return (autoConfirmAt ?? createdAt) < ((await table.get<JournalRow>(JOURNAL_KEY))?.revertedAt ?? 0);
}

/**
 * Tries to confirm an `autoConfirm` order. No caller is waiting, so a rejection is not an error. Resolves to whether it
 * tried, since a rejection can also change the order.
 */
export async function tryAutoConfirm(services: Services, order: OrderRow): Promise<boolean> {
  if (!isAutoConfirmable(order)) return false;
  if (await predatesTableRestore(services, order)) {
    const changes = { autoConfirm: false, paymentRequiredAt: undefined, termsVersion: order.version + 1 };
    await commitOrder(services, order, { ...order, ...changes });
    return true;
  }
  // The version check refuses an order whose `autoConfirm` has been turned off since it was read.
  await confirmOrder(services, SYSTEM_CALLER, order.id, { expectedVersion: order.version }).catch((error: unknown) => {
    if (!(error instanceof ApiError) || error.code === 'unavailable') throw error;
  });
  return true;
}

/** Takes the step that follows the last upload, if there is one: the inspection, or else `autoConfirm`. */
export async function advanceOrder(services: Services, order: OrderRow): Promise<boolean> {
  if (!needsInspectionRequest(order)) return tryAutoConfirm(services, order);
  await requestInspection(services, order.id);
  return true;
}

/**
 * Searches for a pending file on both sides of `file`, with growing page sizes. Stopping at the nearest one avoids
 * reading a large order in full for each upload.
 */
async function hasPendingFile({ table }: Services, order: OrderRow, file: FileRow): Promise<boolean> {
  const { first, last } = FILE_SORT_KEYS;
  let ranges: { sk: ReturnType<typeof between>; descending: boolean; after?: object }[] = [
    { sk: between(file.sk, last), descending: false },
    { sk: between(first, file.sk), descending: true },
  ];
  for (let limit = INITIAL_QUERY_LIMIT; ranges.length > 0; limit *= 4) {
    const pages = await Promise.all(
      ranges.map(({ sk, ...range }) => table.query<FileRow>({ where: { pk: file.pk, sk }, limit, ...range })),
    );
    if (pages.some(({ rows }) => rows.some(({ id, status }) => status === 'PENDING' && hasFile(order, id))))
      return true;
    ranges = ranges.map((range, index) => ({ ...range, after: pages[index]?.next })).filter(({ after }) => after);
  }
  return false;
}

export async function advanceAfterUpload(services: Services, stored: FileRow): Promise<void> {
  const order = stored.autoConfirm || stored.inspect ? await findOrder(services, stored.orderId) : undefined;
  if (!order || !(needsInspectionRequest(order) || isAutoConfirmable(order)) || order.paymentRequiredAt) return;
  if (!(await hasPendingFile(services, order, stored))) await advanceOrder(services, order);
}
