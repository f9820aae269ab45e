import { buildListSortKey, type RowKey, rowKeys } from '../../contract/table.ts';
import type { TollgateEvent } from '../../contract/types/events.ts';
import { IS_NEW } from '../aws/expressions.ts';
import { getShard } from '../aws/listing.ts';
import { isDefined } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { buildDeliveryDeadlines, type DeliveryRow, getDeliveriesPartition, readAllWebhooks } from '../model/webhook.ts';
import type { Services } from '../services.ts';
import { buildTaskFields, buildTaskVersionCondition, buildTimeoutKeys, enqueueTasks } from '../tasks/task.ts';

/** The fields that make a delivery due again, under a new generation so that any older message is dropped. */
export function buildRestart(services: Services, delivery: DeliveryRow): Partial<DeliveryRow> {
  return {
    status: 'PENDING',
    generation: delivery.generation + 1,
    attemptsBeforeRestart: delivery.attempts,
    nextRetryAt: undefined,
    ...buildDeliveryDeadlines(services.clock.now()),
    ...buildTimeoutKeys(services, 'delivery', delivery.id),
  };
}

function restartDelivery(services: Services, key: RowKey): Promise<DeliveryRow | undefined> {
  const { table, clock } = services;
  return retryOnConflict(clock, async () => {
    const delivery = await table.get<DeliveryRow>(key);
    if (!delivery) return undefined;
    const restart = { update: key, set: buildRestart(services, delivery), when: buildTaskVersionCondition(delivery) };
    return (await table.update<DeliveryRow>(restart)) ?? CONFLICT;
  });
}

/**
 * Creates one delivery for each subscribed endpoint. An existing delivery is restarted only if `isRedelivery` is true.
 */
export async function fanOutEvent(services: Services, event: TollgateEvent, isRedelivery = false): Promise<void> {
  const subscribed = (await readAllWebhooks(services)).filter(({ events }) => events?.includes(event.type) ?? true);
  const createdAt = services.clock.now();
  const created = await mapConcurrently(subscribed, async ({ id: webhookId }) => {
    const delivery: DeliveryRow = {
      ...rowKeys.delivery(webhookId, event.id),
      ...buildTaskFields(services, 'delivery', event.id),
      ...buildDeliveryDeadlines(createdAt),
      ...{ webhookId, event, createdAt, status: 'PENDING', log: [] },
      ownerPk: getShard(getDeliveriesPartition(webhookId), event.id),
      listSk: buildListSortKey(createdAt, event.id),
    };
    if (await services.table.write({ put: delivery, when: IS_NEW })) return delivery;
    return isRedelivery ? restartDelivery(services, delivery) : undefined;
  });
  await enqueueTasks(services, 'webhooks', created.filter(isDefined));
}
