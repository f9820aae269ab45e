import type { Account } from '../../client/index.ts';
import { isOwner, useSession } from '../session/session.ts';
import { DEFAULT_POLL_MS } from '../state/refresh.ts';
import { type LoadState, useLoad } from '../state/use-load.ts';

const ERASURE_POLL_MS = 2000;

/** Has no `data` for a caller who may not read accounts, or while `accountId` is empty. */
export function useAccount(accountId: string): LoadState<Account> {
  const { api, caller } = useSession();
  return useLoad(
    async (options) => (isOwner(caller) && accountId ? api.getAccount(accountId, options) : undefined),
    [accountId],
    (account) => (account?.erasure === 'running' ? ERASURE_POLL_MS : DEFAULT_POLL_MS),
  ) as LoadState<Account>;
}
