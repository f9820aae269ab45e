import { rowKeys } from '../../contract/table.ts';
import { isDefined, splitIntoChunks } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { AccountRow } from '../model/account.ts';
import { buildPositionFields, type LedgerPosition, type LedgerRow } from '../model/ledger.ts';
import type { Services } from '../services.ts';

const SEQUENCE_PREFIX = 'seq_';
/** Each entry adds two attribute names, and an update expression is limited to 4 KB. */
const ENTRIES_PER_UPDATE = 30;

/** The attributes of the account row in which a concurrent posting stores its entry's position. */
export const getPendingAttributes = (entryId: string): Record<keyof LedgerPosition, string> => ({
  sequence: `${SEQUENCE_PREFIX}${entryId}`,
  balanceAfter: `bal_${entryId}`,
});

export const listPendingEntryIds = (account: AccountRow): string[] =>
  Object.keys(account)
    .filter((name) => name.startsWith(SEQUENCE_PREFIX))
    .map((name) => name.slice(SEQUENCE_PREFIX.length));

/** Moves the positions of pending entries, or only of `entryId`, from the account row to their rows. It is idempotent. */
export async function numberPendingEntries({ table }: Services, account: AccountRow, entryId?: string): Promise<void> {
  const entryIds = listPendingEntryIds(account).filter((id) => id === (entryId ?? id));
  const attributes = account as unknown as Record<string, number>;
  // A transaction's rows become readable one at a time, so the position of a missing row stays where it is.
  const rows = (await table.getMany<LedgerRow>(entryIds.map((id) => rowKeys.ledgerEntry(account.id, id)))).filter(
    isDefined,
  );
  await mapConcurrently(rows, async (row) => {
    const { sequence, balanceAfter } = getPendingAttributes(row.id);
    const position = { sequence: attributes[sequence], balanceAfter: attributes[balanceAfter] } as LedgerPosition;
    if (!row.sequence)
      await table.write({ update: row, set: buildPositionFields(account.id, row.createdAt, position) });
  });
  for (const chunk of splitIntoChunks(rows, ENTRIES_PER_UPDATE)) {
    const names = chunk.flatMap(({ id }) => Object.values(getPendingAttributes(id)));
    await table.write({ update: account, set: Object.fromEntries(names.map((name) => [name, undefined])) });
  }
}
