import { MINUTE, SECOND } from '../../engine/scheduler.ts';

export const RETRY_AFTER_SECONDS = 30;
export const RECEIVER_URL = 'https://hooks.example.com/tollgate';

/** A webhook endpoint and its operator. It logs every request, each secret that it was given, and each re-enabling. */
export function createReceiver(context) {
  const { scheduler, random } = context.sim;
  const receiver = { requests: [], secrets: [], enableRequests: [] };
  let webhookId: string;
  let forcedStatus: number | undefined;

  async function fetchSecret(request: () => Promise<object>) {
    const requestedAt = scheduler.now;
    const { id, secret } = await request();
    webhookId = id;
    receiver.secrets.push({ secret, requestedAt, receivedAt: scheduler.now });
  }

  function handleRequest({ headers, body }) {
    const status = forcedStatus ?? (random.nextBoolean(context.http.faultRate * 3) ? 500 : 204);
    const { now: at, owner: invocation } = scheduler;
    receiver.requests.push({ at, invocation, status, body, headers: Object.fromEntries(new Headers(headers)) });
    context.sim.logTrace(`receiver ${JSON.parse(body).type} ${JSON.parse(body).data.orderId}: ${status}`);
    return new Response(null, { status, headers: status === 429 ? { 'retry-after': RETRY_AFTER_SECONDS } : {} });
  }

  async function enableWebhook() {
    const requestedAt = scheduler.now;
    await context.admin.updateWebhook(webhookId, { enabled: true });
    receiver.enableRequests.push({ requestedAt, receivedAt: scheduler.now });
  }

  async function forceStatusTemporarily(status: number) {
    forcedStatus = status;
    await scheduler.sleep(random.nextLogUniform(10 * SECOND, 5 * MINUTE));
    forcedStatus = undefined;
  }

  return Object.assign(receiver, {
    handleRequest,
    register: () => fetchSecret(() => context.admin.createWebhook({ url: RECEIVER_URL })),
    rotateSecret: () => fetchSecret(() => context.admin.rotateWebhookSecret(webhookId)),
    respondGone: () => forceStatusTemporarily(410).then(enableWebhook),
    respondThrottled: () => forceStatusTemporarily(429),
    async replayFailedDeliveries() {
      await enableWebhook();
      for await (const { id, status } of context.admin.paginate('listDeliveries', webhookId)) {
        if (status === 'FAILED') await context.admin.replayDelivery(webhookId, id);
      }
    },
  });
}
