import { readJournalObject, writeJournalObject } from '../journal/objects.ts';
import { openCheckedJournal, updateJournal } from '../journal/ownership.ts';
import type { Header } from '../journal/records.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { buildBackfill, type JournalRow } from '../model/journal.ts';
import { getHeaderKey, getSuccessorKey } from '../model/journal-keys.ts';
import { requestJournalFlush } from '../model/pending-change.ts';
import type { Services } from '../services.ts';

function changeJournal(
  services: Services,
  getChanges: (journal: JournalRow) => Partial<JournalRow>,
): Promise<JournalRow> {
  return retryOnConflict(services.clock, async () => {
    const journal = await openCheckedJournal(services);
    return (await updateJournal(services, journal, getChanges(journal))) ?? CONFLICT;
  });
}

/** Fences the deployment that wrote `journalId`, should it come back, and makes this one answer for its notes. */
export async function beginTakeover(services: Services, journalId: string): Promise<void> {
  const { replica, deployment, clock } = services;
  const own = await openCheckedJournal(services);
  if (!own.predecessorIds.includes(journalId)) {
    await writeJournalObject(replica, getSuccessorKey(journalId), { journalId: own.id, deployment, at: clock.now() });
  }
  const { body: header } = await readJournalObject<Header>(replica, getHeaderKey(journalId));
  await changeJournal(services, ({ id, predecessorIds, awaitedRestore }) => ({
    predecessorIds: [...new Set([...predecessorIds, journalId, ...(header?.predecessorIds ?? [])])].filter(
      (other) => other !== id,
    ),
    awaitedRestore: { journalId, since: awaitedRestore?.since ?? clock.now() },
  }));
}

/** This deployment's own journal gets the restored accounts, ledgers and orders through a backfill. */
export async function finishTakeover(services: Services, journalId: string, hasChangedTable: boolean): Promise<void> {
  await changeJournal(services, ({ backfill, restoredFromId }) => ({
    awaitedRestore: undefined,
    restoredFromId: journalId,
    backfill: hasChangedTable || backfill || restoredFromId !== journalId ? buildBackfill(services) : undefined,
  }));
  await requestJournalFlush(services);
}
