import type { JournalHealth } from './journal.ts';

export const replicationStatuses = ['PENDING', 'RETRYING', 'REPLICATED', 'FAILED'] as const;
export type ReplicationStatus = (typeof replicationStatuses)[number];

export interface Cause {
  type: string;
  message: string;
}

export interface Replication {
  status: ReplicationStatus;
  /** Failed attempts that were not caused by a store outage, plus the successful one. */
  attempts: number;
  nextRetryAt?: string;
  lastError?: Cause;
  /** Waiting for a store to recover or to have free space, at no cost in attempts. */
  parked?: boolean;
  /** The copy runs from the replica to the primary. */
  restoring?: boolean;
  replicatedAt?: string;
}

export interface FileReference {
  orderId: string;
  fileId: string;
}

export interface ReplicatedFile extends FileReference {
  accountId: string;
  name: string;
  size: number;
  storedAt: string;
  replication: Replication;
}

export interface BacklogSample {
  at: string;
  /** Files that are PENDING or RETRYING. */
  backlog: number;
  oldestSeconds: number;
  failed: number;
}

export interface BreakerState {
  state: 'CLOSED' | 'OPEN';
  since?: string;
  cause?: Cause;
}

/** A store that `replica` pointed at earlier. Tollgate no longer purges it, so the operator must empty it. */
export interface FormerReplica {
  bucket: string;
  /** Absent for Amazon S3. */
  endpoint?: string;
  replacedAt: string;
  /** Files whose last verified copy is in this store. They count towards `backlog`. */
  remainingFiles: number;
}

export interface ReplicationHealth extends BacklogSample {
  /** Counting stops at about 20,000 files a status. */
  countsAreLowerBounds: boolean;
  /** The replica's. */
  breaker: BreakerState;
  /** Present while copies are parked because the primary is down. */
  primaryBreaker?: BreakerState;
  /** Present for 30 days after `replica` is changed, or for as long as files remain. */
  formerReplicas?: FormerReplica[];
  /** The maximum number of concurrent requests to the replica, while it is throttling. */
  concurrencyLimit?: number;
  journal: JournalHealth;
  /** One sample per sweep, oldest first. */
  history: BacklogSample[];
}

/**
 * `pending`: not expected there yet. `changed`: another size or checksum than the recorded one; of a manifest,
 * unparsable or different from the order. `unverified`: another ETag, on an object too large to hash during the call.
 */
export type CopyState = 'ok' | 'pending' | 'missing' | 'changed' | 'unverified' | 'unreachable';

export interface VerifiedFile extends ReplicatedFile {
  sha256?: string;
  crc32?: string;
  crc64nvme?: string;
  primary: CopyState;
  replica: CopyState;
  /** Of the manifest that lists this file. */
  manifest: CopyState;
  /** With `urls=true`, for the copies that are `ok` or `unverified`, so that the caller can hash the bytes. */
  urls?: { primary?: string; replica?: string };
}

export interface Repair extends FileReference {
  /**
   * `manifest` rewrites the manifest only. `primary` and `replica` both check the two copies, and the server overwrites
   * whichever fails its checksum. @default the copies, and the manifest if it is missing or changed
   */
  target?: 'primary' | 'replica' | 'manifest';
}

export interface RepairOutcome extends Repair {
  queued: boolean;
  /** Why not. */
  reason?: string;
}
