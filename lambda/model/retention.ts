import type { Kind, Settings } from '../../contract/settings.ts';
import type { OrderStatus } from '../../contract/types/orders.ts';
import { DAY_MS } from '../lib/clock.ts';
import type { Services } from '../services.ts';
import { findKind } from './kinds.ts';
import type { OrderRow } from './order.ts';

export type RetentionDeadlines = Pick<OrderRow, 'retainUntil' | 'deleteAt'>;

/** The deadlines that `kind` gives an order that ended at `endedAt`. */
export function calculateDeadlines(kind: Kind | undefined, endedAt: number): RetentionDeadlines {
  const addDays = (days?: number): number | undefined => (days === undefined ? undefined : endedAt + days * DAY_MS);
  return { retainUntil: addDays(kind?.retentionDays), deleteAt: addDays(kind?.deleteAfterDays) };
}

/** Combines the order's stored deadlines with those of the current settings. A missing deadline counts as infinite. */
export function combineDeadlines(
  settings: Settings,
  order: OrderRow,
  select: (stored: number, current: number) => number,
): RetentionDeadlines {
  const kind = findKind(settings, order.kind);
  const current = kind && order.endedAt !== undefined ? calculateDeadlines(kind, order.endedAt) : order;
  function combine(name: keyof RetentionDeadlines): number | undefined {
    const deadline = select(order[name] ?? Infinity, current[name] ?? Infinity);
    return deadline === Infinity ? undefined : deadline;
  }
  return { retainUntil: combine('retainUntil'), deleteAt: combine('deleteAt') };
}

export function endOrder({ settings, clock }: Services, order: OrderRow, status: OrderStatus): OrderRow {
  const endedAt = clock.now();
  return { ...order, status, endedAt, ...calculateDeadlines(findKind(settings, order.kind), endedAt) };
}
