import { type RowKey, rowKeys } from '../../contract/table.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { JournalProblem, Restore, RestoreCounts } from '../../contract/types/journal.ts';
import { findLastSegment } from '../journal/catalog.ts';
import { readJournalObject } from '../journal/objects.ts';
import { openCheckedJournal } from '../journal/ownership.ts';
import { STAGING_LIFETIME_MS, stageSegments } from '../journal/staging.ts';
import { DAY_MS, SECOND_MS, toIsoString } from '../lib/clock.ts';
import { ApiError, createNotFoundError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { getHeaderKey, JOURNAL_ID } from '../model/journal-keys.ts';
import type { Services } from '../services.ts';
import type { RestoreContext } from './context.ts';
import type { LedgerProgress } from './ledger.ts';
import { applyPage, listTableKeys, readStagedPage, type StagedPage } from './pages.ts';
import { beginTakeover, finishTakeover } from './takeover.ts';

/** The checkpoint of a restore. Every change of this row is conditional on its revision. */
interface RestoreRow extends RowKey, Omit<Restore, 'lastRecordAt'> {
  revision: number;
  startedAt: number;
  lastRecordAt?: number;
  /** The last staged row that has been counted or applied. */
  afterKey?: string;
  ledger?: LedgerProgress;
}

/** Of one request. It leaves the last page most of the gateway's timeout. */
const STEP_BUDGET_MS = 3 * SECOND_MS;
const MAX_LISTED_PROBLEMS = 200;
const NO_COUNTS: RestoreCounts = { accounts: 0, ledgerEntries: 0, orders: 0, keys: 0 };

function toRestoreResponse(row: RestoreRow): Restore {
  const { journalId, status, segmentCount, segmentsRead, found, absent, restored, problems, problemCounts } = row;
  return {
    ...{ journalId, status, segmentCount, segmentsRead, lastRecordAt: toIsoString(row.lastRecordAt) },
    ...{ found, absent, restored, problems, problemCounts },
  };
}

function addProblem(row: RestoreRow, problem: JournalProblem): void {
  // A conflict makes a step run, and report, again.
  if (
    row.problems.some(
      (listed) =>
        listed.problem === problem.problem &&
        listed.orderId === problem.orderId &&
        listed.accountId === problem.accountId,
    )
  )
    return;
  row.problemCounts[problem.type] = (row.problemCounts[problem.type] ?? 0) + 1;
  if (row.problems.length < MAX_LISTED_PROBLEMS) row.problems.push(problem);
}

const haveStagedRowsExpired = ({ clock }: Services, { startedAt }: RestoreRow): boolean =>
  clock.now() > startedAt + STAGING_LIFETIME_MS - DAY_MS;

async function buildRestoreRow(
  services: Services,
  journalId: string,
  segmentCount: number,
  previous?: RestoreRow,
): Promise<RestoreRow> {
  const row: RestoreRow = {
    ...rowKeys.restore(journalId),
    ...{ revision: (previous?.revision ?? 0) + 1, startedAt: services.clock.now() },
    ...{ journalId, status: 'READING', segmentCount, segmentsRead: 0, problems: [], problemCounts: {} },
    ...{ found: { ...NO_COUNTS }, absent: { ...NO_COUNTS }, restored: { ...NO_COUNTS } },
  };
  const { problem } = await readJournalObject(services.replica, getHeaderKey(journalId));
  if (problem) addProblem(row, { ...problem, problem: `${problem.problem}, so the journal may lack older data` });
  return row;
}

/** A restore that has begun to apply is resumed. A plan is made again if the journal has changed or had problems. */
function isResumable(services: Services, row: RestoreRow, segmentCount: number): boolean {
  if (haveStagedRowsExpired(services, row)) return false;
  switch (row.status) {
    case 'READING':
    case 'PLANNING':
    case 'PLANNED':
      return row.segmentCount === segmentCount && row.problems.length === 0;
    case 'APPLYING':
      return true;
    case 'DONE':
      return false;
  }
}

export async function startRestore(services: Services, journalId: string): Promise<Restore> {
  const { table, replica, clock } = services;
  if (!JOURNAL_ID.test(journalId)) throw createNotFoundError('journal');
  if (journalId === (await openCheckedJournal(services)).id) {
    throw new ApiError('wrong_state', `Journal ${journalId} is this deployment's own, and the table is not behind it.`);
  }
  const segmentCount = await findLastSegment(replica, journalId);
  if (segmentCount === 0) throw createNotFoundError('journal');
  return retryOnConflict(clock, async () => {
    const stored = await table.get<RestoreRow>(rowKeys.restore(journalId));
    if (stored && isResumable(services, stored, segmentCount)) return toRestoreResponse(stored);
    const row = await buildRestoreRow(services, journalId, segmentCount, stored);
    return (await table.write({ put: row, when: { revision: stored?.revision } })) ? toRestoreResponse(row) : CONFLICT;
  });
}

async function readSegments(services: Services, row: RestoreRow, deadline: number): Promise<void> {
  const { segmentsRead, lastRecordAt, problems } = await stageSegments(services, row.journalId, row, deadline);
  for (const problem of problems) addProblem(row, problem);
  row.segmentsRead = segmentsRead;
  if (lastRecordAt) row.lastRecordAt = Math.max(row.lastRecordAt ?? 0, lastRecordAt);
  if (segmentsRead === row.segmentCount) row.status = 'PLANNING';
}

/** Resolves to whether the last page has been handled. */
async function forEachPage(
  services: Services,
  row: RestoreRow,
  deadline: number,
  handle: (page: StagedPage) => Promise<void>,
): Promise<boolean> {
  do {
    const page = await readStagedPage(services, row.journalId, row.afterKey);
    if (page) await handle(page);
    row.afterKey = page?.lastKey;
  } while (row.afterKey && services.clock.now() < deadline);
  return !row.afterKey;
}

async function planRestore(services: Services, row: RestoreRow, deadline: number): Promise<void> {
  const isPlanned = await forEachPage(services, row, deadline, async (page) => {
    const [name, keys = []] = listTableKeys(page) ?? [];
    if (!name) return;
    row.found[name] += keys.length;
    row.absent[name] += (await services.table.getMany(keys)).filter((stored) => !stored).length;
  });
  if (isPlanned) row.status = 'PLANNED';
}

async function applyRestore(services: Services, row: RestoreRow, deadline: number): Promise<void> {
  const context: RestoreContext = {
    services,
    journalId: row.journalId,
    reportProblem: (problem) => addProblem(row, problem),
    countRestored: (name, count = 1) => {
      row.restored[name] += count;
    },
  };
  const isApplied = await forEachPage(services, row, deadline, async (page) => {
    row.ledger = await applyPage(context, page, row.ledger);
  });
  if (!isApplied) return;
  const hasChangedTable = [row.restored, row.absent].some((counts) => Object.values(counts).some((count) => count > 0));
  await finishTakeover(services, row.journalId, hasChangedTable);
  row.status = 'DONE';
}

/** Changes `row` in place. Resolves to whether there was anything to do. */
async function runStep(services: Services, row: RestoreRow, apply: boolean): Promise<boolean> {
  const deadline = services.clock.now() + STEP_BUDGET_MS;
  switch (row.status) {
    case 'READING':
      await readSegments(services, row, deadline);
      return true;
    case 'PLANNING':
      await planRestore(services, row, deadline);
      return true;
    case 'PLANNED':
      if (apply) await beginTakeover(services, row.journalId);
      if (apply) row.status = 'APPLYING';
      return apply;
    case 'APPLYING':
      if (apply) await applyRestore(services, row, deadline);
      return apply;
    case 'DONE':
      return false;
  }
}

/** A concurrent request may do the same step. Only one records it, and the other's work was a repeat. */
export async function continueRestore(
  services: Services,
  journalId: string,
  { apply = false }: BodyOf<'continueRestore'>,
): Promise<Restore> {
  const { table } = services;
  const stored = await table.get<RestoreRow>(rowKeys.restore(journalId));
  if (!stored || haveStagedRowsExpired(services, stored)) throw createNotFoundError('restore');
  const row = { ...structuredClone(stored), revision: stored.revision + 1 };
  const isRecorded =
    (await runStep(services, row, apply)) && (await table.write({ put: row, when: { revision: stored.revision } }));
  return toRestoreResponse(isRecorded ? row : stored);
}
