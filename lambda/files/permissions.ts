import type { Caller } from '../../contract/types/access.ts';
import { ApiError } from '../lib/errors.ts';
import type { FileRow } from '../model/file.ts';
import { getFileSet } from '../model/file-ids.ts';
import type { OrderRow } from '../model/order.ts';
import { assertStatus } from '../model/order-status.ts';

export function assertUploadRole({ role }: Caller, file: FileRow): void {
  if (role === 'admin' || (role === 'worker') === (getFileSet(file.id) === 'results')) return;
  throw new ApiError('forbidden', 'Inputs are uploaded by the owner, and results by the worker.');
}

export function assertAcceptsUploads(order: OrderRow, file: FileRow): void {
  assertStatus(order, getFileSet(file.id) === 'inputs' ? 'WAITING' : 'PROCESSING');
}
