import { Webhook } from 'standardwebhooks';
import type { DeliveryAttempt, TollgateEvent } from '../../contract/types/events.ts';
import manifest from '../../package.json' with { type: 'json' };
import { type Clock, SECOND_MS, toIsoString } from '../lib/clock.ts';
import { toErrorInfo } from '../lib/errors.ts';
import { listReplacedSecrets, type WebhookRow } from '../model/webhook.ts';

const TIMEOUT_MS = 15 * SECOND_MS;

export interface WebhookResponse {
  attempt: DeliveryAttempt;
  /** From `Retry-After`. */
  retryAt?: number;
}

function buildHeaders(webhook: WebhookRow, eventId: string, body: string, now: number): Record<string, string> {
  const secrets = [webhook, ...listReplacedSecrets(webhook, now)];
  return {
    'content-type': 'application/json',
    'user-agent': `tollgate/${manifest.version}`,
    'webhook-id': eventId,
    'webhook-timestamp': String(Math.floor(now / SECOND_MS)),
    'webhook-signature': secrets.map(({ secret }) => new Webhook(secret).sign(eventId, new Date(now), body)).join(' '),
  };
}

/** The header holds a number of seconds or an HTTP date. */
function parseRetryAfter(header: string | null, now: number): number | undefined {
  if (header === null) return undefined;
  return /^\d+$/.test(header) ? now + Number(header) * SECOND_MS : Date.parse(header) || undefined;
}

export async function postEvent(clock: Clock, webhook: WebhookRow, event: TollgateEvent): Promise<WebhookResponse> {
  const sentAt = clock.now();
  const body = JSON.stringify(event);
  try {
    const headers = buildHeaders(webhook, event.id, body, sentAt);
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(webhook.url, { method: 'POST', headers, body, signal, redirect: 'manual' });
    await response.body?.cancel();
    const retryAt = parseRetryAfter(response.headers.get('retry-after'), clock.now());
    return { attempt: { at: toIsoString(sentAt), statusCode: response.status }, retryAt };
  } catch (error) {
    // `fetch` says only "fetch failed", and keeps the reason in `cause`.
    const { type, message } = toErrorInfo((error as Error).cause ?? error);
    return { attempt: { at: toIsoString(sentAt), error: `${type}: ${message}` } };
  }
}
