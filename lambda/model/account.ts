import { buildListSortKey, rowKeys } from '../../contract/table.ts';
import type { Account } from '../../contract/types/credits.ts';
import type { Condition } from '../aws/expressions.ts';
import type { ListedRow } from '../aws/listing.ts';
import { toIsoString } from '../lib/clock.ts';
import { ApiError, createNotFoundError } from '../lib/errors.ts';
import type { Services } from '../services.ts';
import { type Grant, spendGrants, sumAmounts } from './grants.ts';

/** Sums over the account's WAITING orders, each changed in the transaction of an order. */
export interface AccountUsage extends Pick<Account, 'openOrders' | 'openBytes'> {
  /** The orders that the sums below include. The others are in format 1. */
  trackedOrders?: number;
  /** The total amount due. */
  openCredits?: number;
  /** Declared by those that are not waived. */
  chargeableBytes?: number;
  /** The part of `openCredits` that the orders in the payment queue need. */
  unpaidCredits?: number;
  /** Since `inspectionsResetAt`. Unlike the others, it includes orders that were closed unpaid. */
  unpaidInspections?: number;
}

export interface AccountRow
  extends ListedRow,
    AccountUsage,
    Omit<Account, 'expiringCredits' | 'createdAt' | 'erasedAt'> {
  /** The unspent grants after ledger entry `grantsSequence`, which left `grantsBalance`. Use `getGrants`. */
  grants?: Grant[];
  grantsSequence?: number;
  grantsBalance?: number;
  /** No later ledger entry is dated before it. */
  lastEntryAt?: number;
  inspectionsResetAt?: number;
  createdAt: number;
  /** Keys and tokens that were created up to this time are invalid. */
  erasedAt?: number;
  /** When `privileged` or the erasure last changed. It grows with every change. */
  changedAt?: number;
}

/**
 * Includes grants whose expiry is not recorded yet. A concurrent posting changes only `balance`, and its amount belongs
 * to the soonest grants.
 */
export function getGrants({ grants = [], grantsBalance = 0, balance }: AccountRow): Grant[] {
  const [soonest, ...later] = grants;
  if (soonest && balance > grantsBalance)
    return [{ ...soonest, amount: soonest.amount + balance - grantsBalance }, ...later];
  return spendGrants(grants, Math.max(0, grantsBalance - balance)).grants;
}

/** Another function's clock may be ahead of `now`, and no entry is dated before its predecessor. */
export const getPostingTime = ({ lastEntryAt = 0 }: AccountRow, now: number): number => Math.max(now, lastEntryAt);

export const listExpiredGrants = (account: AccountRow, now: number): Grant[] =>
  getGrants(account).filter(({ expiresAt }) => expiresAt <= getPostingTime(account, now));

export const getSpendableBalance = (account: AccountRow, now: number): number =>
  account.balance - sumAmounts(listExpiredGrants(account, now));

/** The condition under which `assertNotErased` still holds. */
export const NOT_ERASED: Condition = { erasure: undefined };

export function assertNotErased({ id, erasure }: AccountRow): void {
  if (!erasure) return;
  const state =
    erasure === 'running'
      ? 'is being erased'
      : `has been erased. A new login, or PUT /v1/accounts/${id}, opens it again`;
  throw new ApiError('account_erased', `Account ${id} ${state}.`);
}

export const ACCOUNTS_PARTITION = 'ACCOUNTS';

export function toAccountResponse(row: AccountRow): Account {
  const { id, balance, privileged, ledgerEntries, openOrders, openBytes, erasure } = row;
  return {
    ...{ id, balance, privileged, ledgerEntries, openOrders, openBytes, erasure },
    expiringCredits: getGrants(row).map(({ amount, expiresAt }) => ({ amount, expiresAt: toIsoString(expiresAt) })),
    createdAt: toIsoString(row.createdAt),
    erasedAt: toIsoString(row.erasedAt),
  };
}

export async function readAccount(services: Services, accountId: string): Promise<AccountRow> {
  const account = await services.table.get<AccountRow>(rowKeys.account(accountId));
  if (!account) throw createNotFoundError('account');
  return account;
}

export function buildAccountRow({ clock }: Services, id: string, privileged = false): AccountRow {
  const createdAt = clock.now();
  return {
    ...rowKeys.account(id),
    id,
    privileged,
    balance: 0,
    ledgerEntries: 0,
    openOrders: 0,
    openBytes: 0,
    createdAt,
    ownerPk: ACCOUNTS_PARTITION,
    listSk: buildListSortKey(createdAt, id),
  };
}
