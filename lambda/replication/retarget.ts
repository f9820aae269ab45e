import { getManifestKey, getManifestPrefix, getObjectKey, getOrderPrefix } from '../../contract/object-keys.ts';
import { type ListQuery, listRowPages, listShards } from '../aws/listing.ts';
import { listObjects } from '../aws/objects.ts';
import { requeueCopies } from '../files/requeue-copies.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { buildReplicatedFields, listFormat1Partitions, listFormerPartitions } from '../model/copy.ts';
import type { StoredFile } from '../model/file.ts';
import { getFileSet } from '../model/file-ids.ts';
import { hasManifest } from '../model/manifest.ts';
import { scheduleManifest } from '../model/manifest-task.ts';
import { findOrder } from '../model/order-queries.ts';
import { pruneTargets, type TargetsRow } from '../replica/targets.ts';
import type { Services } from '../services.ts';

const FILES_PER_PAGE = 500;

/** Schedules those manifests of the order of `files` that the current replica lacks. */
export async function scheduleMissingManifests(
  services: Services,
  orderId: string,
  files: StoredFile[],
): Promise<void> {
  const order = await findOrder(services, orderId);
  const sets = new Set(files.filter((file) => order && hasManifest({ order, file })).map(({ id }) => getFileSet(id)));
  if (sets.size === 0) return;
  const manifests = await listObjects(services.replica, getManifestPrefix(orderId));
  const missingSets = [...sets].filter((set) => !manifests.has(getManifestKey(orderId, set)));
  await mapConcurrently(missingSets, (set) => scheduleManifest(services, orderId, set, true));
}

/** A format 1 file whose object has its recorded size and ETag was verified against this very replica. */
async function retargetOrder(services: Services, orderId: string, files: StoredFile[]): Promise<void> {
  const { replica, table } = services;
  const objects = await listObjects(replica, getOrderPrefix(orderId));
  const {
    verified = [],
    unverified = [],
    absent = [],
  } = Object.groupBy(files, ({ id, size, replicaEtag, replicaTarget }) => {
    const object = objects.get(getObjectKey(orderId, id));
    if (!object) return 'absent';
    return !replicaTarget && object.size === size && object.etag === replicaEtag ? 'verified' : 'unverified';
  });
  // Before the rows leave their partition, so that a crash cannot skip a manifest.
  if (verified.length < files.length) await scheduleMissingManifests(services, orderId, files);
  await mapConcurrently(verified, (file) =>
    table.write({ update: file, set: buildReplicatedFields(file.id, replica.id), when: { statusPk: file.statusPk } }),
  );
  // Tollgate has not verified these objects, so they are read, and replaced only if they are wrong.
  await requeueCopies(services, unverified, { replicatedAt: undefined, repairing: true });
  await requeueCopies(services, absent, { replicatedAt: undefined });
}

/** Moves up to `maxFileCount` files that were verified against another replica, or by format 1, to the current one. */
export async function retargetFiles(
  services: Services,
  targets: TargetsRow,
  maxFileCount: number,
  hasTime: () => boolean,
): Promise<void> {
  const partitions = [...listFormerPartitions(targets), ...listFormat1Partitions(targets)].flatMap(listShards);
  const limit = Math.min(FILES_PER_PAGE, maxFileCount);
  const query: ListQuery = { index: 'byStatus', partitions, oldestFirst: true, limit };
  let remainingCount = maxFileCount;
  for await (const { items, cursor } of listRowPages<StoredFile>(services.table, query)) {
    if (remainingCount === maxFileCount && items.length === 0 && !cursor) return pruneTargets(services, targets);
    const orders = Map.groupBy(items.slice(0, remainingCount), ({ orderId }) => orderId);
    await mapConcurrently([...orders], ([orderId, files]) => retargetOrder(services, orderId, files));
    remainingCount -= limit;
    if (remainingCount <= 0 || !hasTime()) return;
  }
}
