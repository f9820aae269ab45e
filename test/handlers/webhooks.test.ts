import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { countValues } from '../support/caller.ts';
import { createTestClock } from '../support/harness.ts';
import { startReceiver } from '../support/receiver.ts';
import { DAY, HOUR, useHarness } from './fixture.ts';

async function createWebhookFixture(events?: string[]) {
  // standardwebhooks rejects timestamps that are far from the system time.
  const clock = createTestClock();
  clock.advance(Date.now() - clock.now());
  const harness = await useHarness({ clock });
  const receiver = await startReceiver();
  const webhook = await harness.admin.call('createWebhook', { url: receiver.url, events });
  const getLastDelivery = async () => (await harness.admin.call('listDeliveries', webhook.id)).items[0];
  return { harness, receiver, webhook, getLastDelivery, customer: await harness.createCustomer({ credits: 2 }) };
}

test('each event is delivered once', async () => {
  const { harness, receiver, customer } = await createWebhookFixture();
  const worker = await harness.createWorker();
  const [completed, failed] = [
    await harness.createConfirmedOrder(customer),
    await harness.createConfirmedOrder(customer),
  ];
  await harness.createUploadedOrder(customer, undefined, {
    autoConfirm: true,
    kind: 'default',
    metadata: { name: 'private' },
  });
  await harness.advanceAndSweep(5);
  await harness.advanceAndSweep(HOUR);
  await harness.advanceAndSweep(DAY);
  await worker.call('completeOrder', completed.id);
  await worker.call('failOrder', failed.id);
  await harness.advanceAndSweep(HOUR);
  expect(countValues(receiver.events.map(({ type }) => type))).toEqual({
    'order.confirmed': 2,
    'order.replicated': 2,
    'order.payment_required': 1,
    'order.expired': 1,
    'order.completed': 1,
    'order.failed': 1,
  });
  expect(JSON.stringify(receiver.events)).not.toContain('private');
});

test('order.payment_required says when the order expires, counted from its last file', async () => {
  const { harness, receiver } = await createWebhookFixture(['order.payment_required']);
  const customer = await harness.createCustomer({ credits: 0 });
  const { id } = await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  harness.clock.advance(600_000);
  await harness.drainQueues();
  const expiresAt = new Date(harness.clock.now() + DAY * 1000).toISOString();
  expect(receiver.events).toMatchObject([{ data: { orderId: id, expiresAt } }]);
  expect(await customer.call('getOrder', id)).toMatchObject({ expiresAt });
});

test('a failing endpoint is retried within 10 s, for three days, then disabled until it is enabled', async () => {
  const { harness, receiver, webhook, customer, getLastDelivery } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = (response) => response.writeHead(500).end();
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  const delaySeconds = [];
  for (let delivery = await getLastDelivery(); delivery.status === 'PENDING'; delivery = await getLastDelivery()) {
    delaySeconds.push((Date.parse(delivery.nextRetryAt) - harness.clock.now()) / 1000);
    await harness.advanceAndSweep(delaySeconds.at(-1));
    if ((await getLastDelivery()).attempts === delivery.attempts) await harness.advanceAndSweep(121);
  }
  expect(delaySeconds[0]).toBeLessThan(10);
  expect(delaySeconds.reduce((total, delay) => total + delay)).toBeGreaterThan(3 * DAY - HOUR);
  expect(await getLastDelivery()).toMatchObject({
    status: 'FAILED',
    attempts: receiver.requests.length,
    log: Array(10).fill({ statusCode: 500 }),
  });

  receiver.respond = (response) => response.writeHead(204).end();
  expect((await harness.admin.call('listWebhooks')).items).toMatchObject([
    { enabled: false, disabledReason: 'failing' },
  ]);
  await harness.admin.call('updateWebhook', webhook.id, { enabled: true });
  await harness.admin.call('replayDelivery', webhook.id, receiver.events[0].id);
  await harness.drainQueues();
  expect(await getLastDelivery()).toMatchObject({ status: 'DELIVERED', attempts: receiver.requests.length });
  expect(new Set(receiver.requests.map(({ body }) => body)).size).toBe(1);
});

