import { getManifestKey, type Manifest } from '../../contract/object-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import type { CopyState } from '../../contract/types/replication.ts';
import { LOOKUP_TIMEOUT_MS } from '../files/copy-states.ts';
import { getFileSet } from '../model/file-ids.ts';
import { hasManifest, matchesFile, matchesOrder, readManifest } from '../model/manifest.ts';
import type { ManifestTask } from '../model/manifest-task.ts';
import type { OrderRow } from '../model/order.ts';
import type { FileWithOrder } from '../model/order-queries.ts';
import { isInFormerReplica } from '../replica/targets.ts';
import type { Services } from '../services.ts';

interface ManifestLookup {
  manifest: Manifest | 'missing' | 'changed' | 'unreachable';
  isWritePending: boolean;
}

/** A manifest is scheduled just after the change that calls for it. */
const SCHEDULING_DELAY_MS = 5000;

async function lookUpManifest(
  { replica, table, clock }: Services,
  order: OrderRow,
  set: FileSet,
): Promise<ManifestLookup> {
  // Read first: a task that ends between the two reads has left its manifest.
  const task = await table.get<ManifestTask>(rowKeys.manifestTask(order.id, set));
  const stored = await readManifest(replica, order.id, set, LOOKUP_TIMEOUT_MS).catch(() => 'unreachable' as const);
  const finalAt = (set === 'inputs' ? order.confirmedAt : order.endedAt) ?? 0;
  const isWritePending = task
    ? !task.manifestDigest
    : stored === 'missing' && clock.now() - finalAt < SCHEDULING_DELAY_MS;
  const isChanged = stored === 'invalid' || (typeof stored === 'object' && !matchesOrder(stored, order));
  return { manifest: isChanged ? 'changed' : stored, isWritePending };
}

/** Returns a function that gives the state of a file's manifest. It reads each manifest once. */
export function createManifestChecker(services: Services): (item: FileWithOrder) => Promise<CopyState> {
  const lookups = new Map<string, Promise<ManifestLookup>>();
  return async ({ order, file }) => {
    if (!hasManifest({ order, file })) return 'pending';
    const key = getManifestKey(order.id, getFileSet(file.id));
    const lookup = lookups.get(key) ?? lookUpManifest(services, order, getFileSet(file.id));
    lookups.set(key, lookup);
    const { manifest, isWritePending } = await lookup;
    if (manifest === 'unreachable') return manifest;
    if (typeof manifest === 'object' && matchesFile(manifest, file)) return 'ok';
    if (isWritePending) return 'pending';
    if (manifest !== 'missing') return 'changed';
    const awaitsRetarget = isInFormerReplica(services.replica.id, file) && !file.duePk && file.copyStatus !== 'FAILED';
    return awaitsRetarget ? 'pending' : 'missing';
  };
}
