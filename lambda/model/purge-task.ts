import { rowKeys } from '../../contract/table.ts';
import type { Services } from '../services.ts';
import { buildTaskFields, type MaintenanceTask } from '../tasks/task.ts';

export interface PurgeTask extends MaintenanceTask {
  task: 'purge';
  orderId: string;
  /** Absent: the whole order. */
  fileIds?: string[];
  /** Files that had an open multipart upload, recorded before their rows are deleted. */
  uploadingIds?: string[];
  createdAt: number;
}

/** An order's metadata and result, or the notes and labels that an account had up to its erasure. */
export type TextScope = { orderId: string } | { accountId: string; erasedAt: number };

/** Erases text from the journal. */
export interface TextPurgeTask extends MaintenanceTask {
  task: 'textPurge';
  scope: TextScope;
  createdAt: number;
}

export function buildTextPurgeTask(services: Services, scope: TextScope): TextPurgeTask {
  const id = services.clock.nonce();
  const createdAt = services.clock.now();
  return { ...rowKeys.textPurge(id), ...buildTaskFields(services, 'upkeep', id), task: 'textPurge', scope, createdAt };
}

export function buildPurgeTask(services: Services, orderId: string, fileIds?: string[]): PurgeTask {
  const id = services.clock.nonce();
  return {
    ...rowKeys.purge(orderId, id),
    ...buildTaskFields(services, 'upkeep', id),
    task: 'purge',
    orderId,
    fileIds,
    createdAt: services.clock.now(),
  };
}
