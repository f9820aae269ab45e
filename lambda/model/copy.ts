import type { StoreName } from '../../contract/types/orders.ts';
import type { Cause, Replication, ReplicationStatus } from '../../contract/types/replication.ts';
import type { HashCheckpoint } from '../aws/hash-object.ts';
import { getShard } from '../aws/listing.ts';
import { toIsoString } from '../lib/clock.ts';
import type { TargetsRow } from '../replica/targets.ts';
import type { Services } from '../services.ts';
import { isSuspended } from '../tasks/due.ts';
import { buildTimeoutKeys, type Task } from '../tasks/task.ts';

/** The checkpoint of a multipart copy. `in-store` is a server-side copy, and `relay` a copy through the function. */
export interface CopyProgress {
  method: 'in-store' | 'relay';
  /** Parts 1 to this are in the destination. */
  parts: number;
  /** The CRC32 of those parts, if they were copied through the function. */
  crc32: number;
  hashState?: string;
  /** A digest of their MD5s, if they were copied through the function. Absent in format 1. */
  md5Chain?: string;
}

/** The part of a stored file's row that tracks its copy. */
export interface CopyFields extends Task {
  copyStatus: ReplicationStatus;
  statusPk?: string;
  queuedAt: number;
  lastError?: Cause;
  /** Consecutive runs that ended with neither progress nor an error: lost messages, crashes or timeouts. */
  stalls: number;
  /** Of the last verified copy. It is replaced only by that of another verified copy. */
  replicaEtag?: string;
  /** The `Store.id` of the replica that holds that copy. Absent in format 1. */
  replicaTarget?: string;
  replicatedAt?: number;
  /** What S3 computed for a file that declared no checksum, as hex. */
  crc64nvme?: string;
  /** Both copies are to be checked, and whichever is damaged or missing written again. */
  repairing?: boolean;
  /** The repair copies from the replica to the primary. */
  restoring?: boolean;
  /** Stores whose object a repair has read and found damaged. They are not offered for download. */
  damagedStores?: StoreName[];
  hashCheckpoints?: Partial<Record<StoreName, HashCheckpoint>>;
  copyUploadId?: string;
  progress?: CopyProgress;
}

export type UnreplicatedStatus = Exclude<ReplicationStatus, 'REPLICATED'>;

export const ACTIVE_COPY_STATUSES: UnreplicatedStatus[] = ['PENDING', 'RETRYING'];

export const getCopyPartition = (status: UnreplicatedStatus): string => `FILES#${status}`;

/** One partition for each target, so that a change of target finds its files without a scan. Format 1 had no target. */
export const getReplicatedPartition = (targetId: string | undefined): string =>
  targetId ? `FILES#REPLICATED#${targetId}` : 'FILES#REPLICATED';

export function buildReplicatedFields(fileId: string, replicaTarget: string): Partial<CopyFields> {
  return { copyStatus: 'REPLICATED', replicaTarget, statusPk: getShard(getReplicatedPartition(replicaTarget), fileId) };
}

export function buildCopyStatusFields(
  fileId: string,
  copyStatus: UnreplicatedStatus,
): Pick<CopyFields, 'copyStatus' | 'statusPk'> {
  return { copyStatus, statusPk: getShard(getCopyPartition(copyStatus), fileId) };
}

export function buildPendingCopyFields(services: Services, fileId: string): Partial<CopyFields> {
  return {
    ...buildCopyStatusFields(fileId, 'PENDING'),
    ...buildTimeoutKeys(services, 'copy', fileId),
    queuedAt: services.clock.now(),
    attempts: 0,
    stalls: 0,
    nextRetryAt: undefined,
    lastError: undefined,
    hashCheckpoints: undefined,
  };
}

export function toReplicationResponse(file: CopyFields): Replication {
  return {
    status: file.copyStatus,
    attempts: file.attempts,
    nextRetryAt: toIsoString(file.nextRetryAt),
    lastError: file.lastError,
    parked: isSuspended(file) || undefined,
    restoring: file.restoring,
    replicatedAt: toIsoString(file.replicatedAt),
  };
}

export const listFormerPartitions = ({ former }: TargetsRow): string[] =>
  former.map(({ id }) => getReplicatedPartition(id));

export const listFormat1Partitions = ({ upgradedAt }: TargetsRow): string[] =>
  upgradedAt === undefined ? [] : [getReplicatedPartition(undefined)];
