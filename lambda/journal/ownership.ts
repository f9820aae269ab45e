import type { Cause } from '../../contract/types/replication.ts';
import { hasObject } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { buildBackfill, JOURNAL_KEY, type JournalRow } from '../model/journal.ts';
import { getReplacementKey, getSegmentKey, getSuccessorKey } from '../model/journal-keys.ts';
import { requestJournalFlush } from '../model/pending-change.ts';
import { BREAKER_KEYS, type BreakerRow } from '../replica/breaker.ts';
import type { Services } from '../services.ts';
import { getGraceMs } from '../tasks/due.ts';

// Only one table ever writes a journal. A table that cannot be sure that it is the one begins a new journal.

/** Resolves to the changed row, or to `undefined` if `journal` is stale. */
export async function updateJournal(
  { table }: Services,
  journal: JournalRow,
  changes: Partial<JournalRow>,
): Promise<JournalRow | undefined> {
  const row = { ...journal, ...changes, revision: journal.revision + 1 };
  return (await table.write({ put: row, when: { revision: journal.revision } })) ? row : undefined;
}

function buildJournal(services: Services, previous?: JournalRow): JournalRow {
  const { clock, primary, replica, settings } = services;
  return {
    ...JOURNAL_KEY,
    revision: (previous?.revision ?? 0) + 1,
    id: `jnl_${clock.nonce().slice(0, 16)}`,
    createdAt: clock.now(),
    replicaId: replica.id,
    primaryId: primary.id,
    predecessorIds: previous ? [previous.id, ...previous.predecessorIds] : [],
    backfill: buildBackfill(services),
    backfillAgainAt: previous ? previous.backfillAgainAt : clock.now() + getGraceMs(settings),
    revertedAt: previous?.revertedAt,
    ...(previous?.replicaId === replica.id && {
      awaitedRestore: previous.awaitedRestore,
      restoredFromId: previous.restoredFromId,
    }),
  };
}

/** For a table that is a backup or a copy of the one that wrote `previous`. */
function buildFork(services: Services, previous: JournalRow): JournalRow {
  const awaitedRestore = { journalId: previous.id, since: services.clock.now() };
  return { ...buildJournal(services, previous), awaitedRestore, revertedAt: awaitedRestore.since };
}

async function forkJournal(services: Services, journal: JournalRow): Promise<JournalRow | undefined> {
  const fork = buildFork(services, journal);
  return (await services.table.write({ put: fork, when: { revision: journal.revision } })) ? fork : undefined;
}

function selectJournal(services: Services, stored: JournalRow | undefined): JournalRow {
  if (stored?.replicaId !== services.replica.id) return buildJournal(services, stored);
  return stored.primaryId === services.primary.id ? stored : buildFork(services, stored);
}

export function openJournal(services: Services): Promise<JournalRow> {
  return retryOnConflict(services.clock, async () => {
    const stored = await services.table.get<JournalRow>(JOURNAL_KEY);
    const journal = selectJournal(services, stored);
    if (journal === stored) return stored;
    return (await services.table.write({ put: journal, when: { revision: stored?.revision } })) ? journal : CONFLICT;
  });
}

/**
 * A segment is planned in the table before it is written, so one that the table has not planned shows that the table
 * was restored from a backup. Resolves to the journal to go on with, or to `undefined` if `journal` is stale.
 */
export async function forkIfBehind(
  services: Services,
  store: Store,
  journal: JournalRow,
  timeoutMs?: number,
): Promise<JournalRow | undefined> {
  const nextKey = getSegmentKey(journal.id, (journal.segment?.number ?? 0) + 1);
  return (await hasObject(store, nextKey, timeoutMs)) ? forkJournal(services, journal) : journal;
}

/** Whether a later state of this table went on in another journal. One that has a successor is fenced instead. */
async function wasReplaced({ replica }: Services, { id, primaryId }: JournalRow, timeoutMs?: number): Promise<boolean> {
  return (
    (await hasObject(replica, getReplacementKey(id, primaryId), timeoutMs)) &&
    !(await hasObject(replica, getSuccessorKey(id), timeoutMs))
  );
}

/** As `openJournal`, and checked against the replica. */
export function openCheckedJournal(services: Services, timeoutMs?: number): Promise<JournalRow> {
  return retryOnConflict(services.clock, async () => {
    const journal = await openJournal(services);
    const checked = (await wasReplaced(services, journal, timeoutMs))
      ? await forkJournal(services, journal)
      : await forkIfBehind(services, services.replica, journal, timeoutMs);
    return checked ?? CONFLICT;
  });
}

/**
 * Opens the replica's breaker if another deployment has restored from `journal`, because that one now owns the same
 * objects. Resolves to the cause if so.
 */
export async function fenceIfSuperseded(
  services: Services,
  store: Store,
  journal: JournalRow,
  timeoutMs?: number,
): Promise<Cause | undefined> {
  const key = getSuccessorKey(journal.id);
  if (!(await hasObject(store, key, timeoutMs))) return undefined;
  const cause = { type: 'Superseded', message: `Another deployment has restored from this one, as ${key} records.` };
  const breaker: BreakerRow = {
    ...BREAKER_KEYS.replica,
    cause,
    allowsPurges: false,
    isFenced: true,
    since: services.clock.now(),
  };
  await services.table.write({ put: breaker, when: { isFenced: undefined } });
  return cause;
}

/** Segments are never rewritten, so a damaged journal is replaced with a new one. */
export async function rebuildJournal(services: Services, idempotency: Idempotency): Promise<{ id: string }> {
  const response = await retryOnConflict(services.clock, async () => {
    const previous = await openCheckedJournal(services);
    if (await fenceIfSuperseded(services, services.replica, previous)) {
      throw new ApiError('wrong_state', `Another deployment has restored from journal ${previous.id}.`);
    }
    const put = { ...buildJournal(services, previous), awaitedRestore: undefined };
    const outcome = { id: put.id };
    return (await idempotency.write(outcome, { put, when: { revision: previous.revision } })) ? outcome : CONFLICT;
  });
  await requestJournalFlush(services);
  return response;
}
