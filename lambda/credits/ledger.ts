import type { Caller } from '../../contract/types/access.ts';
import type { Page, QueryOf } from '../../contract/types/api.ts';
import type { LedgerEntry } from '../../contract/types/credits.ts';
import { decodeCursor } from '../aws/cursor.ts';
import { listRows, mapPage, parseTimeRange, readPastIndexLag } from '../aws/listing.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { ApiError } from '../lib/errors.ts';
import { type AccountRow, readAccount } from '../model/account.ts';
import { getStatementPartition, type NumberedLedgerRow, toLedgerEntryResponse } from '../model/ledger.ts';
import { assertOwnAccount } from '../model/visibility.ts';
import type { Services } from '../services.ts';
import { migrateLedger } from './ledger-migration.ts';
import { numberPendingEntries } from './pending-entries.ts';
import { recordExpiries } from './posting.ts';

/** Leaves margin within the gateway's timeout. */
const MIGRATION_BUDGET_MS = 10 * SECOND_MS;

/** Resolves to the account, once every entry that it counts is numbered and every due expiry is recorded. */
export async function prepareLedger(services: Services, accountId: string): Promise<AccountRow> {
  const account = await recordExpiries(services, await readAccount(services, accountId));
  await numberPendingEntries(services, account);
  if (await migrateLedger(services, accountId, services.clock.now() + MIGRATION_BUDGET_MS)) return account;
  throw new ApiError(
    'unavailable',
    `The ledger of ${accountId} is being migrated. Each retry continues the migration.`,
  );
}

/** Whether `page` has no gap, runs down from `first` if that is known, and reaches entry 1 if it must. */
function isContiguous(
  { items, cursor }: Page<NumberedLedgerRow>,
  first: number | undefined,
  reachesStart: boolean,
): boolean {
  const top = first ?? items[0]?.sequence ?? 0;
  const hasNoGap = items.every(({ sequence }, index) => sequence === top - index);
  return hasNoGap && (!reachesStart || cursor !== undefined || items.length === top);
}

export async function listLedger(
  services: Services,
  caller: Caller,
  accountId: string,
  { from, to, ...pageQuery }: QueryOf<'listLedger'>,
): Promise<Page<LedgerEntry>> {
  assertOwnAccount(caller, accountId);
  const timeRange = parseTimeRange({ from, to });
  const { ledgerEntries } = await prepareLedger(services, accountId);
  const query = { ...pageQuery, partitions: [getStatementPartition(accountId)], timeRange };
  async function readPage(): Promise<Page<NumberedLedgerRow>> {
    const { items, cursor } = await listRows<NumberedLedgerRow>(services.table, { ...query, index: 'byOwner' });
    // A later entry may follow one that is not numbered yet, which would show as a gap.
    return { items: items.filter(({ sequence }) => sequence <= ledgerEntries), cursor };
  }
  const previous = decodeCursor(pageQuery.cursor, /#\d+$/)?.split('#')[1];
  const latest = to ? undefined : ledgerEntries;
  const first = previous ? Math.min(Number(previous) - 1, ledgerEntries) : latest;
  const page = await readPastIndexLag(services.clock, readPage, (result) => isContiguous(result, first, !from));
  return mapPage(page, toLedgerEntryResponse);
}
