import { getManifestPrefix, getObjectKey, getOrderPrefix } from '../../contract/object-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import { functions } from '../../contract/topology.ts';
import type { Store } from '../aws/store.ts';
import { isDefined } from '../lib/arrays.ts';
import { DAY_MS, SECOND_MS } from '../lib/clock.ts';
import { awaitAllSettled, mapConcurrently } from '../lib/concurrency.ts';
import { type FileRow, isStored } from '../model/file.ts';
import { readFileRows } from '../model/order-queries.ts';
import type { PurgeTask } from '../model/purge-task.ts';
import type { ReplicaClient } from '../replica/client.ts';
import type { Services } from '../services.ts';
import { getGraceMs } from '../tasks/due.ts';
import type { TaskResult } from '../tasks/task.ts';
import { selectErasableIds } from './erasable-files.ts';
import { abortUploads, eraseObjects } from './erase.ts';
import { finishPass } from './passes.ts';

/**
 * Deleting an object makes its upload URL usable again. A purge therefore repeats after the URLs have expired, after
 * any copy in flight has ended, and finally for a PUT that began just before its URL expired.
 */
function listPassTimes({ settings }: Services, { createdAt }: PurgeTask): number[] {
  const urlsExpireAt = createdAt + settings.uploadUrlSeconds * SECOND_MS + getGraceMs(settings);
  return [urlsExpireAt, urlsExpireAt + functions.replicate.timeoutSeconds * SECOND_MS, urlsExpireAt + DAY_MS];
}

async function readPurgedRows(services: Services, { orderId, fileIds }: PurgeTask): Promise<FileRow[]> {
  if (!fileIds) return readFileRows(services, orderId);
  return (await services.table.getMany<FileRow>(fileIds.map((id) => rowKeys.file(orderId, id)))).filter(isDefined);
}

/** Rows are deleted before objects, so that a copy that finishes later finds no row and schedules its own purge. */
async function removeRows(services: Services, task: PurgeTask): Promise<string[]> {
  const files = await readPurgedRows(services, task);
  const uploading = files.filter((file) => (isStored(file) ? file.copyUploadId : file.uploadId)).map(({ id }) => id);
  const uploadingIds = [...new Set([...(task.uploadingIds ?? []), ...uploading])];
  if (uploading.length > 0) await services.table.write({ update: task, set: { uploadingIds } });
  const manifestTaskKeys = task.fileIds
    ? []
    : [rowKeys.manifestTask(task.orderId, 'inputs'), rowKeys.manifestTask(task.orderId, 'results')];
  await services.table.removeMany([...files, ...manifestTaskKeys]);
  return uploadingIds;
}

async function purgeStore(store: Store, { orderId, fileIds }: PurgeTask, uploadingIds: string[]): Promise<void> {
  const keys = fileIds?.map((id) => getObjectKey(orderId, id));
  const shouldErase = (key: string): boolean => keys?.includes(key) ?? true;
  const prefix = (keys?.length === 1 ? keys[0] : undefined) ?? getOrderPrefix(orderId);
  // MinIO lists uploads only by their whole key.
  const uploadPrefixes = new Set([prefix, ...uploadingIds.map((id) => getObjectKey(orderId, id))]);
  try {
    await mapConcurrently([...uploadPrefixes], (uploadPrefix) => abortUploads(store, uploadPrefix, shouldErase));
  } finally {
    // Listing uploads takes a permission of its own, and the objects must not wait for it.
    await eraseObjects(store, prefix, shouldErase);
    if (!fileIds && store.name === 'replica') await eraseObjects(store, getManifestPrefix(orderId), shouldErase);
  }
}

/** Runs one pass. An outage of one store does not delay the other, except that dropped results wait for the replica. */
export async function runPurgeTask(
  services: Services,
  replicaClient: ReplicaClient,
  task: PurgeTask,
): Promise<TaskResult> {
  const startedAt = services.clock.now();
  const uploadingIds = await removeRows(services, task);
  const scope = { ...task, fileIds: await selectErasableIds(services, replicaClient, task) };
  await awaitAllSettled([
    purgeStore(replicaClient.stores.primary, scope, uploadingIds),
    replicaClient.runWithDiagnosis('purge', () => purgeStore(replicaClient.stores.replica, scope, uploadingIds)),
  ]);
  return finishPass(services, task, listPassTimes(services, task), startedAt);
}
