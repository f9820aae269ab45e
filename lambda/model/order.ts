import type { Kind } from '../../contract/settings.ts';
import { buildListSortKey } from '../../contract/table.ts';
import type { InspectionStatus, RejectedFile } from '../../contract/types/inspection.ts';
import { type JobProgress, type OrderStatus, orderStatuses } from '../../contract/types/orders.ts';
import { getShard, type ListedRow } from '../aws/listing.ts';
import { SECOND_MS } from '../lib/clock.ts';
import type { Services } from '../services.ts';
import { buildDueKeys, type DueKeys, NOT_DUE } from '../tasks/due.ts';
import type { Grant } from './grants.ts';

export type PriceList = Pick<Kind, 'price' | 'pricePerFile' | 'pricePerGiB'> &
  Partial<Pick<Kind, 'pricePerUnit' | 'unit'>>;

/** Salts the ids of the files that one call added, from `firstNumber` up to the next salt's. */
export type FileIdSalt = [firstNumber: number, salt: string];

/** The inspection of the order's current files. An edit replaces it. */
export interface InspectionState {
  /** `RUNNING` is `PENDING` with a lease. */
  status: Exclude<InspectionStatus, 'RUNNING'>;
  /** The kind's `maxInspections` when the order was created. */
  maxCount: number;
  declaredUnits?: number;
  requestedAt?: number;
  /** When `sweep` sets `stalledAt`, if there is no verdict by then. */
  verdictDueAt?: number;
  stalledAt?: number;
  /** Whether `inspectionCount` includes this file set. */
  isCounted?: boolean;
  inspectedAt?: number;
  /** The first version of the order that shows the verdict and its price. */
  verdictVersion?: number;
  rejected?: RejectedFile[];
}

export interface HeldLease {
  token: string;
  /** What the claim asked for. */
  seconds: number;
  expiresAt: number;
  progress?: JobProgress;
  /** Format 1's record of the claim's idempotency key. */
  claimDigest?: string;
}

export interface OrderRow extends ListedRow, DueKeys {
  id: string;
  accountId: string;
  kind: string;
  status: OrderStatus;
  /** Every change is conditional on the version that was read, and advances it. */
  version: number;
  /** The version at which a request last changed the files, the price, `maxPrice` or `autoConfirm`. Absent in format 1. */
  termsVersion?: number;
  /** A digest of the create request, which distinguishes a retry from a reused idempotency key. */
  requestDigest: string;
  /** Finds the idempotency record of the create request. */
  idempotencyDigest?: string;
  /** Grows with every change that the journal records. Absent until the first, and in format 1. */
  journalledAt?: number;
  price: number;
  /** The kind's prices when the order was created. Absent in format 1. */
  priceList?: PriceList;
  /** A format 1 order as it was before its first edit. Edits are priced relative to it. */
  priceBaseline?: { price: number; fileCount: number; totalBytes: number };
  maxPrice?: number;
  /** The highest price that may be charged without `expectedVersion`. Absent: any price. */
  acceptedPrice?: number;
  /** Present if the kind had `inspect` when the order was created. */
  inspection?: InspectionState;
  /** The number of file sets whose inspection a worker has claimed. */
  inspectionCount?: number;
  units?: number;
  usedUnits?: number;
  charged?: number;
  /** The part of `charged` that came from grants, in the order in which it was spent. */
  paidFrom?: Grant[];
  /** Absent until the first refund, and in format 1. Use `getRefunded`. */
  refunded?: number;
  /** The ledger entry of the latest refund. */
  lastRefundId?: string;
  /** A waiver covers the price up to this amount. */
  waiverLimit?: number;
  /** Whether that is the whole price. */
  waived: boolean;
  autoConfirm: boolean;
  /** When a request last turned `autoConfirm` on, if that was after the order's creation. */
  autoConfirmAt?: number;
  reference?: string;
  /** Kept as JSON text, because DynamoDB cannot hold every JSON value. */
  metadataJson?: string;
  resultJson?: string;
  reason?: string;
  diagnostics?: string;

  /** The inputs are those numbered 1 to `lastInput`, less `removedInputs`. File rows never decide what belongs. */
  lastInput: number;
  removedInputs: number[];
  inputSalts?: FileIdSalt[];
  /** Format 1's keys of calls that added files since removed, so that a late repeat does not restore them. */
  spentKeys?: string[];
  /** The results are those numbered above `droppedResults`, up to `lastResult`. */
  droppedResults: number;
  lastResult: number;
  resultSalts?: FileIdSalt[];
  totalBytes: number;
  missingSlots: string[];

  createdAt: number;
  expiresAt: number;
  /** When `sweep` next reconciles this order's files with S3. The name is stored. */
  lookAt: number;
  /** Postpones expiry, because a store could not be asked whether the order was confirmed. */
  expiryRetryAt?: number;
  /** The stores show that this WAITING order was confirmed, so it never expires. */
  expiryBlockedAt?: number;
  paymentRequiredAt?: number;
  confirmedAt?: number;
  confirmedVersion?: number;
  deadlineAt?: number;
  /** When the job's message was last sent, and when it is sent again if the job is still unclaimed. */
  resend?: { sentAt: number; intervalMs: number; dueAt: number };
  claimedAt?: number;
  /** The number of claims, less those that were released for a shutdown. A verdict resets it. */
  attempt?: number;
  /** Of the inspection while WAITING, and of the job afterwards. */
  lease?: HeldLease;
  /** The end of the backoff after a failed attempt. A message with this `generation` then makes it claimable. */
  nextRetryAt?: number;
  generation?: number;
  endedAt?: number;
  /** When the files are purged, and when the whole order is deleted, under the settings at its end. */
  retainUntil?: number;
  deleteAt?: number;
  /** The tombstone of the files. */
  purgedAt?: number;
  /** The tombstone of the order. Its row stays, so that its id is never charged again. */
  deletedAt?: number;
}

