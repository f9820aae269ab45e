import { limits } from '../../contract/limits.ts';
import { rowKeys } from '../../contract/table.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import { createMismatchError, type Idempotency } from '../idempotency/idempotency.ts';
import { toIsoString } from '../lib/clock.ts';
import { digestValues } from '../lib/digest.ts';
import { ApiError, createInvalidError, createNotFoundError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import {
  type AccountRow,
  assertNotErased,
  getGrants,
  getPostingTime,
  getSpendableBalance,
  NOT_ERASED,
} from '../model/account.ts';
import { mergeGrants } from '../model/grants.ts';
import type { LedgerEntryInput, LedgerRow } from '../model/ledger.ts';
import { buildPaymentTask } from '../model/payment-task.ts';
import { writeChange } from '../model/pending-change.ts';
import type { Services } from '../services.ts';
import { buildAccountWrites, buildPosting, describePosting } from './posting.ts';

function buildEntry(id: string, { amount, note, expiresAt }: BodyOf<'addCredits'>, now: number): LedgerEntryInput {
  const entry: LedgerEntryInput = { id, type: amount > 0 ? 'grant' : 'adjustment', amount, note };
  if (expiresAt === undefined) return entry;
  if (amount < 0) throw createInvalidError('expiresAt', `does not apply to the negative amount ${amount}`);
  if (Date.parse(expiresAt) <= now) {
    throw createInvalidError('expiresAt', `${expiresAt} is not in the future; the time is ${toIsoString(now)}`);
  }
  return { ...entry, grants: [{ amount, expiresAt: Date.parse(expiresAt) }] };
}

function assertWithinLimits(account: AccountRow, { amount, grants = [] }: LedgerEntryInput, now: number): void {
  const balance = getSpendableBalance(account, now);
  if (amount < 0 ? balance + amount < 0 : balance + amount > limits.balance) {
    const detail = `amount: the balance is ${balance}, and must stay between 0 and ${limits.balance}`;
    throw new ApiError('balance_out_of_range', detail, { field: 'amount' });
  }
  const liveGrants = getGrants(account).filter(({ expiresAt }) => expiresAt > now);
  if (mergeGrants([...liveGrants, ...grants]).length > Math.max(limits.liveGrants, liveGrants.length)) {
    const detail = `expiresAt: an account's unspent credit may have at most ${limits.liveGrants} distinct expiry times`;
    throw new ApiError('too_many_grants', detail, { field: 'expiresAt' });
  }
}

/** Applies a top-up or an adjustment. A top-up makes the account's payment task due. */
export function addCredits(
  services: Services,
  accountId: string,
  body: BodyOf<'addCredits'>,
  idempotency: Idempotency,
): Promise<undefined> {
  const { table, clock } = services;
  const entryId = `credit_${digestValues(idempotency.key)}`;
  return retryOnConflict(clock, async () => {
    const keys = [rowKeys.account(accountId), rowKeys.ledgerEntry(accountId, entryId)];
    const [account, existingEntry] = (await table.getMany(keys)) as [AccountRow?, LedgerRow?];
    if (!account) throw createNotFoundError('account');
    // The ledger entry is the only record of the key in format 1, and in a journal that began after the top-up.
    if (existingEntry) {
      if (existingEntry.amount === body.amount && existingEntry.note === body.note) return undefined;
      throw createMismatchError();
    }
    assertNotErased(account);
    const now = getPostingTime(account, clock.now());
    const entry = buildEntry(entryId, body, now);
    assertWithinLimits(account, entry, now);
    const posting = buildPosting(account, now, entry);
    const writes = buildAccountWrites(accountId, { posting, when: NOT_ERASED });
    const tasks = entry.amount > 0 ? [{ put: buildPaymentTask(services, accountId) }] : [];
    const change = describePosting(accountId, posting);
    return (await writeChange(services, change, [...writes, ...tasks], { idempotency })) ? undefined : CONFLICT;
  });
}
