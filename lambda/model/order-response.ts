import type { Caller } from '../../contract/types/access.ts';
import type { Order } from '../../contract/types/orders.ts';
import { toIsoString } from '../lib/clock.ts';
import type { Services } from '../services.ts';
import { toFileResponse } from './file.ts';
import { countInputs } from './file-ids.ts';
import { toInspectionResponse } from './inspection.ts';
import { getWorkType, type OrderRow } from './order.ts';
import { groupOrderFiles, type OrderWithFiles, readOrderWithFiles } from './order-queries.ts';
import { getRefunded, getWaiverLimit, needsPriceAcceptance } from './pricing.ts';
import { canReadFile, isOperator } from './visibility.ts';

export const parseStoredJson = <Value>(json?: string): Value | undefined =>
  json === undefined ? undefined : JSON.parse(json);

export function toOrderResponse(caller: Caller, { order, inputs, results }: OrderWithFiles): Order {
  const { id, accountId, kind, status, version, price, charged, waived, autoConfirm, totalBytes, missingSlots } = order;
  const waiverLimit = getWaiverLimit(order);
  const expiryBlockedAt = status === 'WAITING' ? order.expiryBlockedAt : undefined;
  const hasWork = getWorkType(order) !== undefined;
  return {
    ...{ id, accountId, kind, status, version, price, charged, waived, autoConfirm, totalBytes, missingSlots },
    maxPrice: order.maxPrice,
    priceAcceptanceRequired: needsPriceAcceptance(order) || undefined,
    inspection: toInspectionResponse(order),
    waivedAmount: waiverLimit === undefined ? undefined : Math.min(waiverLimit, price),
    refunded: charged === undefined ? undefined : getRefunded(order),
    units: order.units,
    usedUnits: order.usedUnits,
    unit: order.priceList?.unit,
    pricePerUnit: order.priceList?.pricePerUnit,
    reference: order.reference,
    metadata: parseStoredJson(order.metadataJson),
    fileCount: countInputs(order),
    files: inputs.map(toFileResponse),
    results: results.filter((file) => canReadFile(caller, order, file.id)).map(toFileResponse),
    result: parseStoredJson(order.resultJson),
    reason: order.reason,
    diagnostics: isOperator(caller) ? order.diagnostics : undefined,
    progress: hasWork ? order.lease?.progress : undefined,
    createdAt: toIsoString(order.createdAt),
    expiresAt: status === 'WAITING' && !expiryBlockedAt ? toIsoString(order.expiresAt) : undefined,
    expiryBlockedAt: toIsoString(expiryBlockedAt),
    paymentRequiredAt: toIsoString(order.paymentRequiredAt),
    confirmedAt: toIsoString(order.confirmedAt),
    claimedAt: toIsoString(order.claimedAt),
    attempt: order.attempt,
    retryAt: hasWork ? toIsoString(order.nextRetryAt) : undefined,
    deadlineAt: status === 'PROCESSING' ? toIsoString(order.deadlineAt) : undefined,
    endedAt: toIsoString(order.endedAt),
    purgedAt: toIsoString(order.purgedAt),
    deleteAt: toIsoString(order.deleteAt),
  };
}

export async function getOrder(services: Services, caller: Caller, orderId: string): Promise<Order> {
  return toOrderResponse(caller, await readOrderWithFiles(services, caller, orderId));
}

/** The response after a change, built from the file rows that were read before it. */
export function toUpdatedOrderResponse(caller: Caller, order: OrderRow, before: OrderWithFiles): Order {
  return toOrderResponse(caller, groupOrderFiles(order, [...before.inputs, ...before.results]));
}
