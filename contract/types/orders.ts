import type { Inspection, WaitingReason } from './inspection.ts';
import type { Replication } from './replication.ts';

export const orderStatuses = ['WAITING', 'PROCESSING', 'COMPLETED', 'FAILED', 'CANCELLED', 'EXPIRED'] as const;
export type OrderStatus = (typeof orderStatuses)[number];

export type FileSet = 'inputs' | 'results';

export interface FileInput {
  name: string;
  size: number;
  contentType?: string;
  slot?: string;
  /** Hex or base64. Refused for a multipart file. */
  sha256?: string;
  /** Hex or base64. A multipart file whose parts carry `crc32s` may give it on completion instead. */
  crc32?: string;
  multipart?: boolean;
}

export interface OrderInput {
  /** Required of an admin. */
  accountId?: string;
  kind?: string;
  /** The upper bound of the units that the job will use. Required by a `pricePerUnit` without `inspect`. */
  units?: number;
  /** The highest price that is charged without the current `expectedVersion`. @default the price before inspection */
  maxPrice?: number;
  autoConfirm?: boolean;
  /**
   * Lets the order start without the files that its kind requires, to be added later. With `autoConfirm`, the kind must
   * fix the number of files: each of its slots is required and takes one.
   */
  draft?: boolean;
  /** The customer's own case number or title, of up to 200 characters. Orders can be listed by it. */
  reference?: string;
  metadata?: Record<string, unknown>;
  files: FileInput[];
}

export interface Upload {
  method: 'PUT';
  url: string;
  /** Send all of these, and a body of exactly the declared size. */
  headers: Record<string, string>;
  expiresAt: string;
}

export interface OrderFile {
  id: string;
  name: string;
  size: number;
  contentType: string;
  slot?: string;
  /** Lower-case hex. */
  sha256?: string;
  /** Lower-case hex. */
  crc32?: string;
  /** Lower-case hex. Computed by the store for a file that declared no checksum, and known once it is replicated. */
  crc64nvme?: string;
  /** Present on multipart files only. */
  partSizeBytes?: number;
  status: 'PENDING' | 'STORED';
  storedAt?: string;
  replication?: Replication;
  /** Present only in the response to the call that added the file. */
  upload?: Upload;
}

export interface JobProgress {
  /** From 0 to 1. */
  fraction: number;
  /** Shown to the customer. At most 200 characters. */
  message?: string;
}

export interface Order {
  id: string;
  accountId: string;
  kind: string;
  status: OrderStatus;
  /** Grows with every change. */
  version: number;
  price: number;
  maxPrice?: number;
  /**
   * The price is above `maxPrice` or, without one, above the price before inspection. `autoConfirm` waits, and confirm
   * needs the current `version` as `expectedVersion`: send that only once the customer has accepted `price`.
   */
  priceAcceptanceRequired?: boolean;
  /** Present if the kind had `inspect` when the order was created. */
  inspection?: Inspection;
  /** What confirm took: the price less `waivedAmount`, or 0 from a privileged account. */
  charged?: number;
  /** All that has been returned of `charged`, for any cause. Present once the order is confirmed. */
  refunded?: number;
  /** The declared upper bound, or what the inspection measured. */
  units?: number;
  /** What the worker measured. It may exceed `units`, at no further cost. */
  usedUnits?: number;
  /** Of a metered order: the kind's `unit` and `pricePerUnit` when it was created. */
  unit?: string;
  pricePerUnit?: number;
  /** Whether a waiver covers the whole price. */
  waived: boolean;
  /** The part of the price that a waiver covers. */
  waivedAmount?: number;
  autoConfirm: boolean;
  reference?: string;
  metadata?: Record<string, unknown>;
  fileCount: number;
  /** Only in a list asked for with `files=false`, until the files are purged. */
  firstFileName?: string;
  totalBytes: number;
  missingSlots: string[];
  /** Empty once purged, and in a list asked for with `files=false`. */
  files: OrderFile[];
  /** The owner sees them once the order is COMPLETED. */
  results: OrderFile[];
  result?: unknown;
  /** Why the job failed. */
  reason?: string;
  /** What a worker reported with the latest failed attempt. Only admins and workers see it. */
  diagnostics?: string;
  /** The latest heartbeat's, while a worker holds the job or the inspection. */
  progress?: JobProgress;
  createdAt: string;
  /** Present while WAITING. Upload progress extends it. */
  expiresAt?: string;
  paymentRequiredAt?: string;
  /** The order is WAITING, but the stores show that it was confirmed, as after a table restore. It does not expire. */
  expiryBlockedAt?: string;
  confirmedAt?: string;
  claimedAt?: string;
  /** The number of the latest attempt at the job or, until its verdict, the inspection. From 1. */
  attempt?: number;
  /** After a failed attempt: when the next may be claimed. */
  retryAt?: string;
  /** While PROCESSING. */
  deadlineAt?: string;
  endedAt?: string;
  purgedAt?: string;
  /** When the kind's `deleteAfterDays` deletes this order. */
  deleteAt?: string;
}

export interface UploadRequest {
  id: string;
  /** The parts to sign; `[]` only asks what is stored. @default the first 32 that are not stored */
  parts?: number[];
  /** The CRC32 of each of `parts`, so that the store refuses a damaged part at once. Give it from the first call on. */
  crc32s?: string[];
  /** `false` skips listing the stored parts, when only more URLs are needed. @default true */
  listStored?: boolean;
}

/** A file that is already STORED gets no URL. */
export interface UploadGrant {
  id: string;
  status: 'PENDING' | 'STORED';
  upload?: Upload;
  partSizeBytes?: number;
  /** By part number. PUT exactly the part's bytes. */
  partUrls?: Record<string, string>;
  /** By part number: the headers to send, where `crc32s` were given. */
  partHeaders?: Record<string, Record<string, string>>;
  storedParts?: number[];
  /** Of the part URLs. */
  expiresAt?: string;
}

export type Confirmation =
  /** `reason` is present if, and only if, `missing` is empty. */
  | { status: 'WAITING'; missing: string[]; reason?: WaitingReason; progress?: JobProgress }
  | { status: 'PROCESSING'; order: Order }
  | { status: 'ALREADY_DONE'; orderStatus: OrderStatus };

export type StoreName = 'primary' | 'replica';

export interface Download {
  url: string;
  source: StoreName;
  expiresAt: string;
}

/** A stored file that neither store can serve has no `url`, and `error` is the code that its own download gets. */
export type FileDownload = Pick<OrderFile, 'id' | 'name' | 'size' | 'slot' | 'sha256' | 'crc32' | 'crc64nvme'> &
  Partial<Download> & { set: FileSet; error?: 'unavailable' | 'file_lost' };

export interface Lease {
  token: string;
  expiresAt: string;
}

export interface Job {
  order: Order;
  lease: Lease;
}
