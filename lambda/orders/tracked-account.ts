import { type ListQuery, listRowPages } from '../aws/listing.ts';
import { type AccountRow, readAccount } from '../model/account.ts';
import { getOwnerPartition, isFormat1, listStages, type OrderRow } from '../model/order.ts';
import type { Services } from '../services.ts';
import { commitOrder } from './commit.ts';

const PAGE_ORDERS = 200;

/** A format 1 function that changed an order during the upgrade leaves these sums wrong, until no order is open. */
async function clearUsage({ table }: Services, account: AccountRow): Promise<AccountRow> {
  const set = { trackedOrders: 0, openCredits: 0, chargeableBytes: 0, unpaidCredits: 0 };
  if (Object.keys(set).every((name) => !account[name as keyof typeof set])) return account;
  return (await table.update<AccountRow>({ update: account, set, when: { openOrders: 0 } })) ?? account;
}

/**
 * Migrates the account's WAITING orders from format 1, which kept them out of its credit counters and its payment
 * queue. Any commit does that for one order. Returns the account as it then is.
 */
export async function trackOpenOrders(services: Services, account: AccountRow): Promise<AccountRow> {
  if (account.openOrders === 0) return clearUsage(services, account);
  if (account.openOrders <= (account.trackedOrders ?? 0)) return account;
  const partitions = listStages('WAITING').map((stage) => getOwnerPartition(account.id, stage));
  const query: ListQuery = { index: 'byOwner', partitions, oldestFirst: true, limit: PAGE_ORDERS };
  for await (const { items } of listRowPages<OrderRow>(services.table, query)) {
    // Sequential, because each commit writes the account. A conflict means that a concurrent request has migrated the
    // order.
    for (const order of items.filter(isFormat1)) await commitOrder(services, order, order);
  }
  return readAccount(services, account.id);
}

export async function readTrackedAccount(services: Services, accountId: string): Promise<AccountRow> {
  return trackOpenOrders(services, await readAccount(services, accountId));
}
