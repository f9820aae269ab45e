import { getOrderPrefix, type ManifestFile } from '../../contract/object-keys.ts';
import { buildListSortKey, rowKeys } from '../../contract/table.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import { pickChecksums } from '../aws/checksums.ts';
import { listObjects, type ObjectMetadata, readConfirmingDamage } from '../aws/objects.ts';
import { inferContentType } from '../files/file-specs.ts';
import { listFinalSets } from '../journal/attachments.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { buildPendingCopyFields } from '../model/copy.ts';
import { type FileRow, isStored, type StoredFile } from '../model/file.ts';
import { listFileIds } from '../model/file-ids.ts';
import { locateManifest, readManifest } from '../model/manifest.ts';
import type { OrderRow } from '../model/order.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import type { RestoreContext } from './context.ts';

/** The row asks for a repair, which verifies whichever copies exist and writes the other. */
function buildFileRow(services: Services, order: OrderRow, file: ManifestFile, copy?: ObjectMetadata): StoredFile {
  const { id, name, size, slot, partSizeBytes, contentType = inferContentType(name) } = file;
  const storedAt = file.storedAt ? Date.parse(file.storedAt) : (order.confirmedAt ?? order.createdAt);
  return {
    ...rowKeys.file(order.id, id),
    ...{ id, orderId: order.id, accountId: order.accountId, name, size, slot, contentType, partSizeBytes },
    ...pickChecksums(file),
    ...{ status: 'STORED', storedAt, listSk: buildListSortKey(storedAt, `${order.id}#${id}`), generation: 1 },
    ...buildPendingCopyFields(services, id),
    ...{ etag: copy?.etag ?? '', repairing: true },
    ...(copy && { replicaEtag: copy.etag, replicaTarget: services.replica.id, restoring: true }),
  } as StoredFile;
}

async function readEntries(
  context: RestoreContext,
  order: OrderRow,
  set: FileSet,
  fileIds: string[],
): Promise<ManifestFile[]> {
  if (fileIds.length === 0) return [];
  const { replica } = context.services;
  const key = locateManifest(replica, order.id, set);
  const manifest = await readConfirmingDamage(
    replica,
    key,
    () => readManifest(replica, order.id, set),
    (stored) => stored === 'invalid',
  );
  const expectedIds = new Set(fileIds);
  const entries = typeof manifest === 'object' ? manifest.files.filter(({ id }) => expectedIds.has(id)) : [];
  if (entries.length < fileIds.length) {
    const type = manifest === 'missing' ? 'missing_object' : 'damaged_object';
    const problem = `${key} is ${manifest === 'missing' ? 'missing' : 'damaged'}, so ${fileIds.length - entries.length} of the ${set} cannot be named`;
    context.reportProblem({ type, key, accountId: order.accountId, orderId: order.id, problem });
  }
  return entries;
}

async function reportLostFiles(
  { services, reportProblem }: RestoreContext,
  order: OrderRow,
  uncopied: ManifestFile[],
): Promise<void> {
  if (uncopied.length === 0) return;
  const originals = await listObjects(services.primary, getOrderPrefix(order.id));
  for (const { id, key } of uncopied.filter(({ key }) => !originals.has(key))) {
    const problem = `file ${id} had not been copied to the replica`;
    reportProblem({ type: 'lost_file', key, accountId: order.accountId, orderId: order.id, problem });
  }
}

/** Adds the rows that the order's manifests list and `storedRows` lack. Resolves to their count. */
export async function restoreFiles(context: RestoreContext, order: OrderRow, storedRows: FileRow[]): Promise<number> {
  const { services } = context;
  const storedIds = new Set(storedRows.filter(isStored).map(({ id }) => id));
  const readAbsentEntries = (set: FileSet): Promise<ManifestFile[]> =>
    readEntries(
      context,
      order,
      set,
      listFileIds(order, set).filter((id) => !storedIds.has(id)),
    );
  const entries = (await awaitAllSettled(listFinalSets(order).map(readAbsentEntries))).flat();
  if (entries.length === 0) return 0;
  const copies = await listObjects(services.replica, getOrderPrefix(order.id));
  await reportLostFiles(
    context,
    order,
    entries.filter(({ key }) => !copies.has(key)),
  );
  const rows = entries.map((file) => buildFileRow(services, order, file, copies.get(file.key)));
  await services.table.putMany(rows);
  await enqueueTasks(services, 'replication', rows);
  return rows.length;
}

/** A file that was added to a restored table may have the number of one of the journal's, and be listed beside it. */
export function removeForeignFiles({ table }: Services, order: OrderRow, storedRows: FileRow[]): Promise<void> {
  const fileIds = new Set([...listFileIds(order, 'inputs'), ...listFileIds(order, 'results')]);
  return table.removeMany(storedRows.filter(({ id }) => !fileIds.has(id)));
}
