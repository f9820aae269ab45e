import { isDeepStrictEqual } from 'node:util';
import {
  getFallbackManifestKey,
  getManifestKey,
  getObjectKey,
  type Manifest,
  type ManifestFile,
} from '../../contract/object-keys.ts';
import { parseManifest } from '../../contract/schemas/manifest.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import { compareChecksums, pickChecksums } from '../aws/checksums.ts';
import { findObjectBytes } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import { toIsoString } from '../lib/clock.ts';
import type { FileRow } from './file.ts';
import { getFileSet, listFileIds } from './file-ids.ts';
import type { OrderRow } from './order.ts';
import type { FileWithOrder } from './order-queries.ts';
import { parseStoredJson } from './order-response.ts';
import { wasConfirmed } from './order-status.ts';

export type StoredManifest = Manifest | 'missing' | 'invalid';

export function hasManifest({ order, file }: FileWithOrder): boolean {
  return getFileSet(file.id) === 'inputs' ? wasConfirmed(order) : order.status === 'COMPLETED';
}

export function buildManifest(order: OrderRow, set: FileSet, rows: readonly FileRow[]): Manifest {
  const { id: orderId, accountId, kind, metadataJson } = order;
  const files = rows.map((row): ManifestFile => {
    const { id, name, size, slot, contentType, partSizeBytes } = row;
    const details = { slot, contentType, partSizeBytes, storedAt: toIsoString(row.storedAt) };
    return { id, key: getObjectKey(orderId, id), name, size, ...details, ...pickChecksums(row) };
  });
  return { format: 1, orderId, accountId, kind, set, metadata: parseStoredJson(metadataJson), files };
}

export const locateManifest = (store: Store, orderId: string, set: FileSet): string =>
  (store.name === 'replica' ? getManifestKey : getFallbackManifestKey)(orderId, set);

export async function readManifest(
  store: Store,
  orderId: string,
  set: FileSet,
  timeoutMs?: number,
): Promise<StoredManifest> {
  const bytes = await findObjectBytes(store, locateManifest(store, orderId, set), timeoutMs);
  if (!bytes) return 'missing';
  try {
    return parseManifest(getManifestKey(orderId, set), bytes.toString());
  } catch {
    return 'invalid';
  }
}

/** Whether `manifest` describes `order` and lists exactly the files of its set, apart from superseded ones. */
export function matchesOrder(manifest: Manifest, order: OrderRow): boolean {
  const listedIds = manifest.files.filter(({ superseded }) => !superseded).map(({ id }) => id);
  return (
    manifest.accountId === order.accountId &&
    manifest.kind === order.kind &&
    isDeepStrictEqual(manifest.metadata, order.metadataJson && JSON.parse(order.metadataJson)) &&
    isDeepStrictEqual(listedIds.toSorted(), listFileIds(order, manifest.set).toSorted())
  );
}

/** A CRC may be absent from an entry: the table can learn it after the manifest is written, and format 1 had no CRC-64. */
export function matchesFile(manifest: Manifest, file: FileRow): boolean {
  const entry = manifest.files.find(({ id }) => id === file.id);
  if (!entry || compareChecksums(entry, file) === 'different') return false;
  return (['name', 'size', 'slot', 'sha256'] as const).every((field) => entry[field] === file[field]);
}
