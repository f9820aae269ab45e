import * as z from 'zod/mini';
import { type ErrorCode, errors, type Problem } from '../errors.ts';
import type { ReplyOf, RouteName } from '../types/api.ts';
import { ledgerEntryTypes, ledgerReasons } from '../types/credits.ts';
import { eventTypes, webhookDisabledReasons } from '../types/events.ts';
import { inspectionStatuses, waitingReasons } from '../types/inspection.ts';
import { journalProblemTypes, journalStates, restoreStatuses } from '../types/journal.ts';
import { orderStatuses } from '../types/orders.ts';
import { replicationStatuses } from '../types/replication.ts';
import { retentionActions } from '../types/retention.ts';
import { kind } from './settings.ts';

const { array, optional, strictObject: object } = z;
const [text, count, flag, time] = [z.string(), z.int(), z.boolean(), z.iso.datetime()];
const [maybeText, maybeCount, maybeFlag, maybeTime] = [optional(text), optional(count), optional(flag), optional(time)];
const textByName = z.record(text, text);
const buildPageSchema = <Item extends z.ZodMiniType>(item: Item) => object({ items: array(item), cursor: maybeText });

const cause = object({ type: text, message: text });
const checksums = { sha256: maybeText, crc32: maybeText, crc64nvme: maybeText };
const orderStatus = z.enum(orderStatuses);
const fileStatus = z.enum(['PENDING', 'STORED']);

const replication = object({
  status: z.enum(replicationStatuses),
  attempts: count,
  nextRetryAt: maybeTime,
  lastError: optional(cause),
  parked: maybeFlag,
  restoring: maybeFlag,
  replicatedAt: maybeTime,
});

const upload = object({ method: z.literal('PUT'), url: text, headers: textByName, expiresAt: time });
const namedFile = { id: text, name: text, size: count, slot: maybeText, ...checksums };

const file = object({
  ...namedFile,
  contentType: text,
  partSizeBytes: maybeCount,
  status: fileStatus,
  storedAt: maybeTime,
  replication: optional(replication),
  upload: optional(upload),
});

const progress = optional(object({ fraction: z.number(), message: maybeText }));
const rejected = optional(array(object({ fileId: text, reason: text })));

const inspection = object({
  status: z.enum(inspectionStatuses),
  requestedAt: maybeTime,
  stalledAt: maybeTime,
  inspectedAt: maybeTime,
  declaredUnits: maybeCount,
  rejected,
  remaining: count,
});

const order = object({
  id: text,
  accountId: text,
  kind: text,
  status: orderStatus,
  version: count,
  price: count,
  maxPrice: maybeCount,
  priceAcceptanceRequired: maybeFlag,
  inspection: optional(inspection),
  charged: maybeCount,
  refunded: maybeCount,
  units: maybeCount,
  usedUnits: maybeCount,
  unit: maybeText,
  pricePerUnit: maybeCount,
  waived: flag,
  waivedAmount: maybeCount,
  autoConfirm: flag,
  reference: optional(text),
  firstFileName: optional(text),
  metadata: optional(z.record(text, z.unknown())),
  fileCount: count,
  totalBytes: count,
  missingSlots: array(text),
  files: array(file),
  results: array(file),
  result: optional(z.unknown()),
  reason: maybeText,
  diagnostics: maybeText,
  progress,
  createdAt: time,
  expiresAt: maybeTime,
  paymentRequiredAt: maybeTime,
  expiryBlockedAt: maybeTime,
  confirmedAt: maybeTime,
  claimedAt: maybeTime,
  attempt: maybeCount,
  retryAt: maybeTime,
  deadlineAt: maybeTime,
  endedAt: maybeTime,
  purgedAt: maybeTime,
  deleteAt: maybeTime,
});

const uploadGrant = object({
  id: text,
  status: fileStatus,
  upload: optional(upload),
  partSizeBytes: maybeCount,
  partUrls: optional(textByName),
  partHeaders: optional(z.record(text, textByName)),
  storedParts: optional(array(count)),
  expiresAt: maybeTime,
});

const account = object({
  id: text,
  balance: count,
  expiringCredits: array(object({ amount: count, expiresAt: time })),
  privileged: flag,
  ledgerEntries: count,
  openOrders: count,
  openBytes: count,
  createdAt: time,
  erasure: optional(z.enum(['running', 'done'])),
  erasedAt: maybeTime,
});

