import type { FileSet } from '../../contract/types/orders.ts';
import { IS_NEW } from '../aws/expressions.ts';
import { buildFileRows } from '../files/file-specs.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { splitIntoChunks } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { createTooLargeError } from '../lib/errors.ts';
import type { FileRow, FileSpec } from '../model/file.ts';
import { getFileNumber, hasFile, listFileIds } from '../model/file-ids.ts';
import { findOrderWithFiles, type OrderWithFiles } from '../model/order-queries.ts';
import type { Services } from '../services.ts';

/** A transaction holds 100 writes, and an order's change needs up to ten for itself. */
export const FILE_ROWS_PER_TRANSACTION = 90;

/** The files that one call added: those numbered above `after`, up to `last`. */
export interface NumberRange {
  after: number;
  last: number;
}

export function isInRange({ after, last }: NumberRange, fileId: string): boolean {
  return getFileNumber(fileId) > after && getFileNumber(fileId) <= last;
}

/** For the rows that do not fit the order's transaction. Each group is atomic, and never overwrites a row. */
export async function writeFileRows({ table }: Services, files: readonly FileRow[]): Promise<void> {
  const groups = splitIntoChunks(files, FILE_ROWS_PER_TRANSACTION);
  await mapConcurrently(groups, (group) => table.write(...group.map((put) => ({ put, when: IS_NEW }))));
}

/** Writes the rows that a call's first attempt did not reach, and returns the order with them. */
export async function completeFileRows(
  services: Services,
  contents: OrderWithFiles,
  set: FileSet,
  range: NumberRange,
  getSpecs: () => FileSpec[],
): Promise<OrderWithFiles> {
  const { order } = contents;
  const present = new Set(contents[set].map(({ id }) => id));
  if (listFileIds(order, set).every((id) => present.has(id) || !isInRange(range, id))) return contents;
  const rows = buildFileRows(order, set, getSpecs(), range.after);
  await writeFileRows(
    services,
    rows.filter(({ id }) => hasFile(order, id) && !present.has(id)),
  );
  return (await findOrderWithFiles(services, order.id)) ?? contents;
}

/** Rows that do not fit the order's transaction follow it. If that fails, only a repeat under the same key adds them. */
export function assertResumable(specs: readonly FileSpec[], field: string, { key }: Idempotency): void {
  if (key || specs.length <= FILE_ROWS_PER_TRANSACTION) return;
  throw createTooLargeError(
    field,
    `has ${specs.length} files; more than ${FILE_ROWS_PER_TRANSACTION} need an Idempotency-Key header`,
  );
}
