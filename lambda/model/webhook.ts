import { type RowKey, rowKeys } from '../../contract/table.ts';
import type { Delivery, Webhook } from '../../contract/types/events.ts';
import type { ListedRow } from '../aws/listing.ts';
import { DAY_MS, toIsoString } from '../lib/clock.ts';
import { createNotFoundError } from '../lib/errors.ts';
import type { Services } from '../services.ts';
import type { Task } from '../tasks/task.ts';

/** It still signs, beside the current secret, so that the receiver has time to switch. */
interface ReplacedSecret {
  secret: string;
  until: number;
}

export interface WebhookRow extends RowKey, Pick<Webhook, 'id' | 'url' | 'events' | 'disabledReason'> {
  secret: string;
  /** The secret that the latest rotation replaced. */
  previous?: ReplacedSecret;
  /** Those replaced before it, newest first. */
  older?: ReplacedSecret[];
  disabledAt?: number;
  failingSince?: number;
  createdAt: number;
}

export interface DeliveryRow extends Task, ListedRow, Pick<Delivery, 'event' | 'status' | 'log'> {
  webhookId: string;
  createdAt: number;
  giveUpAt: number;
  /** A replay restarts the backoff, and keeps counting attempts. */
  attemptsBeforeRestart?: number;
  ttl: number;
}

export const RETRY_PERIOD_MS: number = 3 * DAY_MS;
const LOG_RETENTION_MS = 30 * DAY_MS;

export const getDeliveriesPartition = (webhookId: string): string => `DELIVERIES#${webhookId}`;

export function buildDeliveryDeadlines(now: number): Pick<DeliveryRow, 'giveUpAt' | 'ttl'> {
  return { giveUpAt: now + RETRY_PERIOD_MS, ttl: Math.ceil((now + LOG_RETENTION_MS) / 1000) };
}

export function listReplacedSecrets({ previous, older = [] }: WebhookRow, now: number): ReplacedSecret[] {
  return (previous ? [previous, ...older] : []).filter(({ until }) => until > now);
}

export function readAllWebhooks({ table }: Services): Promise<WebhookRow[]> {
  return table.queryAll<WebhookRow>({ where: { pk: rowKeys.webhook('').pk } });
}

/** Counts creations, so that a transaction can require that few enough have followed a count of the webhooks. */
export interface WebhookListRow extends RowKey {
  createdCount: number;
}

export function toWebhookResponse({
  id,
  url,
  events,
  disabledAt,
  disabledReason,
  failingSince,
  createdAt,
}: WebhookRow): Webhook {
  const state = { enabled: disabledAt === undefined, disabledAt: toIsoString(disabledAt), disabledReason };
  return { id, url, events, ...state, failingSince: toIsoString(failingSince), createdAt: toIsoString(createdAt) };
}

export function toDeliveryResponse({
  id,
  event,
  status,
  attempts,
  log,
  nextRetryAt,
  createdAt,
}: DeliveryRow): Delivery {
  return { id, event, status, attempts, log, nextRetryAt: toIsoString(nextRetryAt), createdAt: toIsoString(createdAt) };
}

export async function readWebhook({ table }: Services, webhookId: string): Promise<WebhookRow> {
  const webhook = await table.get<WebhookRow>(rowKeys.webhook(webhookId));
  if (!webhook) throw createNotFoundError('webhook');
  return webhook;
}
