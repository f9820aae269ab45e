import { rowKeys } from '../../contract/table.ts';
import { digestValues } from '../lib/digest.ts';
import type { Services } from '../services.ts';
import { buildTaskFields, type Task } from '../tasks/task.ts';

export const erasureSteps = ['orders', 'tombstones', 'ledger', 'keys'] as const;

/** Exists while an account is being erased. */
export interface ErasureTask extends Task {
  task: 'erasure';
  accountId: string;
  step: (typeof erasureSteps)[number];
  /** The position within `step`. */
  cursor?: string;
}

export function buildErasureTask(services: Services, accountId: string): ErasureTask {
  const id = digestValues(accountId);
  return {
    ...rowKeys.erasureTask(id),
    ...buildTaskFields(services, 'erasure', id),
    task: 'erasure',
    accountId,
    step: 'orders',
  };
}
