import { getObjectKey } from '../../contract/object-keys.ts';
import type { CopyState } from '../../contract/types/replication.ts';
import { hasChecksum } from '../aws/checksums.ts';
import { compareObject, MAX_INLINE_HASH_BYTES } from '../aws/hash-object.ts';
import { findObjects, type ObjectMetadata } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { StoredFile } from '../model/file.ts';
import { isInFormerReplica } from '../replica/targets.ts';

/** Short, so that a download falls back to the other store while its caller is still waiting. */
export const LOOKUP_TIMEOUT_MS = 5000;

function getRecordedEtag(store: Store, file: StoredFile): string | undefined {
  if (store.name === 'primary') return file.etag;
  return isInFormerReplica(store.id, file) ? undefined : file.replicaEtag;
}

/** A copy whose ETag was never recorded is identified by the source's, since equal ETags are the same MD5. */
export const hasRecordedEtag = (store: Store, file: StoredFile, { etag }: ObjectMetadata): boolean =>
  etag === (getRecordedEtag(store, file) ?? file.etag);

/**
 * Compares each file's object in `store` with the table. Where the ETag differs, the checksum decides. A file with no
 * recorded copy is `pending`, unless `looksUpUnrecorded` is true.
 */
export async function getCopyStates(
  store: Store,
  files: readonly StoredFile[],
  looksUpUnrecorded = false,
): Promise<CopyState[]> {
  let readableBytes = MAX_INLINE_HASH_BYTES;
  function mayRead(sizeBytes: number): boolean {
    if (sizeBytes > readableBytes) return false;
    readableBytes -= sizeBytes;
    return true;
  }

  async function getState(file: StoredFile, object: ObjectMetadata | undefined): Promise<CopyState> {
    if (!object) return 'missing';
    if (object.size !== file.size || file.damagedStores?.includes(store.name)) return 'changed';
    if (hasRecordedEtag(store, file, object)) return 'ok';
    if (!hasChecksum(file)) return 'changed';
    const key = getObjectKey(file.orderId, file.id);
    const comparison = await compareObject(store, key, object, file, { mayRead, timeoutMs: LOOKUP_TIMEOUT_MS });
    return ({ equal: 'ok', different: 'changed', unknown: 'unverified' } as const)[comparison];
  }

  const expectedFiles = files.filter((file) => looksUpUnrecorded || getRecordedEtag(store, file));
  const states = new Map<StoredFile, CopyState>(expectedFiles.map((file) => [file, 'unreachable']));
  await mapConcurrently([...Map.groupBy(expectedFiles, ({ orderId }) => orderId)], async ([orderId, orderFiles]) => {
    const fileIds = orderFiles.map(({ id }) => id);
    const objects = await findObjects(store, orderId, fileIds, LOOKUP_TIMEOUT_MS);
    await mapConcurrently(orderFiles, async (file) => states.set(file, await getState(file, objects.get(file.id))));
  }).catch(() => {
    // Whatever could not be looked up stays `unreachable`.
  });
  return files.map((file) => states.get(file) ?? 'pending');
}
