import type { FileSet } from './types/orders.ts';

export interface RowKey {
  pk: string;
  sk: string;
}

export const TTL_ATTRIBUTE = 'ttl';

/** All three are sparse and hold little but keys: an index finds rows, and the row itself decides. */
export const indexes = {
  /** Pending tasks, partitioned by task type and shard, and sorted by due time. */
  due: { partitionKey: 'duePk', sortKey: 'dueAt', sortKeyType: 'N', include: [] },
  /** What belongs to one account or one webhook, in order of creation. */
  byOwner: { partitionKey: 'ownerPk', sortKey: 'listSk', sortKeyType: 'S', include: [] },
  /** Orders and files across accounts, by status and shard, in order of creation. */
  byStatus: { partitionKey: 'statusPk', sortKey: 'listSk', sortKeyType: 'S', include: ['kind'] },
} as const;

/** Readers visit every shard, so this may grow but never shrink. */
export const SHARDS = 4;

/** Of the journal's pending changes. It is sharded. */
export const JOURNAL_PARTITION = 'JOURNAL';

export const buildListSortKey = (createdAt: number, id: string): string =>
  `${String(createdAt).padStart(13, '0')}#${id}`;

export const getLedgerPartition = (accountId: string): string => `LEDGER#${accountId}`;

export const getUnpaidPartition = (accountId: string): string => `UNPAID#${accountId}`;

/** The inspections that a worker may claim, and those that have stalled or failed. */
export type InspectionList = 'CLAIMABLE' | 'STALLED';

const buildOrderItemKey = (orderId: string, sk: string): RowKey => ({ pk: `ORDER#${orderId}`, sk });

/** The sort keys between which all of an order's file rows lie. */
export const FILE_SORT_KEYS = { first: 'FILE#', last: 'FILE#~' } as const;

/** An order sorts before its files, and its files before its pending work, so one query reads order and files. */
export const rowKeys = {
  account: (accountId: string): RowKey => ({ pk: `ACCOUNT#${accountId}`, sk: 'ACCOUNT' }),
  paymentTask: (accountDigest: string): RowKey => ({ pk: `PAYMENTS#${accountDigest}`, sk: 'PAYMENTS' }),
  erasureTask: (accountDigest: string): RowKey => ({ pk: `ERASURE#${accountDigest}`, sk: 'ERASURE' }),
  ledgerMigration: (accountId: string): RowKey => ({ pk: `ACCOUNT#${accountId}`, sk: 'LEDGER_MIGRATION' }),
  unpaidOrder: (accountId: string, createdAt: number, orderId: string): RowKey => ({
    pk: getUnpaidPartition(accountId),
    sk: buildListSortKey(createdAt, orderId),
  }),
  idempotency: (keyDigest: string): RowKey => ({ pk: `IDEMPOTENCY#${keyDigest}`, sk: 'IDEMPOTENCY' }),
  ledgerEntry: (accountId: string, entryId: string): RowKey => ({ pk: getLedgerPartition(accountId), sk: entryId }),
  key: (keyId: string): RowKey => ({ pk: `KEY#${keyId}`, sk: 'KEY' }),
  keyRevocation: (keyId: string): RowKey => ({ pk: `KEY#${keyId}`, sk: 'REVOKED' }),
  order: (orderId: string): RowKey => buildOrderItemKey(orderId, '#ORDER'),
  file: (orderId: string, fileId: string): RowKey => buildOrderItemKey(orderId, `${FILE_SORT_KEYS.first}${fileId}`),
  outbox: (orderId: string, entryId: string): RowKey => buildOrderItemKey(orderId, `OUTBOX#${entryId}`),
  purge: (orderId: string, purgeId: string): RowKey => buildOrderItemKey(orderId, `PURGE#${purgeId}`),
  inspectionEntry: (orderId: string, list: InspectionList): RowKey => buildOrderItemKey(orderId, `QUEUE#${list}`),
  referenceEntry: (orderId: string): RowKey => buildOrderItemKey(orderId, 'REFERENCE'),
  manifestTask: (orderId: string, set: FileSet): RowKey => buildOrderItemKey(orderId, `SEAL#${set}`),
  textPurge: (purgeId: string): RowKey => ({ pk: `TEXT_PURGE#${purgeId}`, sk: 'TEXT_PURGE' }),
  restore: (journalId: string): RowKey => ({ pk: `RESTORE#${journalId}`, sk: 'RESTORE' }),
  webhook: (webhookId: string): RowKey => ({ pk: 'WEBHOOKS', sk: `WEBHOOK#${webhookId}` }),
  webhookList: (): RowKey => ({ pk: 'WEBHOOK_LIST', sk: 'WEBHOOK_LIST' }),
  delivery: (webhookId: string, eventId: string): RowKey => ({
    pk: `DELIVERY#${webhookId}#${eventId}`,
    sk: 'DELIVERY',
  }),
  replica: (
    name: 'BREAKER' | 'PRIMARY_BREAKER' | 'TARGETS' | 'LANES' | 'HISTORY' | 'RETRY_ALL' | 'JOURNAL',
  ): RowKey => ({
    pk: 'REPLICA',
    sk: name,
  }),
} as const;
