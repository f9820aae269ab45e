export const KiB: number = 1024;
export const MiB: number = 1024 * KiB;
export const GiB: number = 1024 * MiB;

// These are also exported separately, so that the browser client does not bundle all of `limits`.
export const MAX_FILES_PER_ORDER = 1000;
export const MAX_NAME_BYTES = 1024;
/** In UTF-16 units, as Windows and macOS count. */
export const MAX_NAME_SEGMENT_CHARS = 255;

/** Fixed limits. Those that an operator can change are settings. */
export const limits = {
  bodyBytes: 2 * MiB,
  /** Bounds the memory and time that parsing and validating one body can take. */
  bodyValues: 20_000,
  filesPerOrder: MAX_FILES_PER_ORDER,
  /** An order's row lists its removed files, and must stay small. */
  removedFilesPerOrder: 1000,
  resultsPerOrder: 200,
  /** At 10,000 parts, one part of the largest file still fits the replicator's buffers. */
  fileBytes: 500 * GiB,
  singlePutBytes: 5 * GiB,
  nameBytes: MAX_NAME_BYTES,
  nameSegmentChars: MAX_NAME_SEGMENT_CHARS,
  referenceChars: 200,
  metadataBytes: 4 * KiB,
  resultBytes: 16 * KiB,
  /** Of metadata and results. */
  jsonDepth: 32,
  textChars: 1000,
  progressMessageChars: 200,
  /** Longer diagnostics lose their beginning. */
  diagnosticsBytes: 4 * KiB,
  /** A longer reason is truncated, as are all of a verdict's if they exceed `rejectionBytesPerOrder` together. */
  rejectionBytes: KiB,
  rejectionBytesPerOrder: 64 * KiB,
  accountIdChars: 255,
  idempotencyKeyChars: 255,
  /** Each URL carries a session token, and a Lambda response is limited to 6 MB. */
  urlsInCreateResponse: 100,
  urlsPerCall: 1000,
  amount: 1_000_000_000,
  balance: 1_000_000_000_000,
  units: 1_000_000_000,
  /** Distinct expiry times of one account's unspent credit. The account row lists them. */
  liveGrants: 50,
  /** The lifetime of credit that is returned to a grant that has expired. */
  refundGraceDays: 7,
  pageItems: 200,
  leaseSeconds: 43_200,
  /** Leaves margin within the gateway's 29-second timeout. */
  claimWaitSeconds: 20,
  /** The longest backoff after a failed attempt, before jitter. */
  retryDelaySeconds: 900,
  orderTokenSeconds: 30 * 86_400,
  webhooks: 20,
  /** Of one webhook in a day. Each adds a signature to every request. */
  secretRotations: 20,
  repairsPerCall: 200,
} as const;

/**
 * Caps a WAITING order's lifetime at this many times `orderExpirySeconds`, because upload progress extends `expiresAt`.
 */
export const MAX_EXPIRY_PERIODS = 30;

export const DEFAULT_PROCESSING_SECONDS = 604_800;
export const DEFAULT_JOB_ATTEMPTS = 10;
export const DEFAULT_RETRY_DELAY_SECONDS = 2;
export const DEFAULT_INSPECTION_SECONDS = 900;

/** The maximum jitter that is added to a retry delay. */
export const getMaxJitterSeconds = (delaySeconds: number): number => Math.floor(delaySeconds / 5);

const MIN_PART_BYTES: number = 8 * MiB;
export const MAX_PARTS = 10_000;

export function getPartSize(sizeBytes: number): number {
  return Math.max(MIN_PART_BYTES, Math.ceil(sizeBytes / MAX_PARTS / MiB) * MiB);
}

export interface Part {
  /** Counted from 1, as S3 does. */
  number: number;
  start: number;
  sizeBytes: number;
}

export const getPartCount = (sizeBytes: number, partSizeBytes: number): number => Math.ceil(sizeBytes / partSizeBytes);

export function splitIntoParts(sizeBytes: number, partSizeBytes: number): Part[] {
  return Array.from({ length: getPartCount(sizeBytes, partSizeBytes) }, (_, index) => ({
    number: index + 1,
    start: index * partSizeBytes,
    sizeBytes: Math.min(partSizeBytes, sizeBytes - index * partSizeBytes),
  }));
}
