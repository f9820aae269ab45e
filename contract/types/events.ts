import type { InspectionStatus } from './inspection.ts';
import type { OrderStatus } from './orders.ts';
import type { Cause } from './replication.ts';

export const eventTypes = [
  'order.confirmed',
  'order.completed',
  'order.failed',
  'order.cancelled',
  'order.refunded',
  'order.expired',
  'order.payment_required',
  'order.inspection_requested',
  'order.inspected',
  'order.inspection_failed',
  'order.replicated',
  'replication.failed',
] as const;
export type EventType = (typeof eventTypes)[number];

/** Events outlive a deleted order, so they hold no file name, metadata or result. */
export interface TollgateEvent {
  id: string;
  type: EventType;
  timestamp: string;
  data: {
    orderId: string;
    version: number;
    accountId: string;
    kind: string;
    status: OrderStatus;
    price: number;
    charged?: number;
    /** The total returned so far. Absent from `order.confirmed`. */
    refunded?: number;
    units?: number;
    usedUnits?: number;
    /** In `order.payment_required`: when the order expires if it stays unpaid. */
    expiresAt?: string;
    /** In `order.inspected`. */
    verdict?: Extract<InspectionStatus, 'PASSED' | 'REJECTED'>;
    /** In `order.inspected`: the customer has yet to accept `price`. */
    priceAcceptanceRequired?: boolean;
    fileId?: string;
    error?: Cause;
  };
}

export const webhookDisabledReasons = ['gone', 'failing', 'manual'] as const;
export type WebhookDisabledReason = (typeof webhookDisabledReasons)[number];

export interface Webhook {
  id: string;
  url: string;
  /** Absent: every type. */
  events?: EventType[];
  /** While false, nothing is sent: each event is logged as a FAILED delivery, which can be replayed. */
  enabled: boolean;
  disabledAt?: string;
  /** `gone`: it returned 410. `failing`: it accepted nothing for three days. `manual`: an admin disabled it. */
  disabledReason?: WebhookDisabledReason;
  /** The first failed attempt since the last success. */
  failingSince?: string;
  createdAt: string;
}

export interface DeliveryAttempt {
  at: string;
  statusCode?: number;
  error?: string;
}

export interface Delivery {
  /** The event's id. */
  id: string;
  event: TollgateEvent;
  status: 'PENDING' | 'DELIVERED' | 'FAILED';
  attempts: number;
  nextRetryAt?: string;
  /** The last ten attempts. */
  log: DeliveryAttempt[];
  createdAt: string;
}
