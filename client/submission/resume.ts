/** Persists unfinished submissions. A `Map` implements it. Names are hex and values are JSON; neither holds a secret. */
export interface ResumeStore {
  get(name: string): string | undefined | Promise<string | undefined>;
  set(name: string, value: string): unknown;
  delete(name: string): unknown;
}

/** Describes a submission in digests only, so it can be stored without revealing names or credentials. */
export interface Fingerprint {
  /** Digest of the API URL and the user. It is also the store name of that user's index of entries. */
  scope: string;
  /** Digest of the files, slots, content types, kind, units, reference, metadata and account. */
  request: string;
  account: string;
  metadata: string;
  /** Digests of each file's base name, size and content. */
  files: string[];
  /** Digest of the file's path, or its name if it has none. Set only if there is exactly one file. */
  location?: string;
}

/** One unfinished submission. This is a stored format. */
export interface ResumeEntry extends Fingerprint {
  /** The `Idempotency-Key` of the order's creation. It is saved before it is first sent. */
  key: string;
  /** False if every attempt had `confirm: false`. */
  confirms: boolean;
  /** The attempts that have not recorded their completion. */
  attemptIds: string[];
  /** `key` has not been sent, and must not be while the submission has predecessors. */
  isReserved?: boolean;
  orderId?: string;
  /** Digest of the order's file ids. It shows whether the order has been edited since. */
  fileIds?: string;
  /** The `request` that was rejected with `already_paid` because of this entry. */
  reportedTo?: string;
}

/** Identifies one submission across retries, regardless of its files, store or credential. Start with `{}`. */
export interface ResumeHandle {
  key?: string;
  accountId?: string;
  entry?: ResumeEntry;
  /** Replaces `entry` once its predecessors are removed. It gives one key to clients that share no store. */
  successor?: ResumeEntry;
}

export function clearHandle(handle: ResumeHandle): void {
  delete handle.key;
  delete handle.accountId;
  delete handle.entry;
}
