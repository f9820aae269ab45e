import type { OrderStatus } from '../../contract/types/orders.ts';
import { ApiError } from '../lib/errors.ts';
import { getTermsVersion, type OrderRow } from './order.ts';

/** The statuses that may follow each status. */
const TRANSITIONS: Record<OrderStatus, readonly OrderStatus[]> = {
  WAITING: ['PROCESSING', 'CANCELLED', 'EXPIRED'],
  PROCESSING: ['COMPLETED', 'FAILED', 'CANCELLED'],
  COMPLETED: [],
  FAILED: [],
  CANCELLED: [],
  EXPIRED: [],
};

/** Callers check the status first, so a failure here is a bug and not a 409. */
export function assertTransition(before: OrderRow, after: OrderRow): void {
  if (before.status === after.status || TRANSITIONS[before.status].includes(after.status)) return;
  throw new Error(`Order ${before.id} cannot change from ${before.status} to ${after.status}.`);
}

export const wasConfirmed = (order: OrderRow): boolean => order.confirmedAt !== undefined;

export function assertNotClosed({ id, status }: OrderRow): void {
  switch (status) {
    case 'CANCELLED':
    case 'EXPIRED':
      throw new ApiError('order_closed', `Order ${id} is ${status}.`);
    case 'WAITING':
    case 'PROCESSING':
    case 'COMPLETED':
    case 'FAILED':
      return;
    default:
      status satisfies never;
  }
}

export function assertStatus(order: OrderRow, status: 'WAITING' | 'PROCESSING'): void {
  assertNotClosed(order);
  if (order.status !== status)
    throw new ApiError('wrong_state', `Order ${order.id} is ${order.status}; this call requires ${status}.`);
}

/** A file's arrival, an inspection, a waiver or a refusal for lack of credit is no change of terms. */
export function assertTermsUnchanged(order: OrderRow, expectedVersion: number = order.version): void {
  assertVersionSince(order, getTermsVersion(order), expectedVersion);
}

/** As `assertTermsUnchanged`, but a verdict is a change too, because it may have set the price. */
export function assertPriceSeen(order: OrderRow, expectedVersion: number = order.version): void {
  assertVersionSince(order, Math.max(getTermsVersion(order), order.inspection?.verdictVersion ?? 0), expectedVersion);
}

function assertVersionSince(order: OrderRow, minVersion: number, expectedVersion: number): void {
  if (expectedVersion >= minVersion && expectedVersion <= order.version) return;
  const current = `it is at version ${order.version}, with a price of ${order.price}`;
  const detail = `expectedVersion: the order has changed since version ${expectedVersion}; ${current}. Read it again.`;
  throw new ApiError('order_changed', detail, { field: 'expectedVersion' });
}
