import { rowKeys } from '../../contract/table.ts';
import type { DeliveryAttempt } from '../../contract/types/events.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import type { RetrySchedule } from '../lib/retry.ts';
import { type DeliveryRow, RETRY_PERIOD_MS, type WebhookRow } from '../model/webhook.ts';
import type { Services } from '../services.ts';
import { NOT_DUE } from '../tasks/due.ts';
import { withHeartbeat } from '../tasks/heartbeat.ts';
import { scheduleRetry } from '../tasks/retry.ts';
import { buildTaskVersionCondition, DONE, type TaskResult } from '../tasks/task.ts';
import { postEvent } from './webhook-request.ts';

const SCHEDULE: RetrySchedule = { baseDelaySeconds: 5, maxDelaySeconds: 4 * 3600 };
/**
 * Invisible messages count against SQS's in-flight limit, which one dead endpoint would reach. `sweep` enqueues the
 * later retries.
 */
const MAX_WAIT_IN_QUEUE_MS = 300 * SECOND_MS;
const MAX_LOGGED_ATTEMPTS = 10;
const HTTP_GONE = 410;

const isAccepted = ({ statusCode = 0 }: DeliveryAttempt): boolean => statusCode >= 200 && statusCode < 300;

const appendToLog = ({ log }: DeliveryRow, attempt: DeliveryAttempt): DeliveryAttempt[] =>
  [...log, attempt].slice(-MAX_LOGGED_ATTEMPTS);

/** What `attempt` changes in the endpoint's row, if anything. */
function getHealthChange(
  { failingSince }: WebhookRow,
  attempt: DeliveryAttempt,
  now: number,
): Partial<WebhookRow> | undefined {
  if (isAccepted(attempt)) return failingSince === undefined ? undefined : { failingSince: undefined };
  if (attempt.statusCode === HTTP_GONE) return { disabledAt: now, disabledReason: 'gone' };
  if (failingSince === undefined) return { failingSince: now };
  return now - failingSince >= RETRY_PERIOD_MS ? { disabledAt: now, disabledReason: 'failing' } : undefined;
}

async function endDelivery(
  { table }: Services,
  delivery: DeliveryRow,
  attempt: DeliveryAttempt,
  attempts: number,
): Promise<TaskResult> {
  const status = isAccepted(attempt) ? 'DELIVERED' : 'FAILED';
  await table.write({
    update: delivery,
    set: { status, attempts, log: appendToLog(delivery, attempt), nextRetryAt: undefined, ...NOT_DUE },
    // A success overrides a concurrent failure, but not a replay that has been requested since.
    when: status === 'DELIVERED' ? { generation: delivery.generation } : buildTaskVersionCondition(delivery),
  });
  return DONE;
}

export async function attemptDelivery(services: Services, delivery: DeliveryRow): Promise<TaskResult> {
  const { table, clock } = services;
  const webhook = await table.get<WebhookRow>(rowKeys.webhook(delivery.webhookId));
  if (!webhook) {
    await table.write({ remove: delivery });
    return DONE;
  }
  if (webhook.disabledAt !== undefined) {
    const skipped = { at: toIsoString(clock.now()), error: 'Not sent: the endpoint is disabled.' };
    return endDelivery(services, delivery, skipped, delivery.attempts);
  }
  const response = await withHeartbeat(services, delivery, () => postEvent(clock, webhook, delivery.event));
  const { attempt } = response;
  const health = getHealthChange(webhook, attempt, clock.now());
  // A failure counts only against the state that it was observed in.
  const when = isAccepted(attempt)
    ? {}
    : { disabledAt: undefined, ...(health?.disabledReason !== 'gone' && { failingSince: webhook.failingSince }) };
  if (health) await table.write({ update: webhook, set: health, when });
  if (isAccepted(attempt) || health?.disabledReason || clock.now() >= delivery.giveUpAt) {
    return endDelivery(services, delivery, attempt, delivery.attempts + 1);
  }
  const result = await scheduleRetry(services, delivery, {
    type: 'delivery',
    schedule: SCHEDULE,
    set: { log: appendToLog(delivery, attempt) },
    skippedAttempts: delivery.attemptsBeforeRestart,
    notBefore: Math.min(response.retryAt ?? 0, delivery.giveUpAt),
  });
  return result.status === 'retry' && result.retryAt - clock.now() <= MAX_WAIT_IN_QUEUE_MS ? result : DONE;
}
