import { type RowKey, rowKeys } from '../../contract/table.ts';
import type { JournalHealth, JournalState } from '../../contract/types/journal.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { BREAKER_KEYS, type BreakerRow } from '../replica/breaker.ts';
import type { Services } from '../services.ts';
import { findOldestPendingTime } from './pending-change.ts';

/** How far a walk over the table has come. `cursor` continues the list of keys or accounts. */
export interface TablePosition {
  step: 'keys' | 'accounts' | 'done';
  cursor?: string;
  /** The account whose ledger is being read, and the last entry that has been. */
  ledger?: { accountId: string; afterId?: string };
}

/** The journal that this table is written to. Every change of this row is conditional on its revision. */
export interface JournalRow extends RowKey {
  revision: number;
  id: string;
  createdAt: number;
  /** The `Store.id` of each store when the journal began. */
  replicaId: string;
  primaryId: string;
  /** Earlier journals of this table, and those that it was restored from. They hold its accounts' notes too. */
  predecessorIds: string[];
  /** The latest segment. It has been written once any of its `changes` has been deleted. */
  segment?: { number: number; plannedAt: number; changes: RowKey[] };
  /** Present while the table's existing contents are being copied to the journal. */
  backfill?: { position: TablePosition; startedAt: number; queuedAt: number };
  /** When the table is copied once more, for writes that an upgrade's older functions made meanwhile. */
  backfillAgainAt?: number;
  /** The journal that holds changes which the table lacks, and since when that is known. */
  awaitedRestore?: { journalId: string; since: number };
  /** When the table was last found to be a backup. */
  revertedAt?: number;
  /** The journal of the last finished restore. */
  restoredFromId?: string;
}

export const JOURNAL_KEY: RowKey = rowKeys.replica('JOURNAL');

export function buildBackfill({ clock }: Services): JournalRow['backfill'] {
  return { position: { step: 'keys' }, startedAt: clock.now(), queuedAt: 0 };
}

function getJournalState({ replica }: Services, journal: JournalRow | undefined, breaker?: BreakerRow): JournalState {
  if (breaker?.isFenced) return 'SUPERSEDED';
  if (journal?.awaitedRestore) return 'AWAITING_RESTORE';
  return journal?.replicaId !== replica.id || journal.backfill ? 'COPYING' : 'CURRENT';
}

export async function getJournalHealth(services: Services): Promise<JournalHealth> {
  const [rows, oldestAt] = await Promise.all([
    services.table.getMany([JOURNAL_KEY, BREAKER_KEYS.replica]),
    findOldestPendingTime(services),
  ]);
  const [journal, breaker] = rows as [JournalRow?, BreakerRow?];
  const now = services.clock.now();
  const behindSince = Math.min(
    now,
    oldestAt ?? now,
    journal?.backfill?.startedAt ?? now,
    journal?.awaitedRestore?.since ?? now,
  );
  const lagSeconds = Math.floor((now - behindSince) / SECOND_MS);
  return { id: journal?.id, state: getJournalState(services, journal, breaker), lagSeconds };
}
