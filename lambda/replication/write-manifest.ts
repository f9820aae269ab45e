import { isDeepStrictEqual } from 'node:util';
import type { Manifest, ManifestFile } from '../../contract/object-keys.ts';
import type { StoreName } from '../../contract/types/orders.ts';
import { findObjects, putVerified } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import { fanOutEvent } from '../events/fan-out.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { digestValues } from '../lib/digest.ts';
import { isStored } from '../model/file.ts';
import { listFileIds } from '../model/file-ids.ts';
import { buildManifest, locateManifest, readManifest, type StoredManifest } from '../model/manifest.ts';
import type { ManifestTask } from '../model/manifest-task.ts';
import { findOrderWithFiles } from '../model/order-queries.ts';
import { buildEvent } from '../model/outbox.ts';
import { purgeIfDeleted } from '../purge/orphaned-objects.ts';
import type { ReplicaClient } from '../replica/client.ts';
import type { Services } from '../services.ts';
import { runBestEffort } from '../services.ts';
import { scheduleRetry } from '../tasks/retry.ts';
import { DONE, type TaskResult } from '../tasks/task.ts';

/**
 * After a table restore, an order can be confirmed or completed a second time with other files. The stored manifest is
 * then the only record of the earlier ones, so its entries are carried over for as long as their objects exist.
 */
async function findSupersededFiles(
  { stores }: ReplicaClient,
  store: Store,
  { orderId, files }: Manifest,
  stored: StoredManifest,
): Promise<ManifestFile[]> {
  const currentIds = new Set(files.map(({ id }) => id));
  const earlier = typeof stored === 'object' ? stored.files.filter(({ id }) => !currentIds.has(id)) : [];
  const earlierIds = earlier.map(({ id }) => id);
  const searched = store.name === 'primary' ? [store] : Object.values(stores);
  const found = await awaitAllSettled(searched.map((searchedStore) => findObjects(searchedStore, orderId, earlierIds)));
  return earlier
    .filter(({ id }) => found.some((objects) => objects.has(id)))
    .map((file) => ({ ...file, superseded: true }));
}

async function writeManifest(replicaClient: ReplicaClient, storeName: StoreName, manifest: Manifest): Promise<void> {
  const store = replicaClient.stores[storeName];
  const stored = await readManifest(store, manifest.orderId, manifest.set);
  const files = [...manifest.files, ...(await findSupersededFiles(replicaClient, store, manifest, stored))];
  const json = JSON.stringify({ ...manifest, files });
  // The journal may have written it first.
  if (isDeepStrictEqual(stored, JSON.parse(json))) return;
  const input = { Key: locateManifest(store, manifest.orderId, manifest.set), ContentType: 'application/json' };
  await putVerified(store, input, Buffer.from(json));
}

/** A manifest is the proof of payment that survives a table restore, so the primary takes it if the replica cannot. */
export async function storeManifest(
  services: Services,
  replicaClient: ReplicaClient,
  manifest: Manifest,
): Promise<void> {
  try {
    await replicaClient.runWithDiagnosis('manifest', () => writeManifest(replicaClient, 'replica', manifest));
  } catch (error) {
    await runBestEffort(services, 'write a fallback manifest', writeManifest(replicaClient, 'primary', manifest));
    throw error;
  } finally {
    await purgeIfDeleted(services, manifest.orderId);
  }
}

/**
 * Writes the manifest, then polls with backoff until every file is replicated. Polling here saves each copy from
 * reading its whole order or updating a counter on it.
 */
export async function runManifestTask(
  services: Services,
  replicaClient: ReplicaClient,
  task: ManifestTask,
): Promise<TaskResult> {
  const { id: orderId, set } = task;
  const contents = await findOrderWithFiles(services, orderId);
  if (!contents || contents.order.purgedAt) {
    await services.table.write({ remove: task });
    return DONE;
  }
  const manifest = buildManifest(contents.order, set, contents[set]);
  const manifestDigest = digestValues(services.replica.id, manifest);
  if (manifestDigest !== task.manifestDigest) {
    await storeManifest(services, replicaClient, manifest);
  }
  const replicated = contents[set].filter((file) => isStored(file) && file.copyStatus === 'REPLICATED');
  if (replicated.length < listFileIds(contents.order, set).length) {
    const schedule = { baseDelaySeconds: 1, maxDelaySeconds: services.settings.replication.maxDelaySeconds };
    return scheduleRetry(services, task, {
      type: 'upkeep',
      schedule,
      set: { manifestDigest, failingSince: undefined },
    });
  }
  if (set === 'inputs' && !task.quiet)
    await fanOutEvent(services, buildEvent(services, 'order.replicated', contents.order));
  await services.table.write({ remove: task });
  return DONE;
}