const ledgerEntry = object({
  id: text,
  sequence: count,
  type: z.enum(ledgerEntryTypes),
  amount: count,
  balanceAfter: count,
  reason: optional(z.enum(ledgerReasons)),
  orderId: maybeText,
  kind: maybeText,
  units: maybeCount,
  expiresAt: maybeTime,
  note: maybeText,
  createdAt: time,
});

const keyRoles = ['account', 'worker', 'admin'] as const;
const key = object({ id: text, role: z.enum(keyRoles), accountId: maybeText, label: maybeText, createdAt: time });
const orderToken = object({ id: text, allowEdits: flag, createdAt: time, expiresAt: time });
const download = object({ url: text, source: z.enum(['primary', 'replica']), expiresAt: time });
const lease = object({ token: text, expiresAt: time });
const job = object({ order, lease });

const fileReference = { orderId: text, fileId: text };
const replicatedFile = object({
  ...fileReference,
  accountId: text,
  name: text,
  size: count,
  storedAt: time,
  replication,
});
const sample = object({ at: time, backlog: count, oldestSeconds: count, failed: count });
const breaker = object({ state: z.enum(['CLOSED', 'OPEN']), since: maybeTime, cause: optional(cause) });
const formerReplica = object({ bucket: text, endpoint: maybeText, replacedAt: time, remainingFiles: count });
const copyState = z.enum(['ok', 'pending', 'missing', 'changed', 'unverified', 'unreachable']);

const event = object({
  id: text,
  type: z.enum(eventTypes),
  timestamp: time,
  data: object({
    orderId: text,
    version: count,
    accountId: text,
    kind: text,
    status: orderStatus,
    price: count,
    charged: maybeCount,
    refunded: maybeCount,
    units: maybeCount,
    usedUnits: maybeCount,
    expiresAt: maybeTime,
    verdict: optional(z.enum(['PASSED', 'REJECTED'])),
    priceAcceptanceRequired: maybeFlag,
    fileId: maybeText,
    error: optional(cause),
  }),
});

const webhook = object({
  id: text,
  url: text,
  events: optional(array(z.enum(eventTypes))),
  enabled: flag,
  disabledAt: maybeTime,
  disabledReason: optional(z.enum(webhookDisabledReasons)),
  failingSince: maybeTime,
  createdAt: time,
});
const webhookWithSecret = z.extend(webhook, { secret: text });

const delivery = object({
  id: text,
  event,
  status: z.enum(['PENDING', 'DELIVERED', 'FAILED']),
  attempts: count,
  nextRetryAt: maybeTime,
  log: array(object({ at: time, statusCode: maybeCount, error: maybeText })),
  createdAt: time,
});

const problem: z.ZodMiniType<Problem> = object({
  type: text,
  title: text,
  status: count,
  code: z.enum(Object.keys(errors) as ErrorCode[]),
  detail: text,
  field: maybeText,
  expiresAt: maybeTime,
  orderId: maybeText,
  rejected,
});

/** The schemas that the OpenAPI document lists under `components`. */
export const namedSchemas: Record<string, z.ZodMiniType> = {
  Order: order,
  File: file,
  Upload: upload,
  Replication: replication,
  Inspection: inspection,
  Account: account,
  Lease: lease,
  Event: event,
  Delivery: delivery,
  Problem: problem,
};

const journalSummary = object({
  id: text,
  deployment: maybeText,
  segmentCount: count,
  lastRecordAt: maybeTime,
  isComplete: flag,
  replacedBy: maybeText,
});
const problemType = z.enum(journalProblemTypes);
const journalProblem = object({
  type: problemType,
  key: maybeText,
  accountId: maybeText,
  orderId: maybeText,
  problem: text,
});
const restoreCounts = object({ accounts: count, ledgerEntries: count, orders: count, keys: count });
const restore = object({
  journalId: text,
  status: z.enum(restoreStatuses),
  segmentCount: count,
  segmentsRead: count,
  lastRecordAt: maybeTime,
  found: restoreCounts,
  absent: restoreCounts,
  restored: restoreCounts,
  problems: array(journalProblem),
  problemCounts: z.partialRecord(problemType, count),
});

