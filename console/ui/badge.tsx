import type { ComponentChildren, VNode } from 'preact';
import type { Delivery, OrderStatus, ReplicationStatus } from '../../client/index.ts';
import { toSentenceCase } from './format.ts';

export type Tone = 'neutral' | 'info' | 'success' | 'warning' | 'danger';
type Status = OrderStatus | ReplicationStatus | Delivery['status'];

const tones: Record<Status, Tone> = {
  WAITING: 'warning',
  PROCESSING: 'info',
  COMPLETED: 'success',
  FAILED: 'danger',
  CANCELLED: 'neutral',
  EXPIRED: 'neutral',
  PENDING: 'info',
  RETRYING: 'warning',
  REPLICATED: 'success',
  DELIVERED: 'success',
};

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function StatusBadge({ status }: { status: Status }): VNode {
  return <Badge tone={tones[status]}>{toSentenceCase(status)}</Badge>;
}
