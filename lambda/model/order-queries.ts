import { FILE_SORT_KEYS, rowKeys } from '../../contract/table.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import { between, lessThan } from '../aws/expressions.ts';
import { isDefined } from '../lib/arrays.ts';
import { createNotFoundError } from '../lib/errors.ts';
import type { Services } from '../services.ts';
import type { FileRow } from './file.ts';
import { applyCurrentTarget, type StoredFile } from './file.ts';
import { getFileSet, hasFile } from './file-ids.ts';
import type { OrderEntry, OrderRow } from './order.ts';
import { getOrderDueKeys } from './order.ts';
import { assertNotClosed } from './order-status.ts';
import { canReadFile, canReadOrder } from './visibility.ts';

export interface OrderWithFiles extends Record<FileSet, FileRow[]> {
  order: OrderRow;
}

export function findOrder({ table }: Services, orderId: string): Promise<OrderRow | undefined> {
  return table.get<OrderRow>(rowKeys.order(orderId));
}

export async function readListedOrders({ table }: Services, entries: readonly OrderEntry[]): Promise<OrderRow[]> {
  return (await table.getMany<OrderRow>(entries.map(({ orderId }) => rowKeys.order(orderId)))).filter(isDefined);
}

export function groupOrderFiles(order: OrderRow, files: readonly FileRow[]): OrderWithFiles {
  const selectSet = (set: FileSet): FileRow[] => files.filter(({ id }) => getFileSet(id) === set && hasFile(order, id));
  return { order, inputs: selectSet('inputs'), results: selectSet('results') };
}

/** Not a snapshot: the row of a file that was just added may be missing. Use `listFileIds` to test completeness. */
export async function findOrderWithFiles(services: Services, orderId: string): Promise<OrderWithFiles | undefined> {
  const { pk, sk } = rowKeys.order(orderId);
  const [order, ...files] = await services.table.queryAll({
    where: { pk, sk: lessThan(rowKeys.outbox(orderId, '').sk) },
  });
  if (order?.sk !== sk) return undefined;
  return groupOrderFiles(
    order as OrderRow,
    (files as FileRow[]).map((file) => applyCurrentTarget(services, file)),
  );
}

export async function readOrder(services: Services, caller: Caller, orderId: string): Promise<OrderRow> {
  const order = await findOrder(services, orderId);
  if (!order || !canReadOrder(caller, order)) throw createNotFoundError('order');
  return order;
}

export async function readOrderWithFiles(services: Services, caller: Caller, orderId: string): Promise<OrderWithFiles> {
  const contents = await findOrderWithFiles(services, orderId);
  if (!contents || !canReadOrder(caller, contents.order)) throw createNotFoundError('order');
  return contents;
}

export async function readFiles(
  services: Services,
  caller: Caller,
  orderId: string,
  fileIds: readonly string[],
): Promise<{ order: OrderRow; files: FileRow[] }> {
  const keys = [rowKeys.order(orderId), ...fileIds.map((fileId) => rowKeys.file(orderId, fileId))];
  const [order, ...files] = (await services.table.getMany(keys)) as [OrderRow?, ...(FileRow | undefined)[]];
  if (!order || !canReadOrder(caller, order)) throw createNotFoundError('order');
  assertNotClosed(order);
  const missingId = fileIds.find((fileId, index) => !files[index] || !canReadFile(caller, order, fileId));
  if (missingId) throw createNotFoundError(`file in this order: ${missingId}`);
  return { order, files: files as FileRow[] };
}

export async function readFile(
  services: Services,
  caller: Caller,
  { id, fileId }: { id: string; fileId: string },
): Promise<{ order: OrderRow; file: FileRow }> {
  const { order, files } = await readFiles(services, caller, id, [fileId]);
  return { order, file: files[0] as FileRow };
}

export interface FileWithOrder {
  file: StoredFile;
  order: OrderRow;
}

/** Callers see no change, so the version stays. */
export function rescheduleOrder({ table }: Services, order: OrderRow, times: Partial<OrderRow>): Promise<unknown> {
  const set = { ...times, ...getOrderDueKeys({ ...order, ...times }) };
  return table.write({ update: order, set, when: { version: order.version } });
}

/** Includes rows that no longer belong to the order. */
export function readFileRows({ table }: Services, orderId: string): Promise<FileRow[]> {
  const { pk } = rowKeys.order(orderId);
  return table.queryAll<FileRow>({ where: { pk, sk: between(FILE_SORT_KEYS.first, FILE_SORT_KEYS.last) } });
}
