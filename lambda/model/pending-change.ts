import type { KeyState } from '../../contract/api-keys.ts';
import { buildListSortKey, JOURNAL_PARTITION, type RowKey } from '../../contract/table.ts';
import type { Condition, Write } from '../aws/expressions.ts';
import { getShard, listShards } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { isDefined } from '../lib/arrays.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { runBestEffort, type Services } from '../services.ts';
import type { AccountRow } from './account.ts';
import type { OrderState } from './order-state.ts';

/** A balance is not part of it, because the ledger determines that. */
export type AccountState = Pick<AccountRow, 'privileged' | 'createdAt' | 'changedAt' | 'erasure' | 'erasedAt'>;

/** What one transaction changed. It holds no text from users, and names the rows that never change. */
export interface Change {
  accountId?: string;
  account?: AccountState;
  entryIds?: string[];
  order?: OrderState;
  key?: KeyState;
  revokedKeyId?: string;
  idempotencyDigests?: string[];
}

/** Written in the transaction of its change, and deleted once the journal holds it. */
export interface PendingChange extends RowKey {
  at: number;
  change: Change;
}

/** The body of every message on the journal queue. */
export const FLUSH_MESSAGE = { journal: 'flush' } as const;

/** Changes within this time share a segment. */
export const JOURNAL_BATCH_MS: number = SECOND_MS;

/** When the last message that this function instance sent to the journal queue becomes visible, at the earliest. */
const nextFlushTimes = new WeakMap<Services, number>();

export function getAccountState({ privileged, createdAt, changedAt, erasure, erasedAt }: AccountRow): AccountState {
  return { privileged, createdAt, changedAt, erasure, erasedAt };
}

/** A later change has a later time, even if another function's clock is ahead. */
export const getChangeTime = ({ clock }: Services, previous = 0): number => Math.max(clock.now(), previous + 1);

export function buildPendingChange({ clock }: Services, change: Change, idempotency?: Idempotency): PendingChange {
  const [at, id] = [clock.now(), clock.nonce()];
  const digests = [...(change.idempotencyDigests ?? []), idempotency?.journalDigest].filter(isDefined);
  const idempotencyDigests = digests.length > 0 ? digests : undefined;
  return {
    pk: getShard(JOURNAL_PARTITION, id),
    sk: buildListSortKey(at, id),
    at,
    change: { ...change, idempotencyDigests },
  };
}

/** Sends no message if one that is still delayed will cover the change. */
export async function requestJournalFlush(services: Services): Promise<void> {
  const now = services.clock.now();
  if (now < (nextFlushTimes.get(services) ?? 0)) return;
  const message = { body: FLUSH_MESSAGE, delaySeconds: JOURNAL_BATCH_MS / SECOND_MS };
  const sending = services.queues
    .send('journal', [message])
    .then(() => nextFlushTimes.set(services, now + JOURNAL_BATCH_MS));
  await runBestEffort(services, 'send to the journal queue', sending);
}

/** As `Idempotency.write`, with `change` recorded for the journal in the same transaction. */
export async function writeChange(
  services: Services,
  change: Change,
  writes: readonly Write[],
  { idempotency, outcome }: { idempotency?: Idempotency; outcome?: unknown } = {},
): Promise<boolean> {
  const allWrites = [...writes, { put: buildPendingChange(services, change, idempotency) }];
  const isWritten = await (idempotency?.write(outcome, ...allWrites) ?? services.table.write(...allWrites));
  if (isWritten) await requestJournalFlush(services);
  return isWritten;
}

/** The parts of a transaction that changes the account's own state to `set`. */
export function buildAccountChange(
  services: Services,
  account: AccountRow,
  set: Partial<AccountState>,
  when?: Condition,
): { change: Change; update: Write } {
  const stamped = { ...set, changedAt: getChangeTime(services, account.changedAt) };
  return {
    change: { accountId: account.id, account: getAccountState({ ...account, ...stamped }) },
    update: { update: account, set: stamped, when: { ...when, changedAt: account.changedAt } },
  };
}

/** Up to `limit` from each shard, oldest first. */
export async function readPendingChanges(
  { table }: Services,
  limit: number,
): Promise<{ changes: PendingChange[]; hasMore: boolean }> {
  const pages = await awaitAllSettled(
    listShards(JOURNAL_PARTITION).map((pk) => table.query<PendingChange>({ where: { pk }, limit })),
  );
  const changes = pages.flatMap(({ rows }) => rows).sort((a, b) => a.at - b.at);
  return { changes, hasMore: pages.some(({ next }) => next) };
}

export async function findOldestPendingTime(services: Services): Promise<number | undefined> {
  return (await readPendingChanges(services, 1)).changes[0]?.at;
}
