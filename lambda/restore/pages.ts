import { type RowKey, rowKeys } from '../../contract/table.ts';
import type { RestoreCounts } from '../../contract/types/journal.ts';
import { greaterThan } from '../aws/expressions.ts';
import {
  getStagingPartition,
  getSubjectPrefix,
  type ItemOf,
  type StagedItem,
  type StagedRow,
} from '../journal/staging.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { Services } from '../services.ts';
import { restoreKey, restoreRequest } from './access.ts';
import { completeAccount, restoreAccount } from './accounts.ts';
import type { RestoreContext } from './context.ts';
import { type LedgerProgress, restoreLedger } from './ledger.ts';
import { restoreOrder } from './orders.ts';

/** Items of one type, grouped by subject. */
export type StagedPage = {
  [Type in StagedItem['type']]: { type: Type; groups: [ItemOf<Type>, ...ItemOf<Type>[]][]; lastKey: string };
}[StagedItem['type']];

const PAGE_ROWS = 200;

/** Only an account's entries continue on the next page. Of other subjects, the newest states come first and suffice. */
export async function readStagedPage(
  { table }: Services,
  journalId: string,
  afterKey?: string,
): Promise<StagedPage | undefined> {
  const where = { pk: getStagingPartition(journalId), ...(afterKey && { sk: greaterThan(afterKey) }) };
  const page = await table.query<StagedRow>({ where, limit: PAGE_ROWS });
  const type = page.rows[0]?.item.type;
  if (!type) return undefined;
  const rows = page.rows.filter(({ item }) => item.type === type);
  const groups = [...Map.groupBy(rows, ({ item }) => getSubjectPrefix(item)).values()];
  const mayBeSplit = page.next !== undefined && rows.length === page.rows.length;
  if (mayBeSplit && type !== 'entry' && groups.length > 1) groups.pop();
  const last = groups.at(-1)?.at(-1) as StagedRow;
  const lastKey = type === 'entry' ? last.sk : `${getSubjectPrefix(last.item)}~`;
  return { type, groups: groups.map((group) => group.map(({ item }) => item)), lastKey } as StagedPage;
}

/** The rows that the page stands for in the table, and the count that they belong to. */
export function listTableKeys(page: StagedPage): [keyof RestoreCounts, RowKey[]] | undefined {
  switch (page.type) {
    case 'account':
      return ['accounts', page.groups.map(([{ accountId }]) => rowKeys.account(accountId))];
    case 'entry':
      return [
        'ledgerEntries',
        page.groups.flat().map(({ accountId, entry }) => rowKeys.ledgerEntry(accountId, entry.id)),
      ];
    case 'order':
      return ['orders', page.groups.flatMap(([{ order }]) => (order.deletedAt ? [] : [rowKeys.order(order.id)]))];
    case 'key':
      return ['keys', page.groups.flatMap(([{ key }]) => (key && !key.orderId ? [rowKeys.key(key.id)] : []))];
    case 'request':
    case 'completion':
      return undefined;
  }
}

/** Resolves to the progress of the ledger that the next page may continue. */
export async function applyPage(
  context: RestoreContext,
  page: StagedPage,
  ledger?: LedgerProgress,
): Promise<LedgerProgress | undefined> {
  switch (page.type) {
    case 'entry':
      return (await mapConcurrently(page.groups, (items) => restoreLedger(context, items, ledger))).at(-1);
    case 'request':
      await mapConcurrently(page.groups, ([item]) => restoreRequest(context, item));
      return undefined;
    case 'account':
      await mapConcurrently(page.groups, ([newest]) => restoreAccount(context, newest));
      return undefined;
    case 'order':
      await mapConcurrently(page.groups, (items) =>
        restoreOrder(
          context,
          items.map(({ order }) => order),
        ),
      );
      return undefined;
    case 'key':
      await mapConcurrently(page.groups, ([newest]) => restoreKey(context, newest));
      return undefined;
    case 'completion':
      await mapConcurrently(page.groups, ([item]) => completeAccount(context, item));
      return undefined;
  }
}
