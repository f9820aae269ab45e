import { getKeyState, KEYS_PARTITION, type KeyRow } from '../../contract/api-keys.ts';
import { getLedgerPartition, rowKeys } from '../../contract/table.ts';
import { greaterThan } from '../aws/expressions.ts';
import { getCursorAfter, listRows } from '../aws/listing.ts';
import { migrateLedger } from '../credits/ledger-migration.ts';
import { listPendingEntryIds } from '../credits/pending-entries.ts';
import { isDefined } from '../lib/arrays.ts';
import { ACCOUNTS_PARTITION, type AccountRow, readAccount } from '../model/account.ts';
import type { TablePosition } from '../model/journal.ts';
import type { LedgerRow } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import { getOrderState } from '../model/order-state.ts';
import { type Change, getAccountState } from '../model/pending-change.ts';
import type { Services } from '../services.ts';

export interface TablePage {
  changes: Change[];
  position: TablePosition;
}

const PAGE_ROWS = 100;

async function readKeys({ table }: Services, { cursor }: TablePosition): Promise<TablePage> {
  const page = await listRows<KeyRow>(table, {
    index: 'byOwner',
    partitions: [KEYS_PARTITION],
    limit: PAGE_ROWS,
    cursor,
  });
  return {
    changes: page.items.map((key) => ({ accountId: key.accountId, key: getKeyState(key) })),
    position: page.cursor ? { step: 'keys', cursor: page.cursor } : { step: 'accounts' },
  };
}

async function readNextAccount({ table }: Services, { cursor }: TablePosition): Promise<TablePage> {
  const query = { partitions: [ACCOUNTS_PARTITION], oldestFirst: true, limit: 1, cursor };
  const page = await listRows<AccountRow>(table, { ...query, index: 'byOwner' });
  const [account] = page.items;
  if (!account)
    return { changes: [], position: page.cursor ? { step: 'accounts', cursor: page.cursor } : { step: 'done' } };
  const ledger = account.ledgerEntries > 0 ? { accountId: account.id } : undefined;
  return {
    changes: [{ accountId: account.id, account: getAccountState(account) }],
    position: { step: 'accounts', cursor: getCursorAfter(account), ledger },
  };
}

/** Finds confirmed orders through their charges, because the ledger is read consistently and an index is not. */
async function readLedger(
  services: Services,
  position: TablePosition,
  { accountId, afterId }: NonNullable<TablePosition['ledger']>,
): Promise<TablePage> {
  const { table, clock } = services;
  if (!afterId && !(await migrateLedger(services, accountId, clock.now()))) return { changes: [], position };
  const pendingIds = listPendingEntryIds(await readAccount(services, accountId));
  const where = { pk: getLedgerPartition(accountId), ...(afterId && { sk: greaterThan(afterId) }) };
  const { rows, next } = await table.query<LedgerRow>({ where, limit: PAGE_ROWS });
  // Any other entry is being posted, and so is journalled by its own transaction, or is not counted by the account.
  const entries = rows.filter(({ id, sequence }) => sequence ?? pendingIds.includes(id));
  const orders = await table.getMany<OrderRow>(
    entries.flatMap(({ orderId }) => (orderId ? [rowKeys.order(orderId)] : [])),
  );
  const changes = entries.map(({ id, type, orderId, idempotencyDigest }): Change => {
    const order = orderId ? orders.shift() : undefined;
    const digests = [type === 'charge' ? order?.idempotencyDigest : idempotencyDigest].filter(isDefined);
    return { accountId, entryIds: [id], order: order && getOrderState(order), idempotencyDigests: digests };
  });
  return { changes, position: { ...position, ledger: next && { accountId, afterId: rows.at(-1)?.sk } } };
}

function readStep(services: Services, position: TablePosition): Promise<TablePage> {
  switch (position.step) {
    case 'keys':
      return readKeys(services, position);
    case 'accounts':
      return position.ledger ? readLedger(services, position, position.ledger) : readNextAccount(services, position);
    case 'done':
      return Promise.resolve({ changes: [], position });
  }
}

/** The next page of what a journal must hold of the table, as the changes that would create it. */
export async function walkTable(services: Services, start: TablePosition, deadline: number): Promise<TablePage> {
  const changes: Change[] = [];
  let position = start;
  do {
    const step = await readStep(services, position);
    changes.push(...step.changes);
    position = step.position;
  } while (position.step !== 'done' && changes.length < PAGE_ROWS && services.clock.now() < deadline);
  return { changes, position };
}
