import { buildListSortKey, type InspectionList, rowKeys } from '../../contract/table.ts';
import type { Inspection } from '../../contract/types/inspection.ts';
import type { Write } from '../aws/expressions.ts';
import { getShard, type ListedRow } from '../aws/listing.ts';
import { toIsoString } from '../lib/clock.ts';
import { getClaimableAt, getWorkType, type InspectionState, type OrderEntry, type OrderRow } from './order.ts';

export interface InspectionEntry extends OrderEntry {
  kind: string;
}

export const CLAIMABLE_PARTITION = 'INSPECTIONS#CLAIMABLE';
export const STALLED_PARTITION = 'INSPECTIONS#STALLED';
export const getStalledPartition = (accountId: string): string => `${STALLED_PARTITION}#${accountId}`;

export const isInspectionClaimable = (order: OrderRow): boolean =>
  getWorkType(order) === 'inspection' && getClaimableAt(order) === undefined;

export const isInspectionStalled = ({ status, inspection }: OrderRow): boolean =>
  status === 'WAITING' && inspection?.stalledAt !== undefined;

export const countRemainingInspections = ({ inspection, inspectionCount = 0 }: OrderRow): number =>
  (inspection?.maxCount ?? Infinity) - inspectionCount;

/** Attempts belong to one file set's inspection, or to the job. */
export const clearAttempts = (order: OrderRow): OrderRow => ({
  ...order,
  ...{ lease: undefined, attempt: undefined, claimedAt: undefined, nextRetryAt: undefined, diagnostics: undefined },
});

export const changeInspection = (order: OrderRow, changes: Partial<InspectionState>): OrderRow =>
  order.inspection ? { ...order, inspection: { ...order.inspection, ...changes } } : order;

/** Discards the verdict, its units and any lease, because they hold for one file set. The caller sets the price. */
export function resetInspection(order: OrderRow): OrderRow {
  if (!order.inspection) return order;
  const { maxCount, declaredUnits } = order.inspection;
  return {
    ...clearAttempts(order),
    units: declaredUnits,
    inspection: { status: 'AWAITING_FILES', maxCount, declaredUnits },
  };
}

export function buildInspectionWrites(before: OrderRow | undefined, after: OrderRow): Write[] {
  const { id: orderId, accountId, kind, listSk, inspection } = after;
  function buildWrites(list: InspectionList, isListed: typeof isInspectionStalled, keys: Partial<ListedRow>): Write[] {
    if (isListed(after) === (before !== undefined && isListed(before))) return [];
    const entry: InspectionEntry = { ...rowKeys.inspectionEntry(orderId, list), ...keys, orderId, kind };
    return [isListed(after) ? { put: entry } : { remove: entry }];
  }
  return [
    ...buildWrites('CLAIMABLE', isInspectionClaimable, {
      statusPk: getShard(CLAIMABLE_PARTITION, orderId),
      listSk: buildListSortKey(inspection?.requestedAt ?? 0, orderId),
    }),
    // It has the order's own sort key, so that the cursors of `listOrders` apply.
    ...buildWrites('STALLED', isInspectionStalled, {
      statusPk: STALLED_PARTITION,
      ownerPk: getStalledPartition(accountId),
      listSk,
    }),
  ];
}

export function toInspectionResponse(order: OrderRow): Inspection | undefined {
  if (!order.inspection) return undefined;
  const { status, requestedAt, stalledAt, inspectedAt, declaredUnits, rejected } = order.inspection;
  return {
    status: getWorkType(order) === 'inspection' && order.lease ? 'RUNNING' : status,
    requestedAt: toIsoString(requestedAt),
    stalledAt: toIsoString(stalledAt),
    inspectedAt: toIsoString(inspectedAt),
    declaredUnits,
    rejected,
    remaining: countRemainingInspections(order),
  };
}
