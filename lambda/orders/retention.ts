import type { BodyOf, Page, PageQuery, ReplyOf } from '../../contract/types/api.ts';
import type { RetentionAction, RetentionChange } from '../../contract/types/retention.ts';
import { listRows, listShards } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { toIsoString } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { getStagePartition, type OrderRow, type Stage } from '../model/order.ts';
import { findOrder } from '../model/order-queries.ts';
import { combineDeadlines, type RetentionDeadlines } from '../model/retention.ts';
import type { Services } from '../services.ts';
import { buildTombstone } from './close.ts';
import { commitOrder } from './commit.ts';

const ENDED_STAGES: Stage[] = ['COMPLETED', 'FAILED', 'CANCELLED', 'EXPIRED'];

function planRetention(
  services: Services,
  order: OrderRow,
  deadlines: RetentionDeadlines,
): [RetentionAction, OrderRow] {
  const now = services.clock.now();
  const { retainUntil = Infinity, deleteAt = Infinity } = deadlines;
  const changed = { ...order, ...deadlines };
  if (deleteAt <= now) return ['deleted', buildTombstone(services, changed)];
  if (retainUntil <= now && !order.purgedAt) return ['purged', { ...changed, purgedAt: now }];
  return ['scheduled', changed];
}

/** For an order at one of its stored deadlines. A longer setting applies at once, and a shorter one never by itself. */
export function enforceRetention(services: Services, order: OrderRow): Promise<unknown> {
  const [, changed] = planRetention(services, order, combineDeadlines(services.settings, order, Math.max));
  return commitOrder(services, order, changed);
}

/** The deadlines of the current settings that come before the order's own, if any does. */
function findEarlierDeadlines({ settings }: Services, order: OrderRow): RetentionDeadlines | undefined {
  const { retainUntil, deleteAt } = combineDeadlines(settings, order, Math.min);
  const earlier = {
    ...(retainUntil !== order.retainUntil && !order.purgedAt && { retainUntil }),
    ...(deleteAt !== order.deleteAt && { deleteAt }),
  };
  return Object.keys(earlier).length > 0 && !order.deletedAt ? earlier : undefined;
}

export async function listRetentionChanges(services: Services, query: PageQuery): Promise<Page<RetentionChange>> {
  const partitions = ENDED_STAGES.map(getStagePartition).flatMap(listShards);
  const page = await listRows<OrderRow>(services.table, { ...query, index: 'byStatus', partitions, oldestFirst: true });
  const items = page.items.flatMap((order) => {
    const { id: orderId, accountId, kind, endedAt = 0 } = order;
    const earlier = findEarlierDeadlines(services, order);
    if (!earlier) return [];
    const times = { purgeAt: toIsoString(earlier.retainUntil), deleteAt: toIsoString(earlier.deleteAt) };
    return [{ orderId, accountId, kind, endedAt: toIsoString(endedAt), ...times }];
  });
  return { items, cursor: page.cursor };
}

function applyToOrder(services: Services, orderId: string, idempotency: Idempotency): Promise<RetentionAction> {
  return retryOnConflict<RetentionAction>(services.clock, async () => {
    const order = await findOrder(services, orderId);
    const earlier = order && findEarlierDeadlines(services, order);
    if (!earlier) return 'unchanged';
    const deadlines = { ...combineDeadlines(services.settings, order, Math.max), ...earlier };
    const [action, changed] = planRetention(services, order, deadlines);
    return (await commitOrder(services, order, changed, { idempotency, outcome: action })) === CONFLICT
      ? CONFLICT
      : action;
  });
}

/** Each order has its own idempotency record, so a late repeat does not apply settings that have changed since. */
export async function applyRetention(
  services: Services,
  { orderIds }: BodyOf<'applyRetention'>,
  idempotency: Idempotency,
): Promise<ReplyOf<'applyRetention'>> {
  const orders = await mapConcurrently([...new Set(orderIds)], async (orderId) => {
    const item = idempotency.forItem(orderId);
    return { orderId, action: await item.run({ execute: () => applyToOrder(services, orderId, item) }) };
  });
  return { orders };
}
