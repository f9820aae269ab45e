import type { Kind } from '../settings.ts';
import type { Caller, Key, KeyRole, OrderToken, OrderTokenSummary } from './access.ts';
import type { Account, AuditDifference, LedgerEntry } from './credits.ts';
import type { Delivery, EventType, Webhook } from './events.ts';
import type { Verdict } from './inspection.ts';
import type { JournalProblem, JournalSummary, Restore } from './journal.ts';
import type {
  Confirmation,
  Download,
  FileDownload,
  FileInput,
  Job,
  JobProgress,
  Lease,
  Order,
  OrderFile,
  OrderInput,
  OrderStatus,
  StoreName,
  UploadGrant,
  UploadRequest,
} from './orders.ts';
import type {
  FileReference,
  Repair,
  RepairOutcome,
  ReplicatedFile,
  ReplicationHealth,
  ReplicationStatus,
  VerifiedFile,
} from './replication.ts';
import type { RetentionAction, RetentionChange } from './retention.ts';

/** A page may be short, or empty, and still have a cursor. */
export interface Page<Item> {
  items: Item[];
  cursor?: string;
}

export interface PageQuery {
  cursor?: string;
  /** @default 50 */
  limit?: number;
}

interface Leased {
  /** Required once the job has been claimed. */
  leaseToken?: string;
}

interface LeaseLength {
  /** @default 300 for a claim, and the claim's own length for a heartbeat */
  leaseSeconds?: number;
}

interface NextClaim extends LeaseLength {
  kinds?: string[];
  /** How long the call may wait for something to claim, up to 20. @default 0 */
  waitSeconds?: number;
}

export interface FailureReport {
  /** Shown to the customer if the job fails. */
  reason?: string;
  /** Shown only to admins and workers. Its last 4096 bytes are kept. */
  diagnostics?: string;
}

interface VersionCheck {
  /** The order's `version` as the caller read it. If the files or the price have changed since, the call gets 409. */
  expectedVersion?: number;
}

/** Written out and not inferred from the schemas, so that the client's types never reach zod. */
/** `from` is inclusive and `to` exclusive. Each is an RFC 3339 time, or a date that means its midnight in UTC. */
export interface TimeRangeQuery {
  from?: string;
  to?: string;
}

export interface Api {
  health: { reply: { status: 'ok' } };
  getCaller: { reply: Caller };
  listKinds: { reply: Page<Kind & { name: string }> };
  quote: { body: Pick<OrderInput, 'kind' | 'files' | 'units'>; reply: { price: number; missingSlots: string[] } };

  putAccount: { body: { privileged?: boolean }; reply: Account };
  getAccount: { reply: Account };
  eraseAccount: { reply: undefined };
  listAccounts: { query: PageQuery & { idPrefix?: string }; reply: Page<Account> };
  listLedger: { query: PageQuery & TimeRangeQuery; reply: Page<LedgerEntry> };
  addCredits: { body: { amount: number; note?: string; expiresAt?: string }; reply: { balance: number } };
  /** All pages together prove the account up to the entry `sequence`, which was the latest at the first page. */
  auditAccount: { query: { cursor?: string }; reply: Page<AuditDifference> & { checked: number; sequence: number } };

  createKey: { body: { role: KeyRole; accountId?: string; label?: string }; reply: Key & { key: string } };
  listKeys: { query: PageQuery; reply: Page<Key> };
  revokeKey: { reply: undefined };
  createOrderToken: { body: { expiresInSeconds?: number; allowEdits?: boolean }; reply: OrderToken };
  listOrderTokens: { query: PageQuery; reply: Page<OrderTokenSummary> };
  revokeOrderToken: { reply: undefined };

