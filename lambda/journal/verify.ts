import * as z from 'zod/mini';
import type { BodyOf, ReplyOf } from '../../contract/types/api.ts';
import type { JournalProblem } from '../../contract/types/journal.ts';
import { createCursorError, decodeCursor, encodeCursor } from '../aws/cursor.ts';
import { isDefined } from '../lib/arrays.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { digestValues } from '../lib/digest.ts';
import type { JournalRow } from '../model/journal.ts';
import { getHeaderKey } from '../model/journal-keys.ts';
import { findOldestPendingTime } from '../model/pending-change.ts';
import type { Services } from '../services.ts';
import { findTextProblem, selectErasedTexts } from './attachments.ts';
import { readJournalObject } from './objects.ts';
import { openCheckedJournal, openJournal } from './ownership.ts';
import { type JournalRecord, resolveChanges, type TextObject } from './records.ts';
import { getStagedKey, listItems, type StagedItem, type StagedRow, stageSegments } from './staging.ts';
import { walkTable } from './table-walk.ts';

type VerificationPage = ReplyOf<'verifyJournal'>;

const PAGE_BUDGET_MS = 5 * SECOND_MS;
/** A transaction may commit this long after the time that it carries. */
const COMMIT_DELAY_MS = 2 * SECOND_MS;

const verificationState = z.object({
  journalId: z.string(),
  segmentsRead: z.int().check(z.gte(0)),
  segmentCount: z.int(),
  /** The segments hold every change up to this time. It is 0 while the table is being copied. */
  coveredUntil: z.int(),
  position: z.object({
    step: z.enum(['keys', 'accounts', 'done']),
    cursor: z.optional(z.string()),
    ledger: z.optional(z.object({ accountId: z.string(), afterId: z.optional(z.string()) })),
  }),
});
type VerificationState = z.infer<typeof verificationState>;

function parseState(cursor: string): VerificationState {
  try {
    return verificationState.parse(JSON.parse(decodeCursor(cursor, /^/) ?? ''));
  } catch {
    throw createCursorError();
  }
}

async function findJournalProblem({ replica }: Services, journal: JournalRow): Promise<JournalProblem | undefined> {
  const awaitedId = journal.awaitedRestore?.journalId;
  if (awaitedId)
    return { type: 'conflict', problem: `the table lacks changes of journal ${awaitedId}; run \`tollgate restore\`` };
  return journal.backfill ? undefined : (await readJournalObject(replica, getHeaderKey(journal.id))).problem;
}

async function startVerification(services: Services): Promise<{ state: VerificationState; items: JournalProblem[] }> {
  const startedAt = services.clock.now();
  const pendingSince = (await findOldestPendingTime(services)) ?? startedAt;
  const journal = await openCheckedJournal(services);
  const { number = 0, changes = [] } = journal.segment ?? {};
  const isLastWritten = (await services.table.getMany(changes)).includes(undefined);
  const isComparable = !journal.backfill && !journal.awaitedRestore;
  const state: VerificationState = {
    journalId: journal.id,
    segmentsRead: 0,
    segmentCount: isLastWritten ? number : Math.max(0, number - 1),
    coveredUntil: isComparable ? Math.min(startedAt, pendingSince) - COMMIT_DELAY_MS : 0,
    position: { step: isComparable ? 'keys' : 'done' },
  };
  return { state, items: [await findJournalProblem(services, journal)].filter(isDefined) };
}

interface ItemDescription extends Pick<JournalProblem, 'accountId' | 'orderId'> {
  name: string;
  changedAt: number;
  /** What must be equal in the table and the journal. An erasure changes other fields in the table alone. */
  facts: unknown[];
}

function describeItem(item: StagedItem): ItemDescription | undefined {
  switch (item.type) {
    case 'account': {
      const { privileged, erasure, erasedAt, createdAt, changedAt = createdAt } = item.account;
      return { name: 'the account', accountId: item.accountId, changedAt, facts: [privileged, erasure, erasedAt] };
    }
    case 'entry': {
      const { id, sequence, amount, balanceAfter, createdAt: changedAt } = item.entry;
      return {
        name: `ledger entry ${sequence}`,
        accountId: item.accountId,
        changedAt,
        facts: [id, amount, balanceAfter],
      };
    }
    case 'order': {
      const { id: orderId, accountId, status, charged, refunded, purgedAt, deletedAt, journalledAt = 0 } = item.order;
      const facts = [status, charged, refunded, purgedAt, deletedAt];
      return { name: 'the order', accountId, orderId, changedAt: journalledAt, facts };
    }
    case 'key':
      return (
        item.key && { name: `key ${item.keyId}`, changedAt: item.key.createdAt, facts: [item.key.hash, item.key.role] }
      );
    case 'request':
    case 'completion':
      return undefined;
  }
}

