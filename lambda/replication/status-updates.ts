import type { StoreName } from '../../contract/types/orders.ts';
import type { Cause } from '../../contract/types/replication.ts';
import { type Checksums, pickChecksums } from '../aws/checksums.ts';
import { publishMetrics } from '../aws/metrics.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { buildCopyStatusFields, buildReplicatedFields } from '../model/copy.ts';
import type { StoredFile } from '../model/file.ts';
import { findOrder } from '../model/order-queries.ts';
import { buildOutboxRow } from '../model/outbox.ts';
import type { Services } from '../services.ts';
import { buildDueKeys, NOT_DUE } from '../tasks/due.ts';
import { scheduleRetry } from '../tasks/retry.ts';
import { buildTaskVersionCondition, DONE, enqueueTasks, type Task, type TaskResult } from '../tasks/task.ts';

/** After this many consecutive runs without progress, a copy is assumed to crash the function. */
export const MAX_STALLS = 15;

export const STALLED_ERROR: Cause = {
  type: 'Stalled',
  message:
    'The copy repeatedly ended without a result. Check for timeouts, crashes or throttling of the replicate function.',
};

/** Two objects that were shown to hold the file's bytes. */
export interface CopyResult {
  etags: Record<StoreName, string>;
  checksums: Checksums;
}

/** False if the row has gone, a repair was requested meanwhile, or a duplicate worker has recorded an outcome. */
export async function markCopied(
  services: Services,
  file: StoredFile,
  { etags, checksums }: CopyResult,
): Promise<boolean> {
  const now = services.clock.now();
  const set: Partial<StoredFile> = {
    etag: etags.primary,
    replicaEtag: etags.replica,
    replicatedAt: now,
    ...pickChecksums(checksums),
    ...buildReplicatedFields(file.id, services.replica.id),
    ...NOT_DUE,
    attempts: file.attempts + 1,
    nextRetryAt: undefined,
    lastError: undefined,
    repairing: undefined,
    restoring: undefined,
    damagedStores: undefined,
    hashCheckpoints: undefined,
    copyUploadId: undefined,
    progress: undefined,
  };
  const when = { repairing: file.repairing, restoring: file.restoring, attempts: file.attempts };
  const marked = await services.table.write({ update: file, set, when });
  if (marked) publishMetrics(services.deployment, { ReplicationLagSeconds: (now - file.queuedAt) / SECOND_MS });
  return marked;
}

export async function markFailed(
  services: Services,
  file: StoredFile,
  lastError: Cause,
  attempts: number = file.attempts,
): Promise<void> {
  const order = await findOrder(services, file.orderId);
  if (!order) return;
  const details = { deduplicationKey: [file.id, file.generation], data: { fileId: file.id, error: lastError } };
  const outbox = buildOutboxRow(services, 'replication.failed', order, details);
  const set = { ...buildCopyStatusFields(file.id, 'FAILED'), ...NOT_DUE, nextRetryAt: undefined, lastError, attempts };
  if (!(await services.table.write({ update: file, set, when: buildTaskVersionCondition(file) }, { put: outbox })))
    return;
  services.log.error('A file could not be replicated', { orderId: file.orderId, fileId: file.id, cause: lastError });
  await enqueueTasks(services, 'events', [outbox]);
}

export async function recordFailedAttempt(services: Services, file: StoredFile, lastError: Cause): Promise<TaskResult> {
  const schedule = services.settings.replication;
  if (file.attempts + 1 < schedule.maxAttempts) {
    const set = { ...buildCopyStatusFields(file.id, 'RETRYING'), lastError, stalls: 0, hashCheckpoints: undefined };
    return scheduleRetry(services, file, { type: 'copy', schedule, set });
  }
  await markFailed(services, file, lastError, file.attempts + 1);
  return DONE;
}

/** Has the same message redelivered immediately, so that no send can fail or be lost. */
export async function continueCopy(services: Services, file: StoredFile, hasProgressed: boolean): Promise<TaskResult> {
  const stalls = hasProgressed ? 0 : file.stalls + 1;
  if (stalls >= MAX_STALLS) await markFailed(services, file, STALLED_ERROR);
  else if (await services.table.write({ update: file, set: { stalls }, when: buildTaskVersionCondition(file) }))
    return { status: 'retry', retryAt: services.clock.now() };
  return DONE;
}

/**
 * Suspended purges and manifests sort before every copy, so that `sweep` can resume them while copies stay suspended.
 */
export const SUSPENDED_DUE_AT = { purge: 1, manifest: 2 } as const;

/** The task's message is deleted, so it costs nothing until `sweep` resumes it, at `resumeAt` or later. */
export async function suspendTask(
  services: Services,
  task: Task,
  lastError: Cause,
  resumeAt: number,
): Promise<TaskResult> {
  const set = { ...buildDueKeys('parked', task.id, resumeAt), nextRetryAt: undefined, lastError, stalls: 0 };
  await services.table.write({ update: task, set, add: { generation: 1 }, when: buildTaskVersionCondition(task) });
  return DONE;
}

/** For a store with room for the probe but not for this file. The wait doubles, up to `maxDelaySeconds`. */
export function suspendUntilStoreHasSpace(services: Services, file: StoredFile, lastError: Cause): Promise<TaskResult> {
  const now = services.clock.now();
  const waitMs = Math.min(now - file.queuedAt, services.settings.replication.maxDelaySeconds * SECOND_MS);
  return suspendTask(services, file, lastError, now + waitMs);
}
