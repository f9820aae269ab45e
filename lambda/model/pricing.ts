import { GiB, limits } from '../../contract/limits.ts';
import type { Kind } from '../../contract/settings.ts';
import { createInvalidError } from '../lib/errors.ts';
import { countInputs } from './file-ids.ts';
import type { OrderRow, PriceList } from './order.ts';

export function getPriceList({ price, pricePerFile, pricePerGiB, pricePerUnit, unit }: Kind): PriceList {
  return { price, pricePerFile, pricePerGiB, pricePerUnit: pricePerUnit || undefined, unit };
}

export const priceUnits = (priceList: PriceList | undefined, units = 0): number =>
  (priceList?.pricePerUnit ?? 0) * units;

/** The price without units. */
export function calculatePrice(priceList: PriceList, fileCount: number, totalBytes: number): number {
  return priceList.price + priceList.pricePerFile * fileCount + priceList.pricePerGiB * Math.ceil(totalBytes / GiB);
}

export const getPriceBaseline = (order: OrderRow): NonNullable<OrderRow['priceBaseline']> =>
  order.priceBaseline ?? { price: order.price, fileCount: countInputs(order), totalBytes: order.totalBytes };

/** The price of `order` with other files, under the price list that it was created with. */
export function calculateEditedPrice(order: OrderRow, kind: Kind, fileCount: number, totalBytes: number): number {
  const { priceList, units } = order;
  if (priceList) return calculatePrice(priceList, fileCount, totalBytes) + priceUnits(priceList, units);
  // Format 1 stored no price list, so the current one prices only what the edits add.
  const baseline = getPriceBaseline(order);
  const currentPrice = calculatePrice(kind, fileCount, totalBytes);
  const increase = Math.max(0, currentPrice - calculatePrice(kind, baseline.fileCount, baseline.totalBytes));
  return Math.min(currentPrice, baseline.price + increase);
}

/** Format 1 stored only `waived`, for the price at that time. */
export const getWaiverLimit = (order: OrderRow): number | undefined =>
  order.waiverLimit ?? (order.waived ? order.price : undefined);

/** Raises the order's waiver to `amount`. A waiver never shrinks. */
export const applyWaiver = (order: OrderRow, amount: number): OrderRow => ({
  ...order,
  waiverLimit: Math.max(getWaiverLimit(order) ?? 0, amount),
});

export const getAmountDue = (order: OrderRow): number => Math.max(0, order.price - (getWaiverLimit(order) ?? 0));

/** For a request that sets the price: its response shows that price to the customer. */
export const resetAcceptedPrice = (order: OrderRow): OrderRow => ({
  ...order,
  acceptedPrice: order.maxPrice ?? (order.inspection && order.price),
});

export const needsPriceAcceptance = (order: OrderRow): boolean =>
  order.status === 'WAITING' && order.price > (order.acceptedPrice ?? Infinity) && getAmountDue(order) > 0;

/** Whether only files or credit can still be lacking for a charge that no customer is asked about. */
export const isClearedForCharge = (order: OrderRow): boolean =>
  (order.inspection?.status ?? 'PASSED') === 'PASSED' && !needsPriceAcceptance(order);

/** The order with other units, at the price that they give it. */
export function applyUnits(order: OrderRow, units: number): OrderRow {
  const price = order.price + priceUnits(order.priceList, units - (order.units ?? 0));
  assertUnitsAffordable(price);
  return { ...order, units, price };
}

/** Format 1 stored no figure: it refunded every FAILED order in full, and no other. */
export const getRefunded = ({ refunded, status, charged = 0 }: OrderRow): number =>
  refunded ?? (status === 'FAILED' ? charged : 0);

/** What the order has cost so far, which is also the most that can still be refunded. */
export const getNetCost = (order: OrderRow): number => (order.charged ?? 0) - getRefunded(order);

export function assertUnitsAffordable(price: number): void {
  if (price <= limits.amount) return;
  throw createInvalidError('units', `would make the price ${price}; the maximum is ${limits.amount}`);
}
