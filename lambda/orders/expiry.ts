import { MAX_EXPIRY_PERIODS } from '../../contract/limits.ts';
import type { Settings } from '../../contract/settings.ts';
import { SECOND_MS } from '../lib/clock.ts';
import type { OrderRow } from '../model/order.ts';

/** When a WAITING order expires if it makes no progress after `progressAt`. */
export function calculateExpiry({ orderExpirySeconds }: Settings, createdAt: number, progressAt: number): number {
  const periodMs = orderExpirySeconds * SECOND_MS;
  return Math.min(progressAt + periodMs, createdAt + MAX_EXPIRY_PERIODS * periodMs);
}

/** Uploads do not write the order row, so its `expiresAt` may not reflect their progress yet. */
export function extendExpiry(settings: Settings, order: OrderRow, progressTimes: readonly number[]): number {
  return Math.max(order.expiresAt, calculateExpiry(settings, order.createdAt, Math.max(0, ...progressTimes)));
}
