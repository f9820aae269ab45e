import { getUnpaidPartition, type RowKey, rowKeys } from '../../contract/table.ts';
import type { Write } from '../aws/expressions.ts';
import type { Services } from '../services.ts';
import { isQueuedForPayment, type OrderRow } from './order.ts';

/** An unpaid `autoConfirm` order's position in its account's queue. It is a row, because an index may lag. */
interface UnpaidOrderRow extends RowKey {
  orderId: string;
  /** The order's version when it joined the queue. It distinguishes this row from a later one of the same order. */
  createdVersion: number;
}

export const getQueueKey = ({ accountId, createdAt, id }: OrderRow): RowKey =>
  rowKeys.unpaidOrder(accountId, createdAt, id);

export function buildQueueWrites(before: OrderRow | undefined, after: OrderRow): Write[] {
  const isQueued = isQueuedForPayment(after);
  if (isQueued === (before !== undefined && isQueuedForPayment(before))) return [];
  const row: UnpaidOrderRow = { ...getQueueKey(after), orderId: after.id, createdVersion: after.version };
  return [isQueued ? { put: row } : { remove: row }];
}

export async function findOldestUnpaid({ table }: Services, accountId: string): Promise<UnpaidOrderRow | undefined> {
  const { rows } = await table.query<UnpaidOrderRow>({ where: { pk: getUnpaidPartition(accountId) }, limit: 1 });
  return rows[0];
}