function isCovered({ coveredUntil }: VerificationState, item: StagedItem): boolean {
  return (describeItem(item)?.changedAt ?? Infinity) <= coveredUntil;
}

/** An expiry is dated when the credit expired, not when it was recorded. Only a later entry shows that it is overdue. */
async function mayBePending({ table }: Services, state: VerificationState, item: StagedItem): Promise<boolean> {
  if (item.type !== 'entry' || item.entry.type !== 'expiry') return false;
  const nextKey = getStagedKey(state.journalId, {
    ...item,
    entry: { ...item.entry, sequence: item.entry.sequence + 1 },
  });
  const next = (await table.get<StagedRow>(nextKey))?.item;
  return next?.type !== 'entry' || next.entry.type === 'expiry' || !isCovered(state, next);
}

async function compareRecords(
  services: Services,
  state: VerificationState,
  records: JournalRecord[],
): Promise<JournalProblem[]> {
  const covered = records.flatMap(listItems).filter((item) => isCovered(state, item));
  const items = [...new Map(covered.map((item) => [getStagedKey(state.journalId, item).sk, item])).values()];
  const stagedRows = await services.table.getMany<StagedRow>(items.map((item) => getStagedKey(state.journalId, item)));
  const problems = await mapConcurrently([...items.entries()], async ([index, item]) => {
    const { name, accountId, orderId, facts } = describeItem(item) as ItemDescription;
    const staged = stagedRows[index];
    const isConsistent = staged
      ? digestValues(describeItem(staged.item)?.facts) === digestValues(facts)
      : await mayBePending(services, state, item);
    if (isConsistent) return undefined;
    const problem = `the journal ${staged ? 'has other values for' : 'lacks the current state of'} ${name}`;
    return { type: 'difference' as const, accountId, orderId, problem };
  });
  return problems.filter(isDefined);
}

async function compareTexts(services: Services, texts: TextObject[]): Promise<JournalProblem[]> {
  const problems = await mapConcurrently(texts, (text) => findTextProblem(services.replica, text));
  const erased = await selectErasedTexts(
    services,
    texts.filter((_, index) => problems[index]),
  );
  return texts.flatMap((text, index) => (erased.includes(text) ? [] : (problems[index] ?? [])));
}

async function compareTablePage(
  services: Services,
  state: VerificationState,
  deadline: number,
): Promise<VerificationPage> {
  const { changes, position } = await walkTable(services, state.position, deadline);
  const { records, texts } = await resolveChanges(
    services,
    state.journalId,
    changes.map((change) => ({ at: 0, change })),
  );
  const coveredTexts = texts.filter(({ changedAt }) => changedAt <= state.coveredUntil);
  const items = [...(await compareRecords(services, state, records)), ...(await compareTexts(services, coveredTexts))];
  return { items, checked: changes.length, cursor: encodeState({ ...state, position }) };
}

function encodeState(state: VerificationState): string | undefined {
  const isDone = state.segmentsRead >= state.segmentCount && state.position.step === 'done';
  return isDone ? undefined : encodeCursor(JSON.stringify(state));
}

/** One page of a comparison. It reads every segment first, and then looks up the table's contents among them. */
export async function verifyJournal(
  services: Services,
  { cursor }: BodyOf<'verifyJournal'>,
): Promise<VerificationPage> {
  if (!cursor) {
    const { state, items } = await startVerification(services);
    return { items, checked: 0, cursor: encodeState(state) };
  }
  const state = parseState(cursor);
  if (state.journalId !== (await openJournal(services)).id) throw createCursorError();
  const deadline = services.clock.now() + PAGE_BUDGET_MS;
  if (state.segmentsRead >= state.segmentCount) return compareTablePage(services, state, deadline);
  const { segmentsRead, problems } = await stageSegments(services, state.journalId, state, deadline);
  return { items: problems, checked: 0, cursor: encodeState({ ...state, segmentsRead }) };
}
