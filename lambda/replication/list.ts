import { rowKeys } from '../../contract/table.ts';
import type { Page, PageQuery, QueryOf } from '../../contract/types/api.ts';
import { type ReplicatedFile, type ReplicationStatus, replicationStatuses } from '../../contract/types/replication.ts';
import { listRows, listShards, mapPage } from '../aws/listing.ts';
import { toIsoString } from '../lib/clock.ts';
import {
  getCopyPartition,
  getReplicatedPartition,
  listFormat1Partitions,
  listFormerPartitions,
  toReplicationResponse,
} from '../model/copy.ts';
import type { StoredFile } from '../model/file.ts';
import { applyCurrentTarget } from '../model/file.ts';
import { hasFile } from '../model/file-ids.ts';
import type { OrderRow } from '../model/order.ts';
import type { FileWithOrder } from '../model/order-queries.ts';
import { readTargets } from '../replica/targets.ts';
import type { Services } from '../services.ts';

export function toReplicatedFileResponse(file: StoredFile): ReplicatedFile {
  const { orderId, id: fileId, accountId, name, size } = file;
  return {
    orderId,
    fileId,
    accountId,
    name,
    size,
    storedAt: toIsoString(file.storedAt),
    replication: toReplicationResponse(file),
  };
}

/** Oldest first. */
export function listCopies(
  { table }: Services,
  statusPartitions: readonly string[],
  page: PageQuery,
): Promise<Page<StoredFile>> {
  const partitions = statusPartitions.flatMap(listShards);
  return listRows<StoredFile>(table, {
    index: 'byStatus',
    partitions,
    oldestFirst: true,
    cursor: page.cursor,
    limit: page.limit,
  });
}

async function listPartitions(services: Services, statuses: readonly ReplicationStatus[]): Promise<string[]> {
  const targets = await readTargets(services);
  const partitions: Record<ReplicationStatus, string[]> = {
    PENDING: [getCopyPartition('PENDING'), ...listFormerPartitions(targets)],
    RETRYING: [getCopyPartition('RETRYING')],
    REPLICATED: [getReplicatedPartition(targets.current.id), ...listFormat1Partitions(targets)],
    FAILED: [getCopyPartition('FAILED')],
  };
  return statuses.flatMap((status) => partitions[status]);
}

/** Omits deleted files whose rows have not been purged yet. */
export async function listLiveFiles(
  services: Services,
  query: QueryOf<'listReplication'>,
): Promise<Page<FileWithOrder>> {
  const partitions = await listPartitions(services, query.status ? [query.status] : replicationStatuses);
  const { items, cursor } = await listCopies(services, partitions, query);
  const orders = await services.table.getMany<OrderRow>(items.map(({ orderId }) => rowKeys.order(orderId)));
  const live = items.flatMap((file, index) => {
    const order = orders[index];
    return order && hasFile(order, file.id) ? [{ file: applyCurrentTarget(services, file), order }] : [];
  });
  return { items: live, cursor };
}

export async function listReplication(
  services: Services,
  query: QueryOf<'listReplication'>,
): Promise<Page<ReplicatedFile>> {
  return mapPage(await listLiveFiles(services, query), ({ file }) => toReplicatedFileResponse(file));
}
