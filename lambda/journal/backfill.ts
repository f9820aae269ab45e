import type { Store } from '../aws/store.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { buildBackfill, type JournalRow } from '../model/journal.ts';
import { getHeaderKey, getReplacementKey } from '../model/journal-keys.ts';
import { buildPendingChange, findOldestPendingTime, JOURNAL_BATCH_MS } from '../model/pending-change.ts';
import type { Services } from '../services.ts';
import { writeJournalObject } from './objects.ts';
import { updateJournal } from './ownership.ts';
import type { Header } from './records.ts';
import { walkTable } from './table-walk.ts';

/** A table that lacks changes may hold deleted orders, whose names must not return to the replica. */
export function isBackfillDue({ clock }: Services, { backfill, backfillAgainAt, awaitedRestore }: JournalRow): boolean {
  return !awaitedRestore && (backfill !== undefined || (backfillAgainAt ?? Infinity) <= clock.now());
}

/** Queues the next page of the table as pending changes or, once the journal holds them all, writes its header. */
export async function continueBackfill(services: Services, store: Store, journal: JournalRow): Promise<unknown> {
  const { clock, table, deployment } = services;
  const { id, createdAt, primaryId, predecessorIds, backfill } = journal;
  if (!backfill)
    return updateJournal(services, journal, { backfill: buildBackfill(services), backfillAgainAt: undefined });
  if (backfill.position.step !== 'done') {
    const { changes, position } = await walkTable(services, backfill.position, clock.now() + JOURNAL_BATCH_MS);
    await table.putMany(changes.map((change) => buildPendingChange(services, change)));
    return updateJournal(services, journal, { backfill: { ...backfill, position, queuedAt: clock.now() } });
  }
  if (((await findOldestPendingTime(services)) ?? Infinity) <= backfill.queuedAt) return undefined;
  await writeJournalObject(store, getHeaderKey(id), { deployment, createdAt, predecessorIds } satisfies Header);
  await mapConcurrently(predecessorIds, (predecessorId) =>
    writeJournalObject(store, getReplacementKey(predecessorId, primaryId), { journalId: id }),
  );
  return updateJournal(services, journal, { backfill: undefined });
}
