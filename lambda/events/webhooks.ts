import { limits } from '../../contract/limits.ts';
import { rowKeys } from '../../contract/table.ts';
import type { BodyOf, Page, PageQuery, ReplyOf } from '../../contract/types/api.ts';
import type { Delivery, Webhook } from '../../contract/types/events.ts';
import { atMost, EXISTS, IS_NEW } from '../aws/expressions.ts';
import { listRows, listShards, mapPage } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { DAY_MS } from '../lib/clock.ts';
import { ApiError, createNotFoundError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import {
  type DeliveryRow,
  getDeliveriesPartition,
  listReplacedSecrets,
  readAllWebhooks,
  readWebhook,
  toDeliveryResponse,
  toWebhookResponse,
  type WebhookListRow,
  type WebhookRow,
} from '../model/webhook.ts';
import type { Services } from '../services.ts';
import { buildTaskVersionCondition, enqueueTasks } from '../tasks/task.ts';
import { buildRestart } from './fan-out.ts';
import { validateWebhookUrl } from './webhook-url.ts';

const REPLACED_SECRET_MS = DAY_MS;

const generateSecret = ({ clock }: Services): string =>
  `whsec_${Buffer.from(clock.nonce() + clock.nonce(), 'hex').toString('base64')}`;

export function createWebhook(
  services: Services,
  body: BodyOf<'createWebhook'>,
  idempotency: Idempotency,
): Promise<ReplyOf<'createWebhook'>> {
  const { table, clock } = services;
  const url = validateWebhookUrl(services.settings, body.url);
  return retryOnConflict(clock, async () => {
    const list = await table.get<WebhookListRow>(rowKeys.webhookList());
    const freeCount = limits.webhooks - (await readAllWebhooks(services)).length;
    if (freeCount <= 0) {
      throw new ApiError('too_large', `There may be at most ${limits.webhooks} webhooks. Remove one first.`);
    }
    const id = `whk_${clock.nonce()}`;
    const secret = generateSecret(services);
    const row: WebhookRow = { ...rowKeys.webhook(id), id, url, events: body.events, secret, createdAt: clock.now() };
    const firstList: WebhookListRow = { ...rowKeys.webhookList(), createdCount: 1 };
    const count = list
      ? { update: list, add: { createdCount: 1 }, when: { createdCount: atMost(list.createdCount + freeCount - 1) } }
      : { put: firstList, when: IS_NEW };
    const response = { ...toWebhookResponse(row), secret };
    return (await idempotency.write(response, { put: row }, count)) ? response : CONFLICT;
  });
}

export async function listWebhooks(services: Services): Promise<Page<Webhook>> {
  return { items: (await readAllWebhooks(services)).sort((a, b) => b.createdAt - a.createdAt).map(toWebhookResponse) };
}

export async function updateWebhook(
  services: Services,
  webhookId: string,
  { enabled }: BodyOf<'updateWebhook'>,
  idempotency: Idempotency,
): Promise<Webhook> {
  const webhook = await readWebhook(services, webhookId);
  if (enabled && webhook.disabledAt === undefined) return toWebhookResponse(webhook);
  // Disabling an endpoint that disabled itself acknowledges that, which ends the alarm.
  const set: Partial<WebhookRow> = enabled
    ? { disabledAt: undefined, disabledReason: undefined, failingSince: undefined }
    : { disabledAt: webhook.disabledAt ?? services.clock.now(), disabledReason: 'manual' };
  const response = toWebhookResponse({ ...webhook, ...set });
  if (!(await idempotency.write(response, { update: webhook, set }))) throw createNotFoundError('webhook');
  return response;
}

export async function deleteWebhook(webhookId: string, idempotency: Idempotency): Promise<undefined> {
  if (!(await idempotency.write(undefined, { remove: rowKeys.webhook(webhookId), when: EXISTS })))
    throw createNotFoundError('webhook');
}

export function rotateWebhookSecret(
  services: Services,
  webhookId: string,
  idempotency: Idempotency,
): Promise<ReplyOf<'rotateWebhookSecret'>> {
  const { clock } = services;
  return retryOnConflict(clock, async () => {
    const webhook = await readWebhook(services, webhookId);
    const older = listReplacedSecrets(webhook, clock.now());
    if (older.length >= limits.secretRotations) {
      throw new ApiError(
        'too_large',
        `A webhook's secret may be rotated at most ${limits.secretRotations} times a day.`,
      );
    }
    const secret = generateSecret(services);
    const previous = { secret: webhook.secret, until: clock.now() + REPLACED_SECRET_MS };
    const rotation = { update: webhook, set: { secret, previous, older }, when: { secret: webhook.secret } };
    const response = { ...toWebhookResponse(webhook), secret };
    return (await idempotency.write(response, rotation)) ? response : CONFLICT;
  });
}

export async function listDeliveries(services: Services, webhookId: string, query: PageQuery): Promise<Page<Delivery>> {
  await readWebhook(services, webhookId);
  const partitions = listShards(getDeliveriesPartition(webhookId));
  return mapPage(
    await listRows<DeliveryRow>(services.table, { ...query, index: 'byOwner', partitions }),
    toDeliveryResponse,
  );
}

export async function replayDelivery(
  services: Services,
  { id: webhookId, eventId }: { id: string; eventId: string },
  idempotency: Idempotency,
): Promise<Delivery> {
  const { disabledAt } = await readWebhook(services, webhookId);
  if (disabledAt !== undefined) throw new ApiError('wrong_state', `Webhook ${webhookId} is disabled. Enable it first.`);
  return retryOnConflict(services.clock, async () => {
    const delivery = await services.table.get<DeliveryRow>(rowKeys.delivery(webhookId, eventId));
    if (!delivery) throw createNotFoundError('delivery');
    const set = buildRestart(services, delivery);
    const restarted = { ...delivery, ...set };
    const response = toDeliveryResponse(restarted);
    if (!(await idempotency.write(response, { update: delivery, set, when: buildTaskVersionCondition(delivery) })))
      return CONFLICT;
    await enqueueTasks(services, 'webhooks', [restarted]);
    return response;
  });
}
