/** Replays the commits. With each, yields the orders and accounts as that commit left them. */
export function* replayCommits(commits) {
  const state = { orders: new Map(), accounts: new Map() };
  for (const commit of commits) {
    for (const { pk, sk, after } of commit.changes) {
      if (sk === '#ORDER') state.orders.set(after.id, after);
      if (sk === 'ACCOUNT') state.accounts.set(pk.slice('ACCOUNT#'.length), after);
    }
    yield { ...commit, ...state, orderChange: commit.changes.find(({ sk }) => sk === '#ORDER') };
  }
}

/**
 * Each order with the submission that created it, its rows over time, and its charge. The attribution follows the
 * request that made each write, so it also covers a write whose response was lost.
 */
export function collectOrders(commits) {
  const orders = new Map();
  for (const { at, invocation, changes, accounts, orderChange } of replayCommits(commits)) {
    if (!orderChange) continue;
    const row = orderChange.after;
    const request = invocation.request?.repeatOf ?? invocation.request;
    const order = orders.getOrInsertComputed(row.id, (id) => ({
      id,
      submission: request.attempt.submission,
      versions: [],
    }));
    order.versions.push({ at, row, request });
    const entry = changes.find(({ after }) => after?.type === 'charge')?.after;
    if (!entry) continue;
    const { privileged } = accounts.get(row.accountId);
    order.charge = { at, request, privileged, amount: Math.abs(entry.amount), isAutomatic: row.autoConfirm };
  }
  return orders;
}
