import type { ErasureTask } from './erasure-task.ts';
import type { StoredFile } from './file.ts';
import type { ManifestTask } from './manifest-task.ts';
import type { OrderRow } from './order.ts';
import type { OutboxRow } from './outbox.ts';
import type { PaymentTask } from './payment-task.ts';
import type { PurgeTask, TextPurgeTask } from './purge-task.ts';
import type { DeliveryRow } from './webhook.ts';

export type ReplicationQueueRow = StoredFile | PurgeTask | TextPurgeTask | ManifestTask;
export type OrderInBackoff = OrderRow & { generation: number };
export type DeliverQueueRow = OutboxRow | DeliveryRow | PaymentTask | ErasureTask | OrderInBackoff;

export type ReplicationQueueTask =
  | { type: 'copy'; row: StoredFile }
  | { type: 'purge'; row: PurgeTask | TextPurgeTask }
  | { type: 'manifest'; row: ManifestTask };

export type DeliverQueueTask =
  | { type: 'outbox'; row: OutboxRow }
  | { type: 'delivery'; row: DeliveryRow }
  | { type: 'payment'; row: PaymentTask }
  | { type: 'erasure'; row: ErasureTask }
  | { type: 'backoff'; row: OrderInBackoff };

// Not every stored row names its type. These functions tag a row, so that callers can switch exhaustively.

export function tagReplicationTask(row: ReplicationQueueRow): ReplicationQueueTask {
  if (!('task' in row)) return { type: 'copy', row };
  switch (row.task) {
    case 'purge':
    case 'textPurge':
      return { type: 'purge', row };
    case 'seal':
      return { type: 'manifest', row };
  }
}

export function tagDeliverTask(row: DeliverQueueRow): DeliverQueueTask {
  if ('webhookId' in row) return { type: 'delivery', row };
  if ('event' in row) return { type: 'outbox', row };
  if ('version' in row) return { type: 'backoff', row };
  switch (row.task) {
    case 'payment':
      return { type: 'payment', row };
    case 'erasure':
      return { type: 'erasure', row };
  }
}
