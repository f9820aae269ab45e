import { wasRemoved } from '../model/file-ids.ts';
import { findOrder } from '../model/order-queries.ts';
import { buildPurgeTask } from '../model/purge-task.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';

/**
 * For an object that was written after its purge. Only a tombstone counts as a deletion: a missing row may mean a
 * restored table, and then the object is the only record left.
 */
export async function purgeIfDeleted(services: Services, orderId: string, fileId?: string): Promise<void> {
  const order = await findOrder(services, orderId);
  if (!order) return;
  const deleted = order.purgedAt || (fileId && wasRemoved(order, fileId));
  if (!deleted) return;
  const purge = buildPurgeTask(services, orderId, fileId ? [fileId] : undefined);
  await services.table.write({ put: purge });
  await enqueueTasks(services, 'replication', [purge]);
}
