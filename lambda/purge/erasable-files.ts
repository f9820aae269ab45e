import type { Store } from '../aws/store.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { VerificationError } from '../lib/errors.ts';
import { getFileSet } from '../model/file-ids.ts';
import { locateManifest, readManifest } from '../model/manifest.ts';
import { findOrder } from '../model/order-queries.ts';
import type { PurgeTask } from '../model/purge-task.ts';
import type { ReplicaClient } from '../replica/client.ts';
import { wasReplacedSince } from '../replica/targets.ts';
import type { Services } from '../services.ts';

async function listManifestIds(store: Store, orderId: string): Promise<string[]> {
  const manifest = await readManifest(store, orderId, 'results');
  if (manifest === 'missing') return [];
  if (manifest !== 'invalid') return manifest.files.map(({ id }) => id);
  const key = locateManifest(store, orderId, 'results');
  throw new VerificationError(`Manifest ${key} is invalid, so no result can be erased.`);
}

/**
 * The files to erase, or `undefined` for the whole order. Dropped results are only inferred to be unpaid: after a table
 * restore the order may have been completed with them, and then a results manifest lists them.
 */
export async function selectErasableIds(
  services: Services,
  replicaClient: ReplicaClient,
  { orderId, fileIds }: PurgeTask,
): Promise<string[] | undefined> {
  if (!fileIds?.some((id) => getFileSet(id) === 'results')) return fileIds;
  const { confirmedAt = 0 } = (await findOrder(services, orderId)) ?? {};
  // The manifest may be out of reach, so these results stay until the whole order is purged.
  if (await wasReplacedSince(services, confirmedAt)) return [];
  const { primary, replica } = replicaClient.stores;
  const listed = await awaitAllSettled([
    replicaClient.runWithDiagnosis('purge', () => listManifestIds(replica, orderId)),
    listManifestIds(primary, orderId),
  ]);
  const paidIds = new Set(listed.flat());
  return fileIds.filter((id) => !paidIds.has(id));
}
