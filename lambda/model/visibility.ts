import type { Caller } from '../../contract/types/access.ts';
import { createNotFoundError } from '../lib/errors.ts';
import { getFileSet, hasFile } from './file-ids.ts';
import type { OrderRow } from './order.ts';

/** Responds as if the account did not exist, so that account ids cannot be enumerated. */
export function assertOwnAccount(caller: Caller, accountId: string): void {
  if (caller.role === 'account' && caller.accountId !== accountId) throw createNotFoundError('account');
}

/** The caller for work that an event or a scheduled task triggers. */
export const SYSTEM_CALLER: Caller = { role: 'admin' };

export const isOperator = ({ role }: Caller): boolean => role === 'worker' || role === 'admin';

export function canReadOrder(caller: Caller, order: OrderRow): boolean {
  if (order.deletedAt) return false;
  if (caller.role === 'account') return caller.accountId === order.accountId;
  return caller.role !== 'order' || caller.orderId === order.id;
}

/** The owner sees results only after completion, because a failed job is refunded. */
export function canReadFile(caller: Caller, order: OrderRow, fileId: string): boolean {
  if (!hasFile(order, fileId)) return false;
  return getFileSet(fileId) === 'inputs' || order.status === 'COMPLETED' || isOperator(caller);
}