test('order.confirmed is redelivered when a lease expires', async () => {
  const { harness, receiver, customer } = await createWebhookFixture(['order.confirmed']);
  const { id } = await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  await (await harness.createWorker()).call('claimJob', id);
  await harness.advanceAndSweep(300);
  expect(receiver.events).toEqual([receiver.events[0], receiver.events[0]]);
});

test('a redirect is a failure, and is not followed', async () => {
  const { harness, receiver, customer, getLastDelivery } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = (response) => response.writeHead(307, { location: '/elsewhere' }).end();
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  expect(receiver.requests.map(({ path }) => path)).toEqual(['/hook']);
  expect(await getLastDelivery()).toMatchObject({ status: 'PENDING', log: [{ statusCode: 307 }] });
});

test('an unresponsive endpoint times out without blocking other endpoints or the job', async () => {
  const { harness, receiver, customer, getLastDelivery } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = () => {};
  const healthyReceiver = await startReceiver();
  await harness.admin.call('createWebhook', { url: healthyReceiver.url, events: ['order.confirmed'] });
  await harness.createConfirmedOrder(customer);
  await harness.deliverBatch('events');
  expect(await harness.takeMessages('jobs')).toHaveLength(1);
  const batch = harness.deliverBatch('webhooks');
  await expect.poll(() => healthyReceiver.events, { timeout: 8000 }).toHaveLength(1);
  expect((await getLastDelivery()).attempts).toBe(0);
  await batch;
  expect((await getLastDelivery()).log).toMatchObject([{ error: expect.stringContaining('Timeout') }]);
});

test('after a rotation both secrets verify for a day, then only the new one', async () => {
  const { harness, receiver, webhook, customer } = await createWebhookFixture(['order.confirmed']);
  const { secret } = await harness.admin.call('rotateWebhookSecret', webhook.id);
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  const { body, headers } = receiver.requests[0];
  for (const signingSecret of [webhook.secret, secret])
    expect(new Webhook(signingSecret).verify(body, headers)).toEqual(receiver.events[0]);
  expect(JSON.stringify(await harness.admin.call('listWebhooks'))).not.toContain('whsec_');

  await harness.advanceAndSweep(DAY);
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  const signature = new Webhook(secret).sign(
    receiver.events[1].id,
    new Date(harness.clock.now()),
    receiver.requests[1].body,
  );
  expect(receiver.requests[1].headers['webhook-signature']).toBe(signature);
});

test('each replaced secret signs for its own full day', async () => {
  const { harness, receiver, webhook, customer } = await createWebhookFixture(['order.confirmed']);
  const secrets = [webhook.secret];
  for (const _ of [1, 2]) {
    secrets.push((await harness.admin.call('rotateWebhookSecret', webhook.id)).secret);
    await harness.advanceAndSweep(HOUR);
  }
  async function listSigningSecrets() {
    await harness.createConfirmedOrder(customer);
    await harness.drainQueues();
    const { body, headers } = receiver.requests.at(-1);
    const sign = (secret) => new Webhook(secret).sign(headers['webhook-id'], new Date(harness.clock.now()), body);
    return secrets.filter((secret) => headers['webhook-signature'].split(' ').includes(sign(secret)));
  }
  expect(await listSigningSecrets()).toEqual(secrets);
  await harness.advanceAndSweep(DAY - 2 * HOUR);
  expect(await listSigningSecrets()).toEqual(secrets.slice(1));
});

test('410 disables an endpoint, and the events that it misses can be replayed once it is enabled', async () => {
  const { harness, receiver, webhook, customer, getLastDelivery } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = (response) => response.writeHead(410).end();
  for (const _ of [1, 2]) {
    await harness.createConfirmedOrder(customer);
    await harness.advanceAndSweep(HOUR);
  }
  expect(receiver.requests).toMatchObject([{ headers: { 'user-agent': expect.stringMatching(/^tollgate\/\d/) } }]);
  expect((await harness.admin.call('listWebhooks')).items).toMatchObject([{ enabled: false, disabledReason: 'gone' }]);
  const missed = await getLastDelivery();
  expect(missed).toMatchObject({ status: 'FAILED', attempts: 0 });
  expect((await harness.admin.try('replayDelivery', webhook.id, missed.id)).status).toBe(409);

  receiver.respond = (response) => response.end();
  expect(await harness.admin.call('updateWebhook', webhook.id, { enabled: true })).toMatchObject({ enabled: true });
  await harness.admin.call('replayDelivery', webhook.id, missed.id);
  await harness.drainQueues();
  expect(await getLastDelivery()).toMatchObject({ status: 'DELIVERED', attempts: 1 });
});

