import { ACCOUNT_ID, ACCOUNT_ID_RULE } from '../../contract/ids.ts';
import { rowKeys } from '../../contract/table.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, Page, QueryOf } from '../../contract/types/api.ts';
import type { Account } from '../../contract/types/credits.ts';
import { IS_NEW } from '../aws/expressions.ts';
import { listRows, mapPage } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { DAY_MS, SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ApiError, createInvalidError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import {
  ACCOUNTS_PARTITION,
  type AccountRow,
  assertNotErased,
  buildAccountRow,
  readAccount,
  toAccountResponse,
} from '../model/account.ts';
import type { LedgerEntryInput, LedgerRow } from '../model/ledger.ts';
import { buildPaymentTask } from '../model/payment-task.ts';
import { buildAccountChange, getAccountState, writeChange } from '../model/pending-change.ts';
import { assertOwnAccount } from '../model/visibility.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import { buildPosting, recordExpiries } from './posting.ts';

function createAccount(
  services: Services,
  account: AccountRow,
  entries: readonly LedgerRow[],
  idempotency?: Idempotency,
): Promise<boolean> {
  const change = { accountId: account.id, account: getAccountState(account), entryIds: entries.map(({ id }) => id) };
  const writes = [account, ...entries].map((put) => ({ put, when: IS_NEW }));
  return writeChange(services, change, writes, { idempotency, outcome: toAccountResponse(account) });
}

/** The account row outlives an erasure, so it is created, and these credits are granted, only once. */
function signUp(services: Services, account: AccountRow): Promise<boolean> {
  const { signupCredits: amount, signupCreditDays } = services.settings;
  if (amount === 0) return createAccount(services, account, []);
  const grants =
    signupCreditDays === undefined ? undefined : [{ amount, expiresAt: account.createdAt + signupCreditDays * DAY_MS }];
  const entry: LedgerEntryInput = { id: 'signup', type: 'grant', reason: 'signup', amount, grants };
  const { accountUpdate, rows } = buildPosting(account, account.createdAt, entry);
  return createAccount(services, { ...account, ...accountUpdate.set }, rows);
}

/** Opens the account of a login. An erased one is opened again only by a login that was issued after the erasure. */
export async function ensureAccount(services: Services, id: string, issuedAtSeconds = Infinity): Promise<void> {
  const account = await services.table.get<AccountRow>(rowKeys.account(id));
  if (!account) await signUp(services, buildAccountRow(services, id));
  if (account?.erasure === 'running') throw new ApiError('unauthenticated', `Account ${id} is being erased.`);
  const isNewLogin = issuedAtSeconds >= Math.floor((account?.erasedAt ?? 0) / SECOND_MS);
  if (account?.erasure !== 'done' || !isNewLogin) return;
  const { change, update } = buildAccountChange(services, account, { erasure: undefined });
  await writeChange(services, change, [update]);
}

export function putAccount(
  services: Services,
  id: string,
  { privileged }: BodyOf<'putAccount'>,
  idempotency: Idempotency,
): Promise<Account> {
  if (!ACCOUNT_ID.test(id)) throw createInvalidError('id', ACCOUNT_ID_RULE);
  return retryOnConflict(services.clock, async () => {
    const existing = await services.table.get<AccountRow>(rowKeys.account(id));
    if (!existing) {
      // A restore keeps the later state, and a default is no decision that should outrank the journal's.
      const changedAt = privileged === undefined ? undefined : services.clock.now();
      const row = { ...buildAccountRow(services, id, privileged), changedAt };
      return (await createAccount(services, row, [], idempotency)) ? toAccountResponse(row) : CONFLICT;
    }
    if (existing.erasure === 'running') assertNotErased(existing);
    const current = await recordExpiries(services, existing);
    const set = { privileged: privileged ?? current.privileged, erasure: undefined };
    const account = toAccountResponse({ ...current, ...set });
    if (set.privileged === current.privileged && !current.erasure) return account;
    const tasks = privileged ? [buildPaymentTask(services, id)] : [];
    const { change, update } = buildAccountChange(services, current, set);
    const writes = [update, ...tasks.map((put) => ({ put }))];
    if (!(await writeChange(services, change, writes, { idempotency, outcome: account }))) return CONFLICT;
    await enqueueTasks(services, 'events', tasks);
    return account;
  });
}

export async function listAccounts(
  services: Services,
  { idPrefix, ...query }: QueryOf<'listAccounts'>,
): Promise<Page<Account>> {
  const page = await listRows<AccountRow>(services.table, {
    ...query,
    index: 'byOwner',
    partitions: [ACCOUNTS_PARTITION],
    keyPrefix: idPrefix && rowKeys.account(idPrefix).pk,
  });
  const items = await mapConcurrently(page.items, (account) => recordExpiries(services, account));
  return mapPage({ ...page, items }, toAccountResponse);
}

export async function getAccount(services: Services, caller: Caller, accountId: string): Promise<Account> {
  assertOwnAccount(caller, accountId);
  return toAccountResponse(await recordExpiries(services, await readAccount(services, accountId)));
}
