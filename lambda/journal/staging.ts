import type { KeyState } from '../../contract/api-keys.ts';
import type { RowKey } from '../../contract/table.ts';
import type { JournalProblem } from '../../contract/types/journal.ts';
import { isDefined } from '../lib/arrays.ts';
import { DAY_MS, SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { digestValues } from '../lib/digest.ts';
import { getSegmentKey } from '../model/journal-keys.ts';
import type { OrderState } from '../model/order-state.ts';
import type { AccountState } from '../model/pending-change.ts';
import type { Services } from '../services.ts';
import { readJournalObject } from './objects.ts';
import type { JournalEntry, JournalRecord, JournalRequest, Segment } from './records.ts';

// A journal is in order of time, and may repeat a record. Copying it to temporary rows sorts it by subject and removes
// the repeats, in constant memory.

/** In the order in which a restore applies them. */
export const itemTypes = ['request', 'account', 'entry', 'order', 'key', 'completion'] as const;

export type StagedItem =
  | { type: 'request'; request: JournalRequest }
  | { type: 'account'; accountId: string; account: AccountState }
  | { type: 'entry'; accountId: string; entry: JournalEntry; order?: EntryOrder }
  | { type: 'order'; order: OrderState }
  | { type: 'key'; keyId: string; key?: KeyState }
  /** What remains to be done for an account once all its data is back. */
  | { type: 'completion'; accountId: string };

/** What a charge or a refund needs to know of its order. */
export type EntryOrder = Pick<OrderState, 'confirmedAt' | 'endedAt' | 'paidFrom'>;

export type ItemOf<Type extends StagedItem['type']> = Extract<StagedItem, { type: Type }>;

export interface StagedRow extends RowKey {
  item: StagedItem;
  ttl?: number;
}

export interface StagingProgress {
  segmentsRead: number;
  lastRecordAt?: number;
  problems: JournalProblem[];
}

/** DynamoDB deletes the rows after this time. */
export const STAGING_LIFETIME_MS: number = 7 * DAY_MS;

const SEGMENTS_PER_READ = 25;
const ROWS_PER_WRITE = 1000;
const MAX_TIME = 10 ** 13 - 1;

export const getStagingPartition = (journalId: string): string => `STAGED#${journalId}`;

const padNumber = (number: number): string => String(number).padStart(13, '0');

/** What an item describes, and its position among that subject's items: entries oldest first, states newest first. */
function locateItem(item: StagedItem): [subject: string, position: number] {
  switch (item.type) {
    case 'request':
      return [item.request.digest, 0];
    case 'account':
      return [digestValues(item.accountId), MAX_TIME - (item.account.changedAt ?? 0)];
    case 'entry':
      return [digestValues(item.accountId), item.entry.sequence];
    case 'order':
      return [item.order.id, MAX_TIME - (item.order.journalledAt ?? 0)];
    case 'key':
      return [item.keyId, item.key ? 1 : 0];
    case 'completion':
      return [digestValues(item.accountId), 0];
  }
}

/** The start of the sort key of every item of the same type and subject. */
export const getSubjectPrefix = (item: StagedItem): string => `${itemTypes.indexOf(item.type)}#${locateItem(item)[0]}#`;

export function getStagedKey(journalId: string, item: StagedItem): RowKey {
  return { pk: getStagingPartition(journalId), sk: `${getSubjectPrefix(item)}${padNumber(locateItem(item)[1])}` };
}

export function listItems(record: JournalRecord): StagedItem[] {
  const { accountId = '', account, entries = [], order, key, revokedKeyId, requests = [] } = record;
  const entryOrder = order && { confirmedAt: order.confirmedAt, endedAt: order.endedAt, paidFrom: order.paidFrom };
  const items: (StagedItem | undefined)[] = [
    ...requests.map((request) => ({ type: 'request' as const, request })),
    ...entries.map((entry) => ({ type: 'entry' as const, accountId, entry, order: entryOrder })),
    account && { type: 'account', accountId, account },
    account && { type: 'completion', accountId },
    order && { type: 'order', order },
    key && { type: 'key', keyId: key.id, key },
    revokedKeyId ? { type: 'key', keyId: revokedKeyId } : undefined,
  ];
  return items.filter(isDefined);
}

/** Stages the segments after `segmentsRead`, up to `segmentCount`, for as long as `deadline` allows. */
export async function stageSegments(
  { table, replica, clock }: Services,
  journalId: string,
  { segmentsRead, segmentCount }: { segmentsRead: number; segmentCount: number },
  deadline: number,
): Promise<StagingProgress> {
  const progress: StagingProgress = { segmentsRead, problems: [] };
  const ttl = Math.ceil((clock.now() + STAGING_LIFETIME_MS) / SECOND_MS);
  while (progress.segmentsRead < segmentCount) {
    const length = Math.min(SEGMENTS_PER_READ, segmentCount - progress.segmentsRead);
    const keys = Array.from({ length }, (_, index) => getSegmentKey(journalId, progress.segmentsRead + index + 1));
    const segments = await mapConcurrently(keys, (key) => readJournalObject<Segment>(replica, key));
    const rows: StagedRow[] = [];
    for (const [index, { body, problem }] of segments.entries()) {
      if (problem) progress.problems.push(problem);
      for (const record of body?.records ?? []) {
        progress.lastRecordAt = Math.max(progress.lastRecordAt ?? 0, record.at);
        rows.push(...listItems(record).map((item) => ({ ...getStagedKey(journalId, item), item, ttl })));
      }
      progress.segmentsRead++;
      if (rows.length < ROWS_PER_WRITE && index < length - 1) continue;
      await table.putMany(rows.splice(0));
      if (clock.now() >= deadline) return progress;
    }
  }
  return progress;
}