/** Response schemas for the OpenAPI document, type-checked against `Api`. No Lambda loads them. */
export const responseSchemas: { [Name in RouteName]: z.ZodMiniType<ReplyOf<Name>> } = {
  health: object({ status: z.literal('ok') }),
  getCaller: object({
    role: z.enum([...keyRoles, 'order']),
    keyId: maybeText,
    accountId: maybeText,
    orderId: maybeText,
    allowEdits: maybeFlag,
    staff: maybeFlag,
  }),
  listKinds: buildPageSchema(z.extend(kind, { name: text })),
  quote: object({ price: count, missingSlots: array(text) }),

  putAccount: account,
  getAccount: account,
  eraseAccount: z.undefined(),
  listAccounts: buildPageSchema(account),
  listLedger: buildPageSchema(ledgerEntry),
  addCredits: object({ balance: count }),
  auditAccount: z.extend(buildPageSchema(object({ orderId: maybeText, problem: text })), {
    checked: count,
    sequence: count,
  }),

  createKey: z.extend(key, { key: text }),
  listKeys: buildPageSchema(key),
  revokeKey: z.undefined(),
  createOrderToken: z.extend(orderToken, { token: text }),
  listOrderTokens: buildPageSchema(orderToken),
  revokeOrderToken: z.undefined(),

  createOrder: order,
  listOrders: buildPageSchema(order),
  getOrder: order,
  updateOrder: order,
  editFiles: object({ order, added: array(file) }),
  signUploads: object({ files: array(uploadGrant) }),
  completeUpload: file,
  confirmOrder: z.union([
    object({ status: z.literal('WAITING'), missing: array(text), reason: optional(z.enum(waitingReasons)), progress }),
    object({ status: z.literal('PROCESSING'), order }),
    object({ status: z.literal('ALREADY_DONE'), orderStatus }),
  ]),
  cancelOrder: order,
  deleteOrder: z.undefined(),
  waiveOrder: order,
  refundOrder: order,
  listRetentionChanges: buildPageSchema(
    object({ orderId: text, accountId: text, kind: text, endedAt: time, purgeAt: maybeTime, deleteAt: maybeTime }),
  ),
  applyRetention: object({ orders: array(object({ orderId: text, action: z.enum(retentionActions) })) }),
  getDownload: download,
  listDownloads: buildPageSchema(
    z.extend(z.partial(download), {
      ...namedFile,
      set: z.enum(['inputs', 'results']),
      error: optional(z.enum(['unavailable', 'file_lost'])),
    }),
  ),

  claimNextJob: object({ job: optional(job) }),
  claimJob: job,
  heartbeat: lease,
  releaseLease: order,
  addResults: object({ added: array(file) }),
  completeOrder: order,
  failOrder: order,

  claimNextInspection: object({ job: optional(job) }),
  claimInspection: job,
  reportInspection: order,
  retryInspection: order,
  claimNextWork: object({ job: optional(job), inspection: optional(job) }),

  listReplication: buildPageSchema(replicatedFile),
  getReplicationHealth: z.extend(sample, {
    countsAreLowerBounds: flag,
    breaker,
    primaryBreaker: optional(breaker),
    formerReplicas: optional(array(formerReplica)),
    concurrencyLimit: maybeCount,
    journal: object({ id: maybeText, state: z.enum(journalStates), lagSeconds: count }),
    history: array(sample),
  }),
  retryReplication: object({ retried: count, more: flag }),
  verifyReplication: buildPageSchema(
    z.extend(replicatedFile, {
      ...checksums,
      primary: copyState,
      replica: copyState,
      manifest: copyState,
      urls: optional(object({ primary: maybeText, replica: maybeText })),
    }),
  ),
  repairReplication: object({
    files: array(
      object({
        ...fileReference,
        target: optional(z.enum(['primary', 'replica', 'manifest'])),
        queued: flag,
        reason: maybeText,
      }),
    ),
  }),

  listJournals: z.extend(buildPageSchema(journalSummary), { defaultId: maybeText }),
  verifyJournal: z.extend(buildPageSchema(journalProblem), { checked: count }),
  rebuildJournal: object({ id: text }),
  startRestore: restore,
  continueRestore: restore,

  createWebhook: webhookWithSecret,
  listWebhooks: buildPageSchema(webhook),
  updateWebhook: webhook,
  deleteWebhook: z.undefined(),
  rotateWebhookSecret: webhookWithSecret,
  listDeliveries: buildPageSchema(delivery),
  replayDelivery: delivery,
};
