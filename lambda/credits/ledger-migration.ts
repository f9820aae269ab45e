import { getLedgerPartition, type RowKey, rowKeys } from '../../contract/table.ts';
import type { Page } from '../../contract/types/api.ts';
import type { Write } from '../aws/expressions.ts';
import { getCursorAfter, INDEX_LAG_MS, listRows } from '../aws/listing.ts';
import type { AccountRow } from '../model/account.ts';
import { buildPositionFields, getStatementPartition, type LedgerPosition, type LedgerRow } from '../model/ledger.ts';
import type { OrderRow } from '../model/order.ts';
import type { Services } from '../services.ts';
import { numberPendingEntries } from './pending-entries.ts';

// Format 1's ledger entries have no position. They are numbered oldest first, into the sequence numbers that newer
// entries have left free. Newer entries take theirs from the account row, so they never wait for this.

/** The last position up to which every entry is numbered. */
interface MigrationRow extends RowKey, LedgerPosition {
  entryAt: number;
}

/** With the migration row, they fill one transaction. */
const ENTRIES_PER_BATCH = 99;

/** Entries of one instant have no stored order. Credits go first, so that no balance appears negative. */
const compareEntries = (a: LedgerRow, b: LedgerRow): number => a.createdAt - b.createdAt || b.amount - a.amount;

async function buildMissingFields(
  { table }: Services,
  entries: LedgerRow[],
): Promise<Map<LedgerRow, Partial<LedgerRow>>> {
  const charges = entries.filter(({ type }) => type === 'charge');
  const orders = await table.getMany<OrderRow>(charges.map(({ orderId = '' }) => rowKeys.order(orderId)));
  return new Map<LedgerRow, Partial<LedgerRow>>([
    ...charges.map((entry, index) => [entry, { kind: orders[index]?.kind }] as const),
    ...entries.filter(({ type }) => type === 'refund').map((entry) => [entry, { reason: 'failure' }] as const),
  ]);
}

async function readBatch({ table }: Services, partition: string, cursor?: string): Promise<Page<LedgerRow>> {
  const limit = ENTRIES_PER_BATCH;
  return listRows<LedgerRow>(table, { index: 'byOwner', partitions: [partition], oldestFirst: true, limit, cursor });
}

/** Numbers one batch. Resolves to whether more may remain. */
async function migrateBatch(services: Services, accountId: string): Promise<boolean> {
  const { table, clock } = services;
  const { items: unnumbered, cursor } = await readBatch(services, getLedgerPartition(accountId));
  if (unnumbered.length === 0) {
    // The index still lists entries that have been numbered.
    if (cursor) await clock.sleep(INDEX_LAG_MS / 10);
    return cursor !== undefined;
  }
  const key = rowKeys.ledgerMigration(accountId);
  const [account, stored] = (await table.getMany([rowKeys.account(accountId), key])) as [AccountRow, MigrationRow?];
  await numberPendingEntries(services, account);
  // The last entries may interleave with newer ones, whose sequence numbers must not be given out again.
  if (!cursor && account.lastEntryAt !== undefined) await clock.sleep(INDEX_LAG_MS);
  let progress: MigrationRow = stored ?? { ...key, sequence: 0, balanceAfter: 0, entryAt: 0 };
  const startCursor = getCursorAfter({ ...key, ...buildPositionFields(accountId, progress.entryAt, progress) });
  const numbered = await readBatch(services, getStatementPartition(accountId), startCursor);
  const missingFields = await buildMissingFields(services, unnumbered);
  const writes: Write[] = [];
  unnumbered.sort(compareEntries);
  while (progress.sequence < account.ledgerEntries) {
    const sequence = progress.sequence + 1;
    // Entries interleave if a format 1 function wrote some during the upgrade.
    let entry = numbered.items[0]?.sequence === sequence ? numbered.items.shift() : undefined;
    if (!entry) {
      if (unnumbered.length === 0 || (numbered.items.length === 0 && numbered.cursor)) break;
      // A charge could be dated just before the top-up that it waited for.
      const index = unnumbered.findIndex(({ amount }) => progress.balanceAfter + amount >= 0);
      if (index < 0 && cursor && writes.length > 0) break;
      const [row] = unnumbered.splice(Math.max(index, 0), 1) as [LedgerRow];
      const position = { sequence, balanceAfter: progress.balanceAfter + row.amount };
      const createdAt = Math.min(Math.max(row.createdAt, progress.entryAt), numbered.items[0]?.createdAt ?? Infinity);
      const set = { ...missingFields.get(row), ...buildPositionFields(accountId, createdAt, position) };
      writes.push({ update: row, set, when: { sequence: undefined } });
      entry = { ...row, ...set };
    }
    progress = { ...key, sequence, balanceAfter: entry.balanceAfter ?? 0, entryAt: entry.createdAt };
  }
  // An entry that the account does not count stays unnumbered, and the audit reports it.
  if (progress.sequence === (stored?.sequence ?? 0)) return false;
  await table.write({ put: progress, when: { sequence: stored?.sequence } }, ...writes);
  return true;
}

/** Resolves to whether the ledger is fully numbered. The next call resumes where this one reached `deadline`. */
export async function migrateLedger(services: Services, accountId: string, deadline: number): Promise<boolean> {
  while (await migrateBatch(services, accountId)) if (services.clock.now() >= deadline) return false;
  return true;
}