  createOrder: { body: OrderInput; reply: Order };
  listOrders: {
    query: PageQuery &
      TimeRangeQuery & {
        status?: OrderStatus;
        accountId?: string;
        /** Matches the whole reference, ignoring case, Unicode form and outer spaces. */
        reference?: string;
        idPrefix?: string;
        files?: boolean;
        expiryBlocked?: boolean;
        inspectionStalled?: boolean;
      };
    reply: Page<Order>;
  };
  getOrder: { reply: Order };
  updateOrder: { body: VersionCheck & { autoConfirm?: boolean; units?: number; maxPrice?: number }; reply: Order };
  editFiles: { body: { add?: FileInput[]; remove?: string[] }; reply: { order: Order; added: OrderFile[] } };
  signUploads: { body: { files: UploadRequest[] }; reply: { files: UploadGrant[] } };
  completeUpload: { body: { crc32?: string }; reply: OrderFile };
  confirmOrder: { body: VersionCheck; reply: Confirmation };
  /** With `onlyIfWaiting`, a paid order gets 409 even if its kind has `cancelBeforeClaim`. */
  cancelOrder: { body: { onlyIfWaiting?: boolean }; reply: Order };
  deleteOrder: { reply: undefined };
  waiveOrder: { body: VersionCheck; reply: Order };
  refundOrder: { body: { amount: number; note?: string }; reply: Order };
  getDownload: { query: { prefer?: StoreName }; reply: Download };
  listDownloads: { query: { prefer?: StoreName; cursor?: string }; reply: Page<FileDownload> };

  claimNextJob: { body: NextClaim; reply: { job?: Job } };
  claimJob: { body: LeaseLength; reply: Job };
  heartbeat: { body: LeaseLength & { leaseToken: string; progress?: JobProgress }; reply: Lease };
  /** `error`, the default, spends the attempt and starts a backoff. `shutdown` does neither. */
  releaseLease: { body: FailureReport & { leaseToken: string; cause?: 'error' | 'shutdown' }; reply: Order };
  /** `replace` drops the results that were attached before. */
  addResults: { body: Leased & { files: FileInput[]; replace?: boolean }; reply: { added: OrderFile[] } };
  completeOrder: { body: Leased & { result?: unknown; units?: number }; reply: Order };
  failOrder: { body: Leased & FailureReport; reply: Order };

  claimNextInspection: { body: NextClaim; reply: { job?: Job } };
  claimInspection: { body: LeaseLength; reply: Job };
  reportInspection: { body: Verdict & { leaseToken: string }; reply: Order };
  retryInspection: { reply: Order };
  /** The response has at most one of the two. */
  claimNextWork: { body: NextClaim; reply: { job?: Job; inspection?: Job } };

  listRetentionChanges: { query: PageQuery; reply: Page<RetentionChange> };
  applyRetention: { body: { orderIds: string[] }; reply: { orders: { orderId: string; action: RetentionAction }[] } };

  listReplication: { query: PageQuery & { status?: ReplicationStatus }; reply: Page<ReplicatedFile> };
  getReplicationHealth: { reply: ReplicationHealth };
  /** `more`: the rest of the FAILED files follow at a pace, with no further call. */
  retryReplication: { body: Partial<FileReference>; reply: { retried: number; more: boolean } };
  verifyReplication: { query: PageQuery & { urls?: boolean }; reply: Page<VerifiedFile> };
  repairReplication: { body: { files: Repair[] }; reply: { files: RepairOutcome[] } };

  /** The other journals in the replica. `defaultId` is the one to restore from, unless the operator must choose. */
  listJournals: { reply: Page<JournalSummary> & { defaultId?: string } };
  /** All pages together compare this deployment's journal with its table. */
  verifyJournal: { body: { cursor?: string }; reply: Page<JournalProblem> & { checked: number } };
  rebuildJournal: { reply: { id: string } };
  /** Resumes an unfinished restore from that journal, or begins a new one. */
  startRestore: { reply: Restore };
  /** Works for a few seconds. Without `apply`, a restore stops at PLANNED. */
  continueRestore: { body: { apply?: boolean }; reply: Restore };

  createWebhook: { body: { url: string; events?: EventType[] }; reply: Webhook & { secret: string } };
  listWebhooks: { reply: Page<Webhook> };
  updateWebhook: { body: { enabled: boolean }; reply: Webhook };
  deleteWebhook: { reply: undefined };
  rotateWebhookSecret: { reply: Webhook & { secret: string } };
  listDeliveries: { query: PageQuery; reply: Page<Delivery> };
  replayDelivery: { reply: Delivery };
}

export type RouteName = keyof Api;
export type BodyOf<Name extends RouteName> = Api[Name] extends { body: infer Body } ? Body : undefined;
export type QueryOf<Name extends RouteName> = Api[Name] extends { query: infer Query } ? Query : undefined;
export type ReplyOf<Name extends RouteName> = Api[Name]['reply'];