test('a success resets the period of failure', async () => {
  const { harness, receiver, customer } = await createWebhookFixture(['order.confirmed']);
  const getFailingSince = async () => (await harness.admin.call('listWebhooks')).items[0].failingSince;
  receiver.respond = (response) => response.writeHead(500).end();
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  expect(await getFailingSince()).toBe(new Date(harness.clock.now()).toISOString());
  receiver.respond = (response) => response.end();
  await harness.advanceAndSweep(10);
  expect(await getFailingSince()).toBeUndefined();
});

test.each([
  { form: 'seconds', format: () => '1000', minSeconds: 1000, maxSeconds: 1000 },
  { form: 'a date', format: (now) => new Date(now + 100_000).toUTCString(), minSeconds: 99, maxSeconds: 100 },
  { form: 'a year', format: () => String(365 * DAY), minSeconds: 3 * DAY, maxSeconds: 3 * DAY },
  { form: 'other text', format: () => 'soon', minSeconds: 5, maxSeconds: 6 },
])('Retry-After as $form sets the next attempt', async ({ format, minSeconds, maxSeconds }) => {
  const { harness, receiver, customer, getLastDelivery } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = (response) => response.writeHead(429, { 'retry-after': format(harness.clock.now()) }).end();
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  const waitSeconds = (Date.parse((await getLastDelivery()).nextRetryAt) - harness.clock.now()) / 1000;
  expect(waitSeconds).toBeGreaterThanOrEqual(minSeconds);
  expect(waitSeconds).toBeLessThanOrEqual(maxSeconds);
  await harness.advanceAndSweep(minSeconds - 1);
  expect(receiver.requests).toHaveLength(1);
  await harness.advanceAndSweep(125);
  expect(receiver.requests).toHaveLength(2);
});

test('a replay keeps the attempt count and restarts the backoff', async () => {
  const { harness, receiver, webhook, customer, getLastDelivery } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = (response) => response.writeHead(500).end();
  await harness.createConfirmedOrder(customer);
  for (const _ of [1, 2, 3, 4]) await harness.advanceAndSweep(60);
  await harness.admin.call('replayDelivery', webhook.id, receiver.events[0].id);
  await harness.drainQueues();
  const { attempts, nextRetryAt } = await getLastDelivery();
  expect(attempts).toBe(5);
  expect(Date.parse(nextRetryAt) - harness.clock.now()).toBeLessThanOrEqual(6000);
});

test('removing an endpoint ends its retries', async () => {
  const { harness, receiver, webhook, customer } = await createWebhookFixture(['order.confirmed']);
  receiver.respond = (response) => response.writeHead(500).end();
  await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  await harness.admin.call('deleteWebhook', webhook.id);
  await harness.advanceAndSweep(HOUR);
  expect(receiver.requests).toHaveLength(1);
  expect((await harness.scanRows()).filter(({ duePk }) => duePk?.startsWith('delivery'))).toEqual([]);
});

test('a deployment accepts only https URLs with a public hostname', async () => {
  const harness = await useHarness({ settings: { allowLoopbackWebhooks: false } });
  const getCreateStatus = async (url) => (await harness.admin.try('createWebhook', { url })).status;
  const invalidUrls = [
    'http://example.com',
    'https://127.0.0.1',
    'https://2130706433',
    'https://[::1]',
    'https://localhost.',
    'https://a.internal',
    'https://u:p@example.com',
    'example.com',
  ];
  for (const url of invalidUrls) expect(await getCreateStatus(url), url).toBe(400);
  // No event is emitted in this test, so the URL is never requested.
  expect(await getCreateStatus('https://hooks.example.com/a?b=1')).toBe(201);
});
