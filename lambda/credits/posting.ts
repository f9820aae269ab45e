import { isDeepStrictEqual } from 'node:util';
import { rowKeys } from '../../contract/table.ts';
import { absentOrAtMost, atLeast, type Condition, IS_NEW, type Update, type Write } from '../aws/expressions.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import {
  type AccountRow,
  type AccountUsage,
  getGrants,
  getPostingTime,
  listExpiredGrants,
  readAccount,
} from '../model/account.ts';
import { type Grant, mergeGrants, spendGrants } from '../model/grants.ts';
import { buildPositionFields, type LedgerEntryInput, type LedgerRow } from '../model/ledger.ts';
import { type Change, writeChange } from '../model/pending-change.ts';
import type { Services } from '../services.ts';
import { getPendingAttributes, listPendingEntryIds } from './pending-entries.ts';

/** A change of balance: the account's update and its new ledger rows, to be written in one transaction. */
export interface Posting {
  accountUpdate: Update;
  rows: LedgerRow[];
  /** The entry's own amount, without any expiry before it. */
  amount: number;
  /** The grants that a debit spends. */
  paidFrom: Grant[];
  /** Set if the entry's position is stored in the account row, for `numberPendingEntries` to copy. */
  pendingEntryId?: string;
}

export interface AccountChange {
  posting?: Posting;
  counters?: Partial<AccountUsage>;
  when?: Condition;
}

/** Each pending entry adds about 100 bytes to the account row, which every posting rewrites. */
const MAX_PENDING_ENTRIES = 200;
const NO_GRANTS = { grants: undefined, grantsSequence: undefined, grantsBalance: undefined };

/**
 * Records the expiry of any grant that has expired by `now`, and then `entry`. It is valid only if the account has
 * had no entry since it was read. The caller must have checked that the spendable balance covers a debit.
 */
export function buildPosting(account: AccountRow, now: number, entry?: LedgerEntryInput): Posting {
  const rows: LedgerRow[] = [];
  let { balance, ledgerEntries: sequence, lastEntryAt = 0 } = account;
  function appendRow(input: LedgerEntryInput, time: number): void {
    [balance, sequence, lastEntryAt] = [balance + input.amount, sequence + 1, Math.max(lastEntryAt, time)];
    if (balance < 0) throw new Error(`Entry ${input.id} would make the balance of ${account.id} ${balance}.`);
    const position = buildPositionFields(account.id, lastEntryAt, { sequence, balanceAfter: balance });
    rows.push({ ...rowKeys.ledgerEntry(account.id, input.id), ...input, ...position });
  }
  const expired = listExpiredGrants(account, now);
  for (const { amount, expiresAt } of expired) {
    appendRow({ id: `expiry_${sequence + 1}`, type: 'expiry', amount: -amount, expiresAt }, expiresAt);
  }
  if (entry) appendRow(entry, now);
  const amount = entry?.amount ?? 0;
  const { grants: unspent, paidFrom } = spendGrants(getGrants(account).slice(expired.length), Math.max(0, -amount));
  const grants = mergeGrants([...unspent, ...(entry?.grants ?? [])]);
  const snapshot = grants.length > 0 ? { grants, grantsSequence: sequence, grantsBalance: balance } : NO_GRANTS;
  const set = { balance, ledgerEntries: sequence, lastEntryAt, ...snapshot };
  const when = { ledgerEntries: account.ledgerEntries };
  return { accountUpdate: { update: account, set, when, failsOnConflict: true }, rows, amount, paidFrom };
}

/**
 * The least balance at which `entry` affects only the account's soonest grant or, if it has none, only credit that never
 * expires. Returns `undefined` if the entry involves any other credit.
 */
function findCommutingBalance(account: AccountRow, { amount, grants }: LedgerEntryInput): number | undefined {
  const [soonest] = getGrants(account);
  const exhaustedAt = soonest ? account.balance - soonest.amount : 0;
  if (amount <= 0) return soonest && soonest.amount < -amount ? undefined : exhaustedAt - amount;
  if (!account.grants) return grants ? undefined : 0;
  // `getGrants` adds a rise of the balance to the first stored grant.
  const expiresAt = account.grants[0]?.expiresAt;
  const isForSoonest = soonest?.expiresAt === expiresAt && isDeepStrictEqual(grants, [{ amount, expiresAt }]);
  // An exhausted grant is not revived here, because a charge in flight may rely on its being empty.
  return isForSoonest ? exhaustedAt + 1 : undefined;
}

/**
 * A posting for a contended account. It commutes with others of its kind, because it does not depend on the exact
 * balance, only on one of at least `minBalance`. Returns `undefined` where `buildPosting` is needed.
 */
export function buildConcurrentPosting(
  account: AccountRow,
  now: number,
  entry: LedgerEntryInput,
  minBalance = 0,
): Posting | undefined {
  const { amount } = entry;
  const commutingBalance = findCommutingBalance(account, entry);
  if (commutingBalance === undefined || listExpiredGrants(account, now).length > 0) return undefined;
  if (listPendingEntryIds(account).length >= MAX_PENDING_ENTRIES) return undefined;
  const createdAt = getPostingTime(account, now);
  const attributes = getPendingAttributes(entry.id);
  const accountUpdate: Update = {
    update: account,
    set: { lastEntryAt: createdAt },
    add: { balance: amount, ledgerEntries: 1 },
    // A transaction returns no values, so it records the entry's position in the account row.
    setToSum: { [attributes.sequence]: ['ledgerEntries', 1], [attributes.balanceAfter]: ['balance', amount] },
    when: {
      balance: atLeast(Math.max(minBalance, commutingBalance)),
      grantsSequence: account.grantsSequence,
      lastEntryAt: absentOrAtMost(createdAt),
    },
    failsOnConflict: true,
  };
  const rows = [{ ...rowKeys.ledgerEntry(account.id, entry.id), ...entry, createdAt }];
  const { paidFrom } = spendGrants(getGrants(account), Math.max(0, -amount));
  return { accountUpdate, rows, amount, paidFrom, pendingEntryId: entry.id };
}

/** The only way that a balance changes: in one transaction with its ledger rows. */
export function buildAccountWrites(accountId: string, { posting, counters = {}, when }: AccountChange): Write[] {
  if (!posting)
    return Object.keys(counters).length > 0 ? [{ update: rowKeys.account(accountId), add: counters, when }] : [];
  const { accountUpdate, rows } = posting;
  return [
    { ...accountUpdate, add: { ...counters, ...accountUpdate.add }, when: { ...when, ...accountUpdate.when } },
    ...rows.map((put) => ({ put, when: IS_NEW })),
  ];
}

export const describePosting = (accountId: string, { rows }: Posting): Change => ({
  accountId,
  entryIds: rows.map(({ id }) => id),
});

/** Records any expiry that is due, so that what a caller reads is always the sum of the ledger. */
export function recordExpiries(services: Services, account: AccountRow): Promise<AccountRow> {
  let current = account;
  return retryOnConflict(services.clock, async () => {
    const posting = buildPosting(current, services.clock.now());
    if (posting.rows.length === 0) return current;
    if (
      await writeChange(services, describePosting(account.id, posting), buildAccountWrites(account.id, { posting }))
    ) {
      return { ...current, ...posting.accountUpdate.set };
    }
    current = await readAccount(services, account.id);
    return CONFLICT;
  });
}
