import { getObjectKey } from '../../contract/object-keys.ts';
import { buildListSortKey, rowKeys } from '../../contract/table.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import type { FileReference } from '../../contract/types/replication.ts';
import { hasChecksum } from '../aws/checksums.ts';
import { compareObject } from '../aws/hash-object.ts';
import { findObjects, headObject, type ObjectMetadata } from '../aws/objects.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { buildPendingCopyFields } from '../model/copy.ts';
import { type FileRow, isStored, type StoredFile } from '../model/file.ts';
import { listFileIds } from '../model/file-ids.ts';
import type { OrderRow } from '../model/order.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';

export type UploadedObject = FileReference & ObjectMetadata;

/**
 * Resolves to the object if it has the size and checksum that `file` declared. An upload URL signs both, but the key
 * may hold an object from before a table restore, or a store may ignore the checksum header.
 */
async function verifyUpload(
  { primary }: Services,
  file: FileRow,
  reported: ObjectMetadata,
): Promise<ObjectMetadata | undefined> {
  if (!hasChecksum(file)) return reported.size === file.size ? reported : undefined;
  const key = getObjectKey(file.orderId, file.id);
  const object = reported.checksums ? reported : await headObject(primary, key);
  if (object?.size !== file.size) return undefined;
  const comparison = await compareObject(primary, key, object, file);
  // Too large to read here. A checksum of another algorithm shows that it did not come through this file's URL.
  const isAccepted = comparison === 'unknown' ? !hasChecksum(object.checksums ?? {}) : comparison === 'equal';
  return isAccepted ? object : undefined;
}

function markStored(services: Services, file: FileRow, etag: string): Promise<StoredFile | undefined> {
  const storedAt = services.clock.now();
  return services.table.update<StoredFile>({
    update: file,
    set: {
      status: 'STORED',
      etag,
      storedAt,
      generation: 1,
      listSk: buildListSortKey(storedAt, `${file.orderId}#${file.id}`),
      ...buildPendingCopyFields(services, file.id),
    },
    when: { status: 'PENDING' },
  });
}

/**
 * Marks each pending file whose object passes verification as stored and its copy as due, in one write, once however
 * often it is reported. Resolves to each file's row as it now is. It never confirms, and never writes the order.
 */
export async function recordObjects(
  services: Services,
  uploads: readonly { file?: FileRow; object?: ObjectMetadata }[],
): Promise<(FileRow | undefined)[]> {
  const recorded: StoredFile[] = [];
  const recording = mapConcurrently(uploads, async ({ file, object }) => {
    const verified = file && object && !isStored(file) && (await verifyUpload(services, file, object));
    if (!verified) return { file };
    const stored = await markStored(services, file, verified.etag);
    if (stored) recorded.push(stored);
    return stored ? { file: stored } : { changedKey: file };
  });
  const outcomes = await recording.finally(() => enqueueTasks(services, 'replication', recorded));
  const changed = await services.table.getMany<FileRow>(outcomes.flatMap(({ changedKey }) => changedKey ?? []));
  return outcomes.map(({ file, changedKey }) => (changedKey ? changed.shift() : file));
}

/** As `recordObjects`, for objects that events report. */
export async function recordReportedObjects(
  services: Services,
  objects: readonly UploadedObject[],
): Promise<(FileRow | undefined)[]> {
  const files = await services.table.getMany<FileRow>(
    objects.map(({ orderId, fileId }) => rowKeys.file(orderId, fileId)),
  );
  return recordObjects(
    services,
    objects.map((object, index) => ({ file: files[index], object })),
  );
}

/** Looks up in S3 the files of one order that no event has reported yet, and records those that exist. */
export async function reconcilePendingFiles(
  services: Services,
  files: readonly FileRow[],
  timeoutMs?: number,
): Promise<FileRow[]> {
  const pending = files.filter((file) => !isStored(file));
  const orderId = pending[0]?.orderId;
  if (!orderId) return [...files];
  const pendingIds = pending.map(({ id }) => id);
  const objects = await findObjects(services.primary, orderId, pendingIds, timeoutMs);
  const current = await recordObjects(
    services,
    files.map((file) => ({ file, object: objects.get(file.id) })),
  );
  return files.map((file, index) => (isStored(current[index]) ? current[index] : file));
}

/** Based on the order's own file ids, so a file whose row was never written counts as missing. */
export function listMissingFileIds(order: OrderRow, set: FileSet, files: readonly FileRow[]): string[] {
  const stored = new Set(files.filter(isStored).map(({ id }) => id));
  return listFileIds(order, set).filter((fileId) => !stored.has(fileId));
}
