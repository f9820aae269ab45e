import { rowKeys } from '../../contract/table.ts';
import type { EventType, TollgateEvent } from '../../contract/types/events.ts';
import { toIsoString } from '../lib/clock.ts';
import { digestValues } from '../lib/digest.ts';
import type { Services } from '../services.ts';
import { buildTaskFields, type Task } from '../tasks/task.ts';
import type { OrderRow } from './order.ts';
import { wasConfirmed } from './order-status.ts';
import { getRefunded, needsPriceAcceptance } from './pricing.ts';

/** Written in the transaction that causes the event, and deleted once the event has been dispatched. */
export interface OutboxRow extends Task {
  event: TollgateEvent;
  /** The file set that this event finalizes, whose manifest is then scheduled. The name is stored. */
  seals?: 'inputs' | 'results';
  /** Marks a redelivery of `order.confirmed` after a lease expired. The name is stored. */
  handsOn: boolean;
  /** A ledger entry of the same transaction that is still to be numbered. */
  pendingEntryId?: string;
}

export interface EventDetails {
  /** Distinguishes events of a type that can occur more than once for an order. */
  deduplicationKey?: unknown;
  data?: Pick<TollgateEvent['data'], 'fileId' | 'error'>;
}

/** An order can have several of each, which its version distinguishes. */
const REPEATABLE_TYPES: readonly EventType[] = [
  'order.payment_required',
  'order.refunded',
  'order.inspection_requested',
  'order.inspected',
  'order.inspection_failed',
];

const getVerdictFields = (order: OrderRow): Partial<TollgateEvent['data']> => ({
  verdict: order.inspection?.status === 'PASSED' ? 'PASSED' : 'REJECTED',
  priceAcceptanceRequired: needsPriceAcceptance(order),
});

/** The id is deterministic, so that receivers can deduplicate. */
export function buildEvent(
  services: Services,
  type: EventType,
  order: OrderRow,
  { deduplicationKey, data }: EventDetails = {},
): TollgateEvent {
  const { id: orderId, accountId, kind, status, price, charged, units, usedUnits } = order;
  // A redelivered job repeats its original event exactly.
  const original = type === 'order.confirmed' ? { at: order.confirmedAt, version: order.confirmedVersion } : {};
  const version = original.version ?? order.version;
  const paymentFields = type === 'order.payment_required' && { expiresAt: toIsoString(order.expiresAt) };
  const outcomeFields = type !== 'order.confirmed' &&
    wasConfirmed(order) && { refunded: getRefunded(order), usedUnits };
  return {
    id: `evt_${digestValues(orderId, type, REPEATABLE_TYPES.includes(type) ? version : deduplicationKey)}`,
    type,
    timestamp: toIsoString(original.at ?? services.clock.now()),
    data: {
      orderId,
      version,
      accountId,
      kind,
      status,
      price,
      charged,
      units,
      ...outcomeFields,
      ...paymentFields,
      ...(type === 'order.inspected' && getVerdictFields(order)),
      ...data,
    },
  };
}

function getFinalizedFileSet(type: EventType, order: OrderRow): OutboxRow['seals'] {
  if (type === 'order.confirmed' && order.version === order.confirmedVersion) return 'inputs';
  return type === 'order.completed' && order.lastResult > order.droppedResults ? 'results' : undefined;
}

export function buildOutboxRow(
  services: Services,
  type: EventType,
  order: OrderRow,
  details?: EventDetails,
): OutboxRow {
  const event = buildEvent(services, type, order, details);
  const key = rowKeys.outbox(order.id, `${event.id}#${order.version}`);
  return {
    ...key,
    ...buildTaskFields(services, 'outbox', event.id),
    event,
    seals: getFinalizedFileSet(type, order),
    handsOn: event.data.version !== order.version,
  };
}
