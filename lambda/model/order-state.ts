import type { RowKey } from '../../contract/table.ts';
import { isDefined } from '../lib/arrays.ts';
import type { OrderRow } from './order.ts';
import { wasConfirmed } from './order-status.ts';

/**
 * Where the journal keeps each field. `text` may identify a person, so it goes to an object that a deletion erases. An
 * `outcome` field belongs to one attempt, and is kept only once the order has ended. A new field must be listed here.
 */
const FIELD_CLASSES = {
  ...{ id: 'state', accountId: 'state', kind: 'state', status: 'state', version: 'state', termsVersion: 'state' },
  ...{ requestDigest: 'state', idempotencyDigest: 'state', journalledAt: 'state', autoConfirm: 'state' },
  ...{ price: 'state', priceList: 'state', priceBaseline: 'state', units: 'state', usedUnits: 'state' },
  ...{ charged: 'state', paidFrom: 'state', refunded: 'state', lastRefundId: 'state' },
  ...{ waiverLimit: 'state', waived: 'state', totalBytes: 'state', missingSlots: 'state' },
  ...{ maxPrice: 'state', acceptedPrice: 'state', inspection: 'state', inspectionCount: 'state' },
  ...{ lastInput: 'state', removedInputs: 'state', inputSalts: 'state' },
  ...{ createdAt: 'state', expiresAt: 'state', paymentRequiredAt: 'state', confirmedAt: 'state' },
  ...{ confirmedVersion: 'state', deadlineAt: 'state', endedAt: 'state' },
  ...{ retainUntil: 'state', deleteAt: 'state', purgedAt: 'state', deletedAt: 'state' },
  ...{ droppedResults: 'outcome', lastResult: 'outcome', resultSalts: 'outcome' },
  ...{ claimedAt: 'outcome', attempt: 'outcome' },
  ...{ reference: 'text', metadataJson: 'text', resultJson: 'outcomeText', reason: 'outcomeText' },
  ...{ lease: 'omitted', resend: 'omitted', spentKeys: 'omitted', lookAt: 'omitted' },
  ...{ diagnostics: 'omitted', nextRetryAt: 'omitted', generation: 'omitted' },
  ...{ expiryRetryAt: 'omitted', expiryBlockedAt: 'omitted', autoConfirmAt: 'omitted' },
  ...{ duePk: 'omitted', dueAt: 'omitted', ownerPk: 'omitted', statusPk: 'omitted', listSk: 'omitted' },
} as const satisfies Record<Exclude<keyof OrderRow, keyof RowKey>, FieldClass>;

type FieldClass = 'state' | 'outcome' | 'text' | 'outcomeText' | 'omitted';
type Field = keyof typeof FIELD_CLASSES;
type FieldsOf<Class> = Pick<
  OrderRow,
  { [Name in Field]: (typeof FIELD_CLASSES)[Name] extends Class ? Name : never }[Field]
>;

/** Names the object that holds an order's text: `open`, or the time at which an order with outcome text ended. */
export type TextId = 'open' | number;

export type OrderState = FieldsOf<'state'> & Partial<FieldsOf<'outcome'>> & { textId?: TextId };
export type OrderText = FieldsOf<'text' | 'outcomeText'>;

function pickFields<Class extends FieldClass>(order: OrderRow, fieldClass: Class): FieldsOf<Class> {
  const fields = (Object.keys(FIELD_CLASSES) as Field[]).filter((name) => FIELD_CLASSES[name] === fieldClass);
  return Object.fromEntries(fields.map((name) => [name, order[name]])) as FieldsOf<Class>;
}

const hasValues = (fields: object): boolean => Object.values(fields).some(isDefined);

export function getTextId(order: OrderRow): TextId | undefined {
  if (order.endedAt !== undefined && hasValues(pickFields(order, 'outcomeText'))) return order.endedAt;
  return hasValues(pickFields(order, 'text')) ? 'open' : undefined;
}

export function getOrderText(order: OrderRow, textId: TextId): OrderText {
  return { ...pickFields(order, 'text'), ...(textId !== 'open' && pickFields(order, 'outcomeText')) };
}

export function getOrderState(order: OrderRow): OrderState {
  const outcome = order.endedAt !== undefined && pickFields(order, 'outcome');
  const inspection = order.inspection && { ...order.inspection, rejected: undefined };
  return { ...pickFields(order, 'state'), inspection, ...outcome, textId: getTextId(order) };
}

/** Unpaid orders are not journalled, except for their deletion. Nor are leases and the results attached under them. */
export function isJournalledChange(before: OrderRow | undefined, after: OrderRow): boolean {
  if (!wasConfirmed(after) && !after.deletedAt) return false;
  const serializeState = (order: OrderRow): string => JSON.stringify({ ...getOrderState(order), version: undefined });
  return !before || serializeState(before) !== serializeState(after);
}

/** What a deletion removes of the fields that the journal keeps. */
export const ERASED_TEXT: OrderText = {
  reference: undefined,
  metadataJson: undefined,
  resultJson: undefined,
  reason: undefined,
};
