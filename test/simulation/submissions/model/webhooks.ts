import { createHmac } from 'node:crypto';
import { HOUR, SECOND } from '../../engine/scheduler.ts';
import { RETRY_AFTER_SECONDS } from '../actors/receiver.ts';

/** An invocation that meets no fault reads or writes the webhook's row within this time of its request. */
const MAX_STALENESS_MS = 2 * SECOND;

/** Per the Standard Webhooks specification. */
function computeSignature(secret: string, { headers, body }) {
  const key = Buffer.from(secret.replace('whsec_', ''), 'base64');
  const message = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
  return `v1,${createHmac('sha256', key).update(message).digest('base64')}`;
}

/** Every signature is by a secret that the operator received, and a replaced secret signs for 24 more hours. */
export function* checkWebhookSignatures({ receiver: { requests, secrets } }) {
  for (const request of requests) {
    const { at, headers, invocation } = request;
    const signatures = headers['webhook-signature'].split(' ');
    const expectedSignatures = secrets.map(({ secret }) => computeSignature(secret, request));
    if (signatures.some((signature) => !expectedSignatures.includes(signature)))
      yield `${invocation.label} signed with a secret that no response returned`;
    for (const [index, { receivedAt }] of secrets.entries()) {
      const validUntil = (secrets[index + 1]?.requestedAt ?? Infinity) + 24 * HOUR;
      const isValid = (index === 0 || (at > receivedAt + MAX_STALENESS_MS && !invocation.hadFault)) && at < validUntil;
      if (isValid && !signatures.includes(expectedSignatures[index]))
        yield `${invocation.label} did not sign with secret ${index + 1} of ${secrets.length}`;
    }
  }
}

export function* checkGoneEndpoint({ receiver: { requests, enableRequests } }) {
  // An invocation that met a fault may have crashed before it stored the 410, or have been delayed.
  const faultFreeRequests = requests.filter(({ invocation }) => !invocation.hadFault);
  for (const gone of faultFreeRequests.filter(({ status }) => status === 410)) {
    const enabledAt = enableRequests.find(({ receivedAt }) => receivedAt >= gone.at)?.requestedAt ?? Infinity;
    const next = faultFreeRequests.find(({ at }) => at > gone.at + MAX_STALENESS_MS && at < enabledAt);
    if (next) yield `${next.invocation.label} posted to an endpoint that had returned 410 to ${gone.invocation.label}`;
  }
}

/** A duplicate message may cause a concurrent attempt, and a fault may lose the retry time. */
export function* checkRetryAfter({ receiver: { requests } }) {
  for (const [eventId, attempts] of Map.groupBy(requests, ({ headers }) => headers['webhook-id'])) {
    if (attempts.some(({ invocation }) => invocation.hadFault)) continue;
    for (const busy of attempts.filter(({ status }) => status === 429)) {
      const next = attempts.find(({ at }) => at > busy.at + MAX_STALENESS_MS);
      if (next?.at < busy.at + RETRY_AFTER_SECONDS * SECOND - MAX_STALENESS_MS)
        yield `${eventId} was retried after ${next.at - busy.at} ms; Retry-After was ${RETRY_AFTER_SECONDS} s`;
    }
  }
}

/** Once failed deliveries are replayed, the receiver has accepted one `order.confirmed` event for each charge. */
export function* checkWebhookEvents({ receiver, orders }) {
  const events = receiver.requests.filter(({ status }) => status < 300).map(({ body }) => JSON.parse(body));
  for (const { id, charge } of orders.values()) {
    const confirmations = events.filter(({ type, data }) => type === 'order.confirmed' && data.orderId === id);
    const amounts = [...new Map(confirmations.map((event) => [event.id, event.data.charged])).values()];
    if (String(amounts) !== String(charge?.amount ?? ''))
      yield `${id} was charged [${charge?.amount ?? ''}], and its events report [${amounts}]`;
  }
}
