import { rowKeys } from '../../contract/table.ts';
import { between, IS_NEW, type Write } from '../aws/expressions.ts';
import { digestGrants } from '../credits/audit-ledger.ts';
import { buildPosting } from '../credits/posting.ts';
import { getStagingPartition, getSubjectPrefix, type ItemOf, type StagedRow } from '../journal/staging.ts';
import { isDefined } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { type AccountRow, buildAccountRow, getPostingTime, getSpendableBalance } from '../model/account.ts';
import { sumAmounts } from '../model/grants.ts';
import type { LedgerEntryInput, LedgerRow } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import { wasConfirmed } from '../model/order-status.ts';
import { type RestoreContext, readNote, wasErased } from './context.ts';
import { hasDiverged } from './merge-order.ts';
import { mergeRefund } from './refunds.ts';

// Entries are posted again, oldest first, unless the ledger has one of the same cause. On an empty account that
// reproduces the ledger exactly. On one with newer entries it appends what is missing, and changes none of them.

type EntryItem = ItemOf<'entry'>;

/** How far the journal's entries of an account have been applied. */
export interface LedgerProgress {
  accountId: string;
  sequence: number;
  hasGap?: boolean;
}

/** One posting adds up to 82 rows, and a transaction holds 100 with the account's. */
const MAX_ROWS_PER_TRANSACTION = 99;

const ERASED_FIELDS = { note: undefined, kind: undefined, units: undefined };

/** An account as the entries of one transaction leave it. */
interface Replay {
  account: AccountRow;
  rows: LedgerRow[];
  set?: object;
  shortfall?: number;
}

function appendEntry({ account, rows }: Replay, time: number, entry?: LedgerEntryInput): Replay {
  const posting = buildPosting(account, time, entry);
  const { set } = posting.accountUpdate;
  return { account: { ...account, ...set }, rows: [...rows, ...posting.rows], set };
}

/**
 * Newer entries may have expired or spent the credit that paid for a debit. An adjustment then gives it back first: the
 * customer has paid with it once already.
 */
function replayEntry(replay: Replay, { entry: journalled, order }: EntryItem, note?: string): Replay {
  const { sequence: _sequence, balanceAfter: _balanceAfter, hasNote: _hasNote, createdAt, ...fields } = journalled;
  if (fields.type === 'expiry') return appendEntry(replay, createdAt);
  const { account } = replay;
  const entry: LedgerEntryInput = wasErased(account, createdAt) ? { ...fields, ...ERASED_FIELDS } : { ...fields, note };
  const paidFrom = (entry.type === 'charge' && order?.paidFrom) || [];
  const expiredAmount = sumAmounts(paidFrom.filter(({ expiresAt }) => expiresAt <= getPostingTime(account, createdAt)));
  const shortfall = Math.max(0, -entry.amount - expiredAmount - getSpendableBalance(account, createdAt));
  const amount = expiredAmount + shortfall;
  const adjustment = {
    id: `restore_${entry.id}`,
    type: 'adjustment' as const,
    amount,
    note: `Covers ${entry.id} after a restore`,
  };
  const covered = amount > 0 ? appendEntry(replay, createdAt, adjustment) : replay;
  const spentGrants = buildPosting(covered.account, createdAt, entry).paidFrom;
  const isReordered = entry.type === 'charge' && digestGrants(spentGrants) !== digestGrants(paidFrom);
  return {
    ...appendEntry(covered, createdAt, { ...entry, isReordered: entry.isReordered || isReordered || undefined }),
    shortfall,
  };
}

/** A new deployment's only entry may be the same sign-up or seed grant, made again. The journal's is the real one. */
function isRepeatedFirstEntry(account: AccountRow, { entry }: EntryItem, stored: LedgerRow | undefined): boolean {
  return (
    account.ledgerEntries === 1 &&
    entry.sequence === 1 &&
    stored !== undefined &&
    stored.createdAt > entry.createdAt &&
    stored.amount === entry.amount
  );
}

async function readState(
  { services }: RestoreContext,
  accountId: string,
  items: EntryItem[],
): Promise<{ account: AccountRow; entries: (LedgerRow | undefined)[]; orders: (OrderRow | undefined)[] }> {
  const { table } = services;
  const entryKeys = items.map(({ entry }) => rowKeys.ledgerEntry(accountId, entry.id));
  const refundedIds = items.map(({ entry }) => (entry.type === 'refund' ? entry.orderId : undefined));
  // The account comes first, so that the transaction's condition also covers an entry that is posted meanwhile.
  let account = await table.get<AccountRow>(rowKeys.account(accountId));
  const rows = await table.getMany([...entryKeys, ...refundedIds.filter(isDefined).map(rowKeys.order)]);
  const refundedOrders = rows.splice(entryKeys.length) as (OrderRow | undefined)[];
  if (!account) {
    // The record that opened the account is in a damaged segment.
    account = buildAccountRow(services, accountId);
    await table.write({ put: account, when: IS_NEW });
  }
  return {
    account,
    entries: rows as LedgerRow[],
    orders: refundedIds.map((id) => (id ? refundedOrders.shift() : undefined)),
  };
}

interface Candidate {
  item: EntryItem;
  isSkipped: boolean;
  /** The order of a refund that may conflict with the table's own. */
  refundedOrder?: OrderRow;
  orderUpdate?: Write;
}

