import { JOURNAL_PREFIX } from '../../contract/object-keys.ts';
import type { ReplyOf } from '../../contract/types/api.ts';
import type { JournalSummary } from '../../contract/types/journal.ts';
import { listRows, listShards } from '../aws/listing.ts';
import { listPages } from '../aws/pagination.ts';
import type { Store } from '../aws/store.ts';
import { toIsoString } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { JournalRow } from '../model/journal.ts';
import { getHeaderKey, getSegmentKey, getSegmentPrefix, JOURNAL_ID } from '../model/journal-keys.ts';
import { getStagePartition, listStages } from '../model/order.ts';
import type { Services } from '../services.ts';
import { readJournalObject } from './objects.ts';
import { openCheckedJournal } from './ownership.ts';
import type { Header, Segment } from './records.ts';

async function listJournalIds(store: Store): Promise<string[]> {
  const pages = await Array.fromAsync(listPages(store, 'ListObjectsV2', { Prefix: JOURNAL_PREFIX, Delimiter: '/' }));
  return pages
    .flatMap(({ CommonPrefixes = [] }) => CommonPrefixes)
    .map(({ Prefix = '' }) => Prefix.slice(JOURNAL_PREFIX.length, -1))
    .filter((id) => JOURNAL_ID.test(id));
}

/** The highest segment number. A store lists only forwards, so a long journal takes a binary search. */
export async function findLastSegment(store: Store, journalId: string): Promise<number> {
  const Prefix = getSegmentPrefix(journalId);
  let [low, high] = [0, Infinity];
  for (let after = 0; ; after = high === Infinity ? 2 * low : Math.floor((low + high) / 2)) {
    const input = { Prefix, StartAfter: getSegmentKey(journalId, after) };
    const { Contents = [], IsTruncated } = await store.send('ListObjectsV2', input);
    const numbers = Contents.map(({ Key = '' }) => Number(/^(\d+)\.json$/.exec(Key.slice(Prefix.length))?.[1] ?? 0));
    if (numbers.some((number) => number > after)) {
      low = Math.max(...numbers);
      if (!IsTruncated) return low;
    } else high = after;
    if (high <= low) return low;
  }
}

type DescribedJournal = JournalSummary & { predecessorIds: string[] };

async function describeJournal(store: Store, id: string): Promise<DescribedJournal> {
  const segmentCount = await findLastSegment(store, id);
  const { body: header } = await readJournalObject<Header>(store, getHeaderKey(id));
  const { body: segment } = await readJournalObject<Segment>(store, getSegmentKey(id, segmentCount));
  return {
    id,
    deployment: (header ?? segment)?.deployment,
    segmentCount,
    lastRecordAt: toIsoString(segment?.records.at(-1)?.at),
    isComplete: header !== undefined,
    predecessorIds: header?.predecessorIds ?? [],
  };
}

async function hasPaidOrders({ table }: Services): Promise<boolean> {
  const partitions = (['PROCESSING', 'COMPLETED', 'FAILED'] as const)
    .flatMap(listStages)
    .map(getStagePartition)
    .flatMap(listShards);
  return (await listRows(table, { index: 'byStatus', partitions, limit: 1 })).items.length > 0;
}

/** The newest journal that the deployment which wrote `id` went on in, as after a rebuild. */
function findLatestReplacement(others: DescribedJournal[], id: string, ownDeployment: string): string {
  const deployment = others.find((journal) => journal.id === id)?.deployment ?? ownDeployment;
  const replacements = others.filter(
    (journal) => journal.deployment === deployment && journal.predecessorIds.includes(id),
  );
  const isLatest = (candidate: DescribedJournal): boolean =>
    !replacements.some(({ predecessorIds }) => predecessorIds.includes(candidate.id));
  return replacements.find(isLatest)?.id ?? id;
}

async function selectDefaultId(
  services: Services,
  own: JournalRow,
  others: DescribedJournal[],
): Promise<string | undefined> {
  if (own.awaitedRestore) return findLatestReplacement(others, own.awaitedRestore.journalId, services.deployment);
  if (own.restoredFromId) return own.restoredFromId;
  const [only, second] = others.filter(({ id, replacedBy }) => !replacedBy && !own.predecessorIds.includes(id));
  if (!only || second) return undefined;
  // Two deployments that are both in use merely share the bucket.
  const wasWrittenAlongside = Date.parse(only.lastRecordAt ?? '') > own.createdAt;
  return wasWrittenAlongside && (await hasPaidOrders(services)) ? undefined : only.id;
}

export async function listJournals(services: Services): Promise<ReplyOf<'listJournals'>> {
  const { replica } = services;
  const own = await openCheckedJournal(services);
  const journals = await mapConcurrently(await listJournalIds(replica), (id) => describeJournal(replica, id));
  const others = journals
    .filter(({ id }) => id !== own.id)
    .map((journal) => ({
      ...journal,
      replacedBy: journals.find(({ predecessorIds }) => predecessorIds.includes(journal.id))?.id,
    }));
  const items = others.map(({ predecessorIds: _predecessorIds, ...summary }) => summary);
  return { items, defaultId: await selectDefaultId(services, own, others) };
}
