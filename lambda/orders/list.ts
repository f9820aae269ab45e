import { rowKeys } from '../../contract/table.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { Page, QueryOf } from '../../contract/types/api.ts';
import { type Order, orderStatuses } from '../../contract/types/orders.ts';
import { getCursorAfter, type ListQuery, listRows, listShards, mapPage, parseTimeRange } from '../aws/listing.ts';
import { getResponseBytes, MAX_PAGE_BYTES, truncatePage } from '../aws/page-size.ts';
import { isDefined } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { FileRow } from '../model/file.ts';
import { countInputs, findFirstInputId } from '../model/file-ids.ts';
import { getStalledPartition, isInspectionStalled, STALLED_PARTITION } from '../model/inspection.ts';
import {
  getOwnerPartition,
  getStage,
  getStagePartition,
  listStages,
  type OrderEntry,
  type OrderRow,
  type Stage,
} from '../model/order.ts';
import { findOrderWithFiles, groupOrderFiles, type OrderWithFiles, readListedOrders } from '../model/order-queries.ts';
import { toOrderResponse } from '../model/order-response.ts';
import { getOwnerReferencePartition, getReferencePartition } from '../model/reference.ts';
import { assertOwnAccount, canReadOrder } from '../model/visibility.ts';
import type { Services } from '../services.ts';

type OrderQuery = QueryOf<'listOrders'>;
type ListedOrder = OrderWithFiles & { firstFileName?: string };

/** Bounds what one call reads. */
const MAX_FILES_PER_PAGE = 1200;

const countFiles = (order: OrderRow): number => countInputs(order) + order.lastResult - order.droppedResults;

async function loadFiles(services: Services, found: Page<OrderRow>): Promise<Page<OrderWithFiles>> {
  const { items, cursor } = truncatePage(found, MAX_FILES_PER_PAGE, countFiles, getCursorAfter);
  return {
    items: (await mapConcurrently(items, ({ id }) => findOrderWithFiles(services, id))).filter(isDefined),
    cursor,
  };
}

async function loadFirstFileNames({ table }: Services, found: Page<OrderRow>): Promise<Page<ListedOrder>> {
  const keys = found.items.flatMap((order) => {
    const fileId = !order.purgedAt && findFirstInputId(order);
    return fileId ? [rowKeys.file(order.id, fileId)] : [];
  });
  const names = new Map((await table.getMany<FileRow>(keys)).map((file) => [file?.pk, file?.name]));
  return mapPage(found, (order) => ({ ...groupOrderFiles(order, []), firstFileName: names.get(order.pk) }));
}

/** The narrowest partitions that hold every match. */
function selectPartitions({ accountId, reference, inspectionStalled }: OrderQuery, stages: Stage[]): string[] {
  if (reference) {
    return accountId
      ? [getOwnerReferencePartition(accountId, reference)]
      : listShards(getReferencePartition(reference));
  }
  if (inspectionStalled) return [accountId ? getStalledPartition(accountId) : STALLED_PARTITION];
  return stages.flatMap((stage) =>
    accountId ? [getOwnerPartition(accountId, stage)] : listShards(getStagePartition(stage)),
  );
}

async function findOrders(services: Services, query: OrderQuery, stages: Stage[]): Promise<Page<OrderRow>> {
  const { accountId, reference, inspectionStalled, idPrefix, cursor, limit } = query;
  const listQuery: ListQuery = {
    index: accountId ? 'byOwner' : 'byStatus',
    partitions: selectPartitions(query, stages),
    timeRange: parseTimeRange(query),
    keyPrefix: idPrefix && rowKeys.order(idPrefix.toLowerCase()).pk,
    cursor,
    limit,
  };
  if (!reference && !inspectionStalled) return listRows<OrderRow>(services.table, listQuery);
  const entries = await listRows<OrderEntry>(services.table, listQuery);
  return { ...entries, items: await readListedOrders(services, entries.items) };
}

export async function listOrders(services: Services, caller: Caller, query: OrderQuery): Promise<Page<Order>> {
  const { status, accountId = caller.accountId, files = true, expiryBlocked, inspectionStalled } = query;
  if (accountId) assertOwnAccount(caller, accountId);
  const stages = (status ? [status] : orderStatuses)
    .flatMap(listStages)
    .filter((stage) => expiryBlocked === undefined || expiryBlocked === (stage === 'EXPIRY_BLOCKED'));
  const found = await findOrders(services, { ...query, accountId }, stages);
  const page: Page<ListedOrder> = await (files ? loadFiles : loadFirstFileNames)(services, found);
  const items = page.items
    .filter(({ order }) => canReadOrder(caller, order) && stages.includes(getStage(order)))
    .filter(({ order }) => inspectionStalled === undefined || inspectionStalled === isInspectionStalled(order))
    .map(({ firstFileName, ...contents }) => ({
      row: contents.order,
      view: { ...toOrderResponse(caller, contents), firstFileName },
    }));
  const truncated = truncatePage(
    { ...page, items },
    MAX_PAGE_BYTES,
    ({ view }) => getResponseBytes(view),
    ({ row }) => getCursorAfter(row),
  );
  return mapPage(truncated, ({ view }) => view);
}