function classifyEntry(item: EntryItem, stored: LedgerRow | undefined, order: OrderRow | undefined): Candidate {
  if (item.order && hasDiverged(order, item.order)) return { item, isSkipped: true };
  if (order && wasConfirmed(order) && stored?.createdAt !== item.entry.createdAt)
    return { item, isSkipped: false, refundedOrder: order };
  return { item, isSkipped: item.entry.type !== 'expiry' && stored !== undefined };
}

/** A refund that changes its order has a transaction to itself. */
async function selectBatch(context: RestoreContext, candidates: Candidate[]): Promise<Candidate[]> {
  const { item, refundedOrder } = candidates[0] as Candidate;
  if (!refundedOrder) {
    const end = candidates.findIndex((candidate) => candidate.refundedOrder);
    return end < 0 ? candidates : candidates.slice(0, end);
  }
  const merged = await mergeRefund(context, refundedOrder, item.entry);
  return [
    { item: { ...item, entry: merged?.entry ?? item.entry }, isSkipped: !merged, orderUpdate: merged?.orderUpdate },
  ];
}

/** Applies as many of `items` as one transaction holds, and resolves to their count. */
async function applyEntries(
  context: RestoreContext,
  accountId: string,
  items: EntryItem[],
): Promise<number | typeof CONFLICT> {
  const { account, entries, orders } = await readState(context, accountId, items);
  const replacesFirst = isRepeatedFirstEntry(account, items[0] as EntryItem, entries[0]);
  const emptyLedger = { balance: 0, ledgerEntries: 0, lastEntryAt: undefined, grants: undefined };
  const selected = await selectBatch(
    context,
    items.map((item, index) =>
      classifyEntry(item, replacesFirst && index === 0 ? undefined : entries[index], orders[index]),
    ),
  );
  const notes = await mapConcurrently(
    [...selected.entries()],
    async ([
      index,
      {
        item: { entry },
        isSkipped,
      },
    ]) =>
      entry.hasNote && !isSkipped && !wasErased(account, entry.createdAt)
        ? readNote(context, accountId, items[index]?.entry ?? entry)
        : undefined,
  );
  let replay: Replay = { account: replacesFirst ? { ...account, ...emptyLedger } : account, rows: [] };
  const shortfalls: [EntryItem, number][] = [];
  let appliedCount = 0;
  for (const { item, isSkipped } of selected) {
    const next = isSkipped ? replay : replayEntry(replay, item, notes[appliedCount]);
    if (next.rows.length > MAX_ROWS_PER_TRANSACTION) break;
    if (!isSkipped && next.shortfall) shortfalls.push([item, next.shortfall]);
    replay = next;
    appliedCount++;
  }
  const { table } = context.services;
  const writes: Write[] = [
    { update: account, set: replay.set, when: { ledgerEntries: account.ledgerEntries } },
    ...replay.rows.map((put, index) => ({ put, when: replacesFirst && index === 0 ? undefined : IS_NEW })),
    ...selected.flatMap(({ orderUpdate }) => orderUpdate ?? []),
  ];
  if (replay.rows.length > 0 && !(await table.write(...writes))) return CONFLICT;
  context.countRestored('ledgerEntries', replay.rows.length);
  for (const [{ entry }, amount] of shortfalls) {
    const problem = `entry ${entry.id} spent ${amount} that newer entries have spent too, so an adjustment of ${amount} covers it`;
    context.reportProblem({ type: 'conflict', accountId, orderId: entry.orderId, problem });
  }
  const erased = entries.filter(isDefined).filter((row) => (row.note ?? row.kind) && wasErased(account, row.createdAt));
  await mapConcurrently(erased, (row) => table.write({ update: row, set: ERASED_FIELDS }));
  return appliedCount;
}

async function reportGap(
  { services, journalId, reportProblem }: RestoreContext,
  item: EntryItem,
  sequence: number,
): Promise<void> {
  const prefix = getSubjectPrefix(item);
  const where = { pk: getStagingPartition(journalId), sk: between(prefix, `${prefix}~`) };
  const { rows } = await services.table.query<StagedRow>({ where, descending: true, limit: 1 });
  const { entry: last } = (rows[0]?.item ?? item) as EntryItem;
  const outcome = `the ledger is restored up to entry ${sequence}. The balance after entry ${last.sequence} was ${last.balanceAfter}`;
  reportProblem({
    type: 'ledger_gap',
    accountId: item.accountId,
    problem: `the journal lacks entry ${sequence + 1}, so ${outcome}`,
  });
}

/** `items` are consecutive entries of one account. None after a gap is applied, so the ledger is a prefix of the true one. */
export async function restoreLedger(
  context: RestoreContext,
  items: EntryItem[],
  earlier?: LedgerProgress,
): Promise<LedgerProgress> {
  const { accountId } = items[0] as EntryItem;
  const { sequence = 0, hasGap } = earlier?.accountId === accountId ? earlier : {};
  if (hasGap) return { accountId, sequence, hasGap };
  const contiguous = items.filter(({ entry }, index) => entry.sequence === sequence + index + 1);
  for (let remaining = contiguous; remaining.length > 0; ) {
    const batch = remaining.slice(0, MAX_ROWS_PER_TRANSACTION);
    remaining = remaining.slice(
      await retryOnConflict(context.services.clock, () => applyEntries(context, accountId, batch)),
    );
  }
  const firstAfterGap = items[contiguous.length];
  if (firstAfterGap) await reportGap(context, firstAfterGap, sequence + contiguous.length);
  return { accountId, sequence: sequence + contiguous.length, hasGap: firstAfterGap !== undefined };
}
