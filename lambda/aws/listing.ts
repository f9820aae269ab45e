import { buildListSortKey, indexes, type RowKey, SHARDS } from '../../contract/table.ts';
import type { Page, PageQuery, TimeRangeQuery } from '../../contract/types/api.ts';
import { isDefined } from '../lib/arrays.ts';
import type { Clock } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { createInvalidError } from '../lib/errors.ts';
import { decodeCursor, encodeCursor } from './cursor.ts';
import { beginsWith, between, type Condition } from './expressions.ts';
import type { Table } from './table.ts';

export interface ListedRow extends RowKey {
  listSk?: string;
  ownerPk?: string;
  statusPk?: string;
}

export interface ListQuery extends PageQuery {
  index: 'byOwner' | 'byStatus';
  partitions: string[];
  oldestFirst?: boolean;
  /** Bounds the time in the sort key. `to` is exclusive. */
  timeRange?: { from?: number; to?: number };
  /** May name only attributes that the index projects. */
  filter?: Condition;
  /** Only rows whose `pk` starts with this. Few may match, so a page can be empty and still have a cursor. */
  keyPrefix?: string;
}

type IndexEntry = RowKey & { listSk: string };

interface PartitionRead {
  entries: IndexEntry[];
  /** The sort key at which a search for `keyPrefix` stopped, if the partition has more. */
  stoppedAt?: string;
}

const DEFAULT_LIMIT = 50;
/** Bounds what one call reads of each partition for `keyPrefix`. It is about one 1 MB page. */
const MAX_SEARCHED_ENTRIES = 5000;
/** The last time that has 13 digits. */
const MAX_TIME = 10 ** 13 - 1;
const LIST_POSITION = /^\d{13}#[ -~]{1,300}$/;

/** Ids end in random hex, which spreads them evenly. */
export const getShard = (partition: string, id: string): string =>
  `${partition}#${Number.parseInt(id.slice(-4), 16) % SHARDS}`;

export const listShards = (partition: string): string[] =>
  Array.from({ length: SHARDS }, (_, shard) => `${partition}#${shard}`);

export const getCursorAfter = (row: ListedRow): string => encodeCursor(row.listSk ?? '');

export function mapPage<Row, Item>(page: Page<Row>, mapRow: (row: Row) => Item): Page<Item> {
  return { items: page.items.map(mapRow), cursor: page.cursor };
}

const parseTime = (time?: string): number | undefined => (time === undefined ? undefined : Date.parse(time));

export function parseTimeRange({ from, to }: TimeRangeQuery): ListQuery['timeRange'] {
  if (from && to && Date.parse(from) > Date.parse(to)) throw createInvalidError('to', `${to} is before from, ${from}`);
  return { from: parseTime(from), to: parseTime(to) };
}

/** Both ends are inclusive, as a key condition can hold only one comparison. Sort keys are printable ASCII. */
function getSortKeyRange({
  cursor,
  oldestFirst,
  timeRange: { from = 0, to = MAX_TIME } = {},
}: ListQuery): [string, string] {
  const [min, max] = [from, to].map((time) => buildListSortKey(Math.min(Math.max(time, 0), MAX_TIME), '')) as [
    string,
    string,
  ];
  const position = decodeCursor(cursor, LIST_POSITION);
  if (!position) return [min, max];
  if (oldestFirst) return [position < min ? min : `${position} `, max];
  const predecessor = `${position.slice(0, -1)}${String.fromCharCode(position.charCodeAt(position.length - 1) - 1)}\x7f`;
  return [min, position > max ? max : predecessor];
}

async function readPartition(table: Table, query: ListQuery, partition: string, count: number): Promise<PartitionRead> {
  const { index, filter, keyPrefix } = query;
  const [min, max] = getSortKeyRange(query);
  if (min > max) return { entries: [] };
  const where = { [indexes[index].partitionKey]: partition, listSk: between(min, max) };
  const range = { index, where, descending: !query.oldestFirst };
  if (keyPrefix) {
    const search = { ...range, filter: { ...filter, pk: beginsWith(keyPrefix) }, limit: MAX_SEARCHED_ENTRIES };
    const { rows, next } = await table.query<IndexEntry>(search);
    return { entries: rows, stoppedAt: (next as IndexEntry | undefined)?.listSk };
  }
  // DynamoDB applies `Limit` before the filter, so a limit would cost one call for every few skipped entries.
  const pages = table.queryPages<IndexEntry>({ ...range, filter, limit: filter ? undefined : count });
  const entries: IndexEntry[] = [];
  for await (const rows of pages) if (entries.push(...rows.slice(0, count)) >= count) break;
  return { entries };
}

/**
 * Returns one page, merged from several index partitions. Each row is read from the table, because the index may be
 * stale.
 */
export async function listRows<Row extends ListedRow>(table: Table, query: ListQuery): Promise<Page<Row>> {
  const { partitions, limit = DEFAULT_LIMIT } = query;
  const reads = await awaitAllSettled(partitions.map((partition) => readPartition(table, query, partition, limit + 1)));
  const isBefore = (a: string, b: string): boolean => a !== b && a < b === Boolean(query.oldestFirst);
  // Past the first stop, some partition has not been read.
  const [stoppedAt] = reads
    .map((read) => read.stoppedAt)
    .filter(isDefined)
    .sort((a, b) => (isBefore(a, b) ? -1 : 1));
  const merged = [...new Map(reads.flatMap((read) => read.entries).map((entry) => [entry.listSk, entry])).values()]
    .filter(({ listSk }) => !stoppedAt || !isBefore(stoppedAt, listSk))
    .sort((a, b) => (isBefore(a.listSk, b.listSk) ? -1 : 1));
  const entries = merged.slice(0, limit);
  const rows = await table.getMany<Row>(entries);
  const last = entries.at(-1);
  return {
    items: rows.filter((row): row is Row => partitions.includes(row?.[indexes[query.index].partitionKey] ?? '')),
    cursor: last && merged.length > limit ? getCursorAfter(last) : stoppedAt && encodeCursor(stoppedAt),
  };
}

export async function* listRowPages<Row extends ListedRow>(table: Table, query: ListQuery): AsyncGenerator<Page<Row>> {
  let { cursor } = query;
  do {
    const page = await listRows<Row>(table, { ...query, cursor });
    yield page;
    cursor = page.cursor;
  } while (cursor);
}

/** An index usually shows a write well within this time. */
export const INDEX_LAG_MS = 1000;

/** Repeats `read` a few times while `isComplete` rejects its result, and then returns the last result. */
export async function readPastIndexLag<Result>(
  clock: Clock,
  read: () => Promise<Result>,
  isComplete: (result: Result) => boolean,
): Promise<Result> {
  let result = await read();
  for (const fraction of [0.1, 0.4, 1.5]) {
    if (isComplete(result)) break;
    await clock.sleep(fraction * INDEX_LAG_MS);
    result = await read();
  }
  return result;
}
