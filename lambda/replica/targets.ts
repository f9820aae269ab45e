import { type RowKey, rowKeys } from '../../contract/table.ts';
import { DAY_MS } from '../lib/clock.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { Services } from '../services.ts';
import { RETRY_ALL_KEY } from './retry-all-row.ts';

/** A current or former replica store. */
interface Target {
  id: string;
  bucket: string;
  endpoint?: string;
}

export interface FormerTarget extends Target {
  replacedAt: number;
}

/** REPLICATED files are indexed by target, so this row lists the index partitions that may hold any. */
export interface TargetsRow extends RowKey {
  revision: number;
  current: Target;
  former: FormerTarget[];
  /** Present while format 1 rows, which name no target, may remain. */
  upgradedAt?: number;
}

export const TARGETS_KEY: RowKey = rowKeys.replica('TARGETS');

/** How long a partition is still read, and a former target reported, even if no file is left in it. */
const RETENTION_MS = 30 * DAY_MS;

/** Returns `stored` itself unless this function's `replica` differs from the one that it records. */
export function resolveTargets({ replica, settings, clock }: Services, stored: TargetsRow | undefined): TargetsRow {
  if (stored?.current.id === replica.id) return stored;
  const current = { id: replica.id, bucket: replica.bucket, endpoint: settings.replica.endpoint };
  if (!stored) return { ...TARGETS_KEY, revision: 0, current, former: [], upgradedAt: clock.now() };
  const former = [
    ...stored.former.filter(({ id }) => id !== replica.id),
    { ...stored.current, replacedAt: clock.now() },
  ];
  return { ...stored, current, former };
}

export async function readTargets(services: Services): Promise<TargetsRow> {
  return resolveTargets(services, await services.table.get<TargetsRow>(TARGETS_KEY));
}

/** Records the current target. A change also retries every FAILED file, since it failed against another store. */
export function registerTarget(services: Services): Promise<TargetsRow> {
  return retryOnConflict(services.clock, async () => {
    const stored = await services.table.get<TargetsRow>(TARGETS_KEY);
    const resolved = resolveTargets(services, stored);
    if (resolved === stored) return stored;
    const row = { ...resolved, revision: resolved.revision + 1 };
    const retryAll = stored ? [{ put: { ...RETRY_ALL_KEY, cursor: '' } }] : [];
    return (await services.table.write({ put: row, when: { revision: stored?.revision } }, ...retryAll))
      ? row
      : CONFLICT;
  });
}

export const isKnownTarget = (targets: TargetsRow | undefined, targetId: string): boolean =>
  targets !== undefined && [targets.current, ...targets.former].some(({ id }) => id === targetId);

/** Call it only when the former targets and the format 1 partition hold no files. */
export async function pruneTargets({ table, clock }: Services, targets: TargetsRow): Promise<void> {
  const isRetained = (since = -Infinity): boolean => clock.now() < since + RETENTION_MS;
  const former = targets.former.filter(({ replacedAt }) => isRetained(replacedAt));
  const upgradedAt = isRetained(targets.upgradedAt) ? targets.upgradedAt : undefined;
  if (former.length === targets.former.length && upgradedAt === targets.upgradedAt) return;
  const { revision } = targets;
  await table.write({ update: targets, set: { former, upgradedAt }, add: { revision: 1 }, when: { revision } });
}

/** A format 1 row counts as being in the current replica until `sweep` has checked it. */
export const isInFormerReplica = (replicaId: string, { replicaTarget }: { replicaTarget?: string }): boolean =>
  replicaTarget !== undefined && replicaTarget !== replicaId;

/** Whether a manifest that was written after `since` may be in a store that is no longer the replica. */
export async function wasReplacedSince(services: Services, since: number): Promise<boolean> {
  return (await readTargets(services)).former.some(({ replacedAt }) => replacedAt > since);
}
