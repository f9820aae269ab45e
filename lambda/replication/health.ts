import { type RowKey, rowKeys } from '../../contract/table.ts';
import type { BacklogSample, BreakerState, ReplicationHealth } from '../../contract/types/replication.ts';
import { listShards } from '../aws/listing.ts';
import { sum } from '../lib/arrays.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { ACTIVE_COPY_STATUSES, getCopyPartition, getReplicatedPartition } from '../model/copy.ts';
import { getJournalHealth } from '../model/journal.ts';
import { BREAKER_KEYS, type BreakerRow } from '../replica/breaker.ts';
import { SEMAPHORE_KEY, type SemaphoreRow } from '../replica/semaphore.ts';
import { type FormerTarget, readTargets } from '../replica/targets.ts';
import type { Services } from '../services.ts';
import { listCopies } from './list.ts';

interface HistoryRow extends RowKey {
  /** Tuples of time, backlog, oldestSeconds and failed count, kept compact because every sweep rewrites the row. */
  samples: [number, number, number, number][];
}

const HISTORY_KEY = rowKeys.replica('HISTORY');
const MAX_SAMPLES = 120;
/** The index is sorted by `storedAt`, which is earlier than `queuedAt` for a requeued file. */
const OLDEST_CANDIDATES = 10;

async function countFiles({ table }: Services, statusPartitions: string[]): Promise<{ count: number; more: boolean }> {
  const partitions = statusPartitions.flatMap(listShards);
  const counts = await Promise.all(
    partitions.map((statusPk) => table.count({ index: 'byStatus', where: { statusPk } })),
  );
  return { count: sum(counts.map(({ count }) => count)), more: counts.some(({ more }) => more) };
}

async function countFormerReplicas(services: Services): Promise<(FormerTarget & { count: number; more: boolean })[]> {
  const { former } = await readTargets(services);
  return mapConcurrently(former, async (target) => ({
    ...target,
    ...(await countFiles(services, [getReplicatedPartition(target.id)])),
  }));
}

/** Files whose copy is in a former replica count as waiting since that replica was replaced. */
export async function measureBacklog(
  services: Services,
): Promise<Omit<ReplicationHealth, 'breaker' | 'journal' | 'history'>> {
  const unfinishedPartitions = ACTIVE_COPY_STATUSES.map(getCopyPartition);
  const [unfinished, failed, former] = await Promise.all([
    countFiles(services, unfinishedPartitions),
    countFiles(services, [getCopyPartition('FAILED')]),
    countFormerReplicas(services),
  ]);
  const oldest =
    unfinished.count > 0 ? (await listCopies(services, unfinishedPartitions, { limit: OLDEST_CANDIDATES })).items : [];
  const now = services.clock.now();
  const waitingSince = Math.min(
    now,
    ...oldest.map(({ queuedAt }) => queuedAt),
    ...former.filter(({ count }) => count > 0).map(({ replacedAt }) => replacedAt),
  );
  const formerReplicas = former.map(({ bucket, endpoint, replacedAt, count }) => ({
    bucket,
    endpoint,
    replacedAt: toIsoString(replacedAt),
    remainingFiles: count,
  }));
  return {
    at: toIsoString(now),
    backlog: sum([unfinished, ...former].map(({ count }) => count)),
    oldestSeconds: Math.floor((now - waitingSince) / SECOND_MS),
    failed: failed.count,
    countsAreLowerBounds: [unfinished, failed, ...former].some(({ more }) => more),
    formerReplicas: formerReplicas.length > 0 ? formerReplicas : undefined,
  };
}

export async function saveSample(
  { table }: Services,
  { at, backlog, oldestSeconds, failed }: BacklogSample,
): Promise<void> {
  const earlier = (await table.get<HistoryRow>(HISTORY_KEY))?.samples.slice(1 - MAX_SAMPLES) ?? [];
  const row: HistoryRow = { ...HISTORY_KEY, samples: [...earlier, [Date.parse(at), backlog, oldestSeconds, failed]] };
  await table.write({ put: row });
}

const toBreakerState = ({ since, cause }: BreakerRow): BreakerState => ({
  state: 'OPEN',
  since: toIsoString(since),
  cause,
});

export async function getReplicationHealth(services: Services): Promise<ReplicationHealth> {
  const [measured, journal, rows] = await Promise.all([
    measureBacklog(services),
    getJournalHealth(services),
    services.table.getMany([BREAKER_KEYS.replica, BREAKER_KEYS.primary, SEMAPHORE_KEY, HISTORY_KEY]),
  ]);
  const [breaker, primaryBreaker, semaphore, history] = rows as [BreakerRow?, BreakerRow?, SemaphoreRow?, HistoryRow?];
  return {
    ...measured,
    breaker: breaker ? toBreakerState(breaker) : { state: 'CLOSED' },
    primaryBreaker: primaryBreaker && toBreakerState(primaryBreaker),
    concurrencyLimit: semaphore?.limit,
    journal,
    history: (history?.samples ?? []).map(([at, backlog, oldestSeconds, failed]) => ({
      at: toIsoString(at),
      backlog,
      oldestSeconds,
      failed,
    })),
  };
}
