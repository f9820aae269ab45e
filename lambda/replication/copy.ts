import { getObjectKey } from '../../contract/object-keys.ts';
import { compareChecksums, hasChecksum, pickChecksums } from '../aws/checksums.ts';
import { isStoreFull } from '../aws/errors.ts';
import { headObject } from '../aws/objects.ts';
import { requeueCopies } from '../files/requeue-copies.ts';
import { sum } from '../lib/arrays.ts';
import {
  DeadlineExceededError,
  getErrorName,
  NoIntactCopyError,
  StoreDownError,
  SupersededError,
  toErrorInfo,
  VerificationError,
} from '../lib/errors.ts';
import type { StoredFile } from '../model/file.ts';
import { purgeIfDeleted } from '../purge/orphaned-objects.ts';
import type { ReplicaClient } from '../replica/client.ts';
import { isInFormerReplica } from '../replica/targets.ts';
import type { Services } from '../services.ts';
import { withHeartbeat } from '../tasks/heartbeat.ts';
import { DONE, type TaskResult } from '../tasks/task.ts';
import type { BufferPool } from './buffer-pool.ts';
import { verifyByReading } from './lambda-copy.ts';
import { repairCopies } from './repair-copies.ts';
import { scheduleMissingManifests } from './retarget.ts';
import {
  type CopyResult,
  continueCopy,
  markCopied,
  markFailed,
  recordFailedAttempt,
  suspendUntilStoreHasSpace,
} from './status-updates.ts';
import { type CopyContext, type Transfer, updateCopy } from './transfer.ts';
import { transferFile } from './transfer-file.ts';

async function copyToReplica(context: CopyContext, sourceEtag: string): Promise<CopyResult> {
  const { file, key, stores } = context;
  const source = hasChecksum(file) ? undefined : await headObject(stores.primary, key);
  const expected = pickChecksums(source?.etag === sourceEtag ? (source.checksums ?? {}) : file);
  const transfer: Transfer = { ...context, from: stores.primary, to: stores.replica, sourceEtag, expected };
  // The checkpoint means that an earlier invocation wrote the copy, and reached its deadline while reading it back.
  const isWritten = file.hashCheckpoints?.replica && hasChecksum(expected);
  const { etag, checksums } = await (isWritten ? verifyByReading(transfer, expected) : transferFile(transfer));
  return { etags: { primary: sourceEtag, replica: etag }, checksums };
}

async function copyFile(context: CopyContext): Promise<CopyResult> {
  const { file, key, stores } = context;
  // Format 1 marked a repair of the primary with `restoring` alone.
  if (file.repairing || file.restoring) return repairCopies(context);
  try {
    return await copyToReplica(context, file.etag);
  } catch (error) {
    if (!['PreconditionFailed', 'NoSuchKey'].includes(getErrorName(error))) throw error;
    if (await headObject(stores.replica, key)) {
      // An earlier run wrote it, so either copy may have been damaged or lost since.
      await updateCopy(context, { repairing: true });
      return repairCopies(context);
    }
    if (!hasChecksum(file)) throw error;
    // The source has another ETag. It may still hold the right bytes, and the copy verifies them.
    const source = await headObject(stores.primary, key);
    if (source?.size !== file.size || compareChecksums(file, source.checksums ?? {}) === 'different') throw error;
    return copyToReplica(context, source.etag);
  }
}

/** Grows with every part copied and every range hashed. */
const measureProgress = ({ progress, hashCheckpoints = {} }: StoredFile): number =>
  (progress?.parts ?? 0) + sum(Object.values(hashCheckpoints).map(({ byteCount }) => byteCount));

/** A duplicate invocation may have written its bad copy over one that was verified meanwhile. */
async function recheckIfReplicated(services: Services, file: StoredFile): Promise<void> {
  const current = await services.table.get<StoredFile>(file);
  if (current?.copyStatus === 'REPLICATED') await requeueCopies(services, [current], { repairing: true });
}

async function recordFailure(
  services: Services,
  file: StoredFile,
  error: unknown,
  hasProgressed: boolean,
): Promise<TaskResult> {
  if (error instanceof StoreDownError) throw error;
  if (error instanceof SupersededError) return DONE;
  if (isStoreFull(error)) return suspendUntilStoreHasSpace(services, file, toErrorInfo(error));
  if (error instanceof NoIntactCopyError) {
    await markFailed(services, file, toErrorInfo(error), file.attempts + 1);
    return DONE;
  }
  const isVerificationError = error instanceof VerificationError;
  // Some of thousands of part requests will fail, so a run that made progress does not count as a failed attempt.
  if (error instanceof DeadlineExceededError || (hasProgressed && !isVerificationError))
    return continueCopy(services, file, hasProgressed);
  const result = await recordFailedAttempt(services, file, toErrorInfo(error));
  if (isVerificationError && result.status === 'done') await recheckIfReplicated(services, file);
  return result;
}

/** Copies or repairs one file and records the outcome. */
export async function replicateFile(
  services: Services,
  replicaClient: ReplicaClient,
  buffers: BufferPool,
  file: StoredFile,
): Promise<TaskResult> {
  const { stores } = replicaClient;
  const context: CopyContext = { services, file, key: getObjectKey(file.orderId, file.id), stores, buffers };
  const progressBefore = measureProgress(file);
  async function runCopy(): Promise<CopyResult> {
    try {
      return await copyFile(context);
    } finally {
      // A repair, even a failed one, moves the file out of the partition whose manifests `sweep` schedules.
      if (file.repairing && isInFormerReplica(stores.replica.id, file)) {
        await scheduleMissingManifests({ ...services, ...stores }, file.orderId, [file]);
      }
    }
  }
  let result: CopyResult;
  try {
    result = await withHeartbeat(services, file, () => replicaClient.runWithDiagnosis('copy', runCopy));
  } catch (error) {
    return recordFailure(services, file, error, measureProgress(file) > progressBefore);
  }
  if (!(await markCopied(services, file, result))) await purgeIfDeleted(services, file.orderId, file.id);
  return DONE;
}
