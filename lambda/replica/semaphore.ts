import { type RowKey, rowKeys } from '../../contract/table.ts';
import { sum } from '../lib/arrays.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { Services } from '../services.ts';

/**
 * A distributed semaphore that limits concurrent requests while the replica is throttling. Batches that backed off
 * independently could not go below one request each. `lanes` is the stored name of a holder's permit count.
 */
export interface SemaphoreRow extends RowKey {
  revision: number;
  /** Absent while the store is not throttling. No batch writes this row then. */
  limit?: number;
  changedAt: number;
  holders: Record<string, { lanes: number; until: number }>;
}

export const SEMAPHORE_KEY: RowKey = rowKeys.replica('LANES');
export const PERMITS_PER_BATCH = 10;

/** Frees the permits of a crashed batch. A request that outlasts the lease causes a throttling error at worst. */
export const LEASE_MS = 30_000;
const DECREASE_FACTOR = 0.8;
const INCREASE_FACTOR = 1.25;

type SemaphoreUpdate<Result> = (row: SemaphoreRow, now: number) => { row?: SemaphoreRow; result: Result };

function updateSemaphore<Result>(
  { table, clock }: Services,
  holderId: string,
  decide: SemaphoreUpdate<Result>,
): Promise<Result> {
  return retryOnConflict(clock, async () => {
    const stored = await table.get<SemaphoreRow>(SEMAPHORE_KEY);
    const now = clock.now();
    const others = Object.entries(stored?.holders ?? {}).filter(([id, { until }]) => id !== holderId && until > now);
    const { row, result } = decide(
      { ...SEMAPHORE_KEY, revision: 0, changedAt: 0, ...stored, holders: Object.fromEntries(others) },
      now,
    );
    if (!row) return result;
    const next: SemaphoreRow = { ...row, revision: row.revision + 1 };
    return (await table.write({ put: next, when: { revision: stored?.revision } })) ? result : CONFLICT;
  });
}

/** Resolves to the number of permits acquired, which may be 0, or to `undefined` if there is no limit. */
export function acquirePermits(services: Services, holderId: string): Promise<number | undefined> {
  return updateSemaphore<number | undefined>(services, holderId, (row, now) => {
    if (row.limit === undefined) return { result: undefined };
    const freePermits = row.limit - sum(Object.values(row.holders).map(({ lanes: permits }) => permits));
    if (freePermits <= 0) return { result: 0 };
    // Half of the free permits, so that later batches get some and few sit idle during one batch's last file.
    const permits = Math.min(PERMITS_PER_BATCH, Math.ceil(freePermits / 2));
    return {
      row: { ...row, holders: { ...row.holders, [holderId]: { lanes: permits, until: now + LEASE_MS } } },
      result: permits,
    };
  });
}

/** Releases the holder's permits and lowers the limit, unless it has changed since the throttled request was sent. */
export function lowerLimit(services: Services, holderId: string, sentAt: number): Promise<void> {
  return updateSemaphore(services, holderId, (row, now) => {
    if (sentAt < row.changedAt) return { row, result: undefined };
    const limit =
      row.limit === undefined ? services.settings.replication.maxConcurrency : Math.floor(row.limit * DECREASE_FACTOR);
    return { row: { ...row, limit: Math.max(1, limit), changedAt: now }, result: undefined };
  });
}

/** Releases the holder's permits, and raises the limit if it has been unchanged since `acquiredAt`. */
export function releasePermits(services: Services, holderId: string, acquiredAt: number): Promise<void> {
  return updateSemaphore(services, holderId, (row, now) => {
    if (row.limit === undefined || acquiredAt < row.changedAt) return { row, result: undefined };
    const raised = Math.ceil(row.limit * INCREASE_FACTOR);
    const limit = raised < services.settings.replication.maxConcurrency * PERMITS_PER_BATCH ? raised : undefined;
    return { row: { ...row, limit, changedAt: now }, result: undefined };
  });
}
