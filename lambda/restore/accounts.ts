import { buildListSortKey, rowKeys } from '../../contract/table.ts';
import { IS_NEW } from '../aws/expressions.ts';
import type { ItemOf } from '../journal/staging.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { type AccountRow, buildAccountRow, readAccount } from '../model/account.ts';
import { buildErasureTask } from '../model/erasure-task.ts';
import { type AccountState, getAccountState } from '../model/pending-change.ts';
import { buildTextPurgeTask } from '../model/purge-task.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import type { RestoreContext } from './context.ts';

/** The later state wins. An erasure of the journal's runs again, to cover whatever else this table holds. */
function mergeAccountStates(stored: AccountRow | undefined, journalled: AccountState): AccountState {
  const { erasedAt = 0 } = journalled;
  const isStoredLater =
    stored !== undefined && (stored.changedAt ?? 0) >= (journalled.changedAt ?? 0) && stored.changedAt !== undefined;
  const later = isStoredLater ? getAccountState(stored) : journalled;
  const isNewErasure = erasedAt > (stored?.erasedAt ?? 0);
  // An account that was opened here after the erasure has only newer data.
  const isOpenedSince = stored !== undefined && stored.createdAt > erasedAt;
  const newErasure = journalled.erasure && !isOpenedSince ? 'running' : undefined;
  const erasure = isNewErasure
    ? newErasure
    : isStoredLater || stored?.erasure === 'running'
      ? stored?.erasure
      : journalled.erasure;
  return {
    privileged: later.privileged && !erasure,
    changedAt: later.changedAt,
    createdAt: Math.min(journalled.createdAt, stored?.createdAt ?? Infinity),
    erasedAt: isNewErasure ? erasedAt : stored?.erasedAt,
    erasure,
  };
}

export async function restoreAccount(
  context: RestoreContext,
  { accountId, account }: ItemOf<'account'>,
): Promise<void> {
  const { services } = context;
  await retryOnConflict(services.clock, async () => {
    const stored = await services.table.get<AccountRow>(rowKeys.account(accountId));
    const state = mergeAccountStates(stored, account);
    const isUnchanged =
      stored && Object.entries(state).every(([name, value]) => stored[name as keyof AccountState] === value);
    if (isUnchanged) return;
    const set = { ...state, listSk: buildListSortKey(state.createdAt, accountId) };
    const write = stored
      ? { update: stored, set, when: { changedAt: stored.changedAt } }
      : { put: { ...buildAccountRow(services, accountId), ...set }, when: IS_NEW };
    if (!(await services.table.write(write))) return CONFLICT;
    context.countRestored('accounts');
  });
}

/** This deployment's own journal, and the audit, find accounts through the index. */
async function waitForIndex({ table, clock }: Services, { ownerPk, listSk }: AccountRow): Promise<void> {
  await retryOnConflict(clock, async () => {
    const { rows } = await table.query({ index: 'byOwner', where: { ownerPk, listSk }, limit: 1 });
    return rows.length > 0 ? undefined : CONFLICT;
  });
}

/** Comes last, so that an erasure finds every restored order and key. */
export async function completeAccount(
  { services }: RestoreContext,
  { accountId }: ItemOf<'completion'>,
): Promise<void> {
  const account = await readAccount(services, accountId);
  await waitForIndex(services, account);
  const { erasure, erasedAt } = account;
  if (!erasedAt) return;
  const task = buildErasureTask(services, accountId);
  if (erasure === 'running') {
    if (await services.table.write({ put: task, when: IS_NEW })) await enqueueTasks(services, 'events', [task]);
    return;
  }
  const purge = buildTextPurgeTask(services, { accountId, erasedAt });
  await services.table.write({ put: purge });
  await enqueueTasks(services, 'replication', [purge]);
}