/** Lists an order under a further index key. It is a row of its own, because a row has one key in each index. */
export interface OrderEntry extends ListedRow {
  orderId: string;
}

/**
 * Indexes are partitioned by stage, a sub-state of status, so that unpaid orders and unleased jobs are found without a
 * filter.
 */
export const stages = [...orderStatuses, 'UNPAID', 'EXPIRY_BLOCKED', 'CLAIMED', 'DELETED'] as const;
export type Stage = (typeof stages)[number];

const STAGES_BY_STATUS: Record<OrderStatus, Stage[]> = {
  WAITING: ['WAITING', 'UNPAID', 'EXPIRY_BLOCKED'],
  PROCESSING: ['PROCESSING', 'CLAIMED'],
  COMPLETED: ['COMPLETED'],
  FAILED: ['FAILED'],
  CANCELLED: ['CANCELLED'],
  EXPIRED: ['EXPIRED'],
};

export const listStages = (status: OrderStatus): Stage[] => STAGES_BY_STATUS[status];

export function getStage(order: OrderRow): Stage {
  if (order.deletedAt) return 'DELETED';
  switch (order.status) {
    case 'WAITING':
      if (order.expiryBlockedAt) return 'EXPIRY_BLOCKED';
      return order.paymentRequiredAt ? 'UNPAID' : 'WAITING';
    case 'PROCESSING':
      return order.lease || order.nextRetryAt ? 'CLAIMED' : 'PROCESSING';
    case 'COMPLETED':
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED':
      return order.status;
  }
}

export const getOwnerPartition = (accountId: string, stage: Stage): string => `ORDERS#${accountId}#${stage}`;
export const getStagePartition = (stage: Stage): string => `ORDERS#${stage}`;

export const isFormat1 = (order: OrderRow): boolean => order.termsVersion === undefined;

/** Any version of a format 1 order may have been an edit. */
export const getTermsVersion = (order: OrderRow): number => order.termsVersion ?? order.version;

export const isQueuedForPayment = (order: OrderRow): boolean =>
  order.status === 'WAITING' && order.paymentRequiredAt !== undefined && !isFormat1(order);

export type WorkType = 'job' | 'inspection';

/** What a worker can hold a lease on, if anything. */
export function getWorkType({ status, inspection }: OrderRow): WorkType | undefined {
  if (status === 'PROCESSING') return 'job';
  return status === 'WAITING' && inspection?.status === 'PENDING' ? 'inspection' : undefined;
}

/** When the lease or the backoff ends. Absent while the work is claimable. */
export const getClaimableAt = ({ lease, nextRetryAt }: OrderRow): number | undefined => lease?.expiresAt ?? nextRetryAt;

export function getOrderDueKeys(order: OrderRow): DueKeys {
  const { id, expiryRetryAt = 0, deadlineAt = Infinity, inspection, resend } = order;
  switch (order.status) {
    case 'WAITING': {
      const pollAt = order.expiryBlockedAt
        ? Infinity
        : Math.min(order.lookAt, Math.max(order.expiresAt, expiryRetryAt));
      const dueAt = Math.min(pollAt, getClaimableAt(order) ?? Infinity, inspection?.verdictDueAt ?? Infinity);
      return dueAt === Infinity ? NOT_DUE : buildDueKeys('waiting', id, dueAt);
    }
    case 'PROCESSING':
      return buildDueKeys('order', id, Math.min(deadlineAt, getClaimableAt(order) ?? resend?.dueAt ?? Infinity));
    case 'COMPLETED':
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED': {
      const { retainUntil = Infinity, deleteAt = Infinity } = order;
      const dueAt = Math.min(order.purgedAt ? Infinity : retainUntil, deleteAt);
      return order.deletedAt || dueAt === Infinity ? NOT_DUE : buildDueKeys('order', id, dueAt);
    }
  }
}

/** Index keys are derived from the rest of the row, so they cannot disagree with it. */
export function addIndexKeys(order: OrderRow): OrderRow {
  const stage = getStage(order);
  return {
    ...order,
    ...getOrderDueKeys(order),
    ownerPk: getOwnerPartition(order.accountId, stage),
    statusPk: stage === 'DELETED' ? undefined : getShard(getStagePartition(stage), order.id),
    listSk: buildListSortKey(order.createdAt, order.id),
  };
}

const SWEEPS_BEFORE_RESEND = 10;

/** For an order whose job message is being sent: when to send it again, if nobody has claimed the job by then. */
export function scheduleResend({ settings, clock }: Services, order: OrderRow): OrderRow {
  const intervalMs = SWEEPS_BEFORE_RESEND * settings.sweepSeconds * SECOND_MS;
  return { ...order, resend: { sentAt: clock.now(), intervalMs, dueAt: clock.now() + intervalMs } };
}
