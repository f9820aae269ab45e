import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { buildOpenApiDocument } from '../../contract/openapi/document.ts';
import { routes } from '../../contract/routes.ts';
import { replaceJournal } from '../journal/fixture.ts';
import { declareFile } from '../support/bytes.ts';
import { createCaller, listAllItems } from '../support/caller.ts';
import { createTestHarness, type Harness } from '../support/harness.ts';
import { createResponseValidator } from '../support/openapi.ts';
import { startReceiver } from '../support/receiver.ts';
import { useHarness } from './fixture.ts';

const file = declareFile('a.txt', 'a');

/** Returns lazy factories for the owner's resources. `orderId` is the most recently created order. */
function createResourceFactory(harness: Harness, owner, worker) {
  const factory = {
    accountId: owner.id,
    orderId: undefined,
    trackOrder(order) {
      factory.orderId = order.id;
      return order;
    },
    createOrder: async () => factory.trackOrder(await owner.call('createOrder', { files: [file] })),
    createUploadedOrder: async () => factory.trackOrder(await harness.createUploadedOrder(owner)),
    createJob: async () => factory.trackOrder(await harness.createConfirmedOrder(owner)),
    getFileIds: ({ id, files }) => [id, files[0].id],
    async createInspection() {
      const order = factory.trackOrder(await harness.createUploadedOrder(owner, undefined, { kind: 'inspected' }));
      await owner.call('confirmOrder', order.id);
      return order;
    },
    lease: async (route, { id }) => [id, { leaseToken: (await worker.call(route, id)).lease.token }],
    leaseJob: async () => factory.lease('claimJob', await factory.createJob()),
    replaceJournal: () => replaceJournal(harness),
    async buildRepairRequest() {
      const [orderId, fileId] = factory.getFileIds(await factory.createJob());
      await harness.drainQueues();
      return [{ files: [{ orderId, fileId, target: 'replica' }] }];
    },
    createAccount: async () => (await harness.createCustomer()).id,
    createKey: async () => (await harness.admin.call('createKey', { role: 'worker' })).id,
    async createToken() {
      const { id } = await factory.createOrder();
      return [id, (await owner.call('createOrderToken', id)).id];
    },
    async createWebhook() {
      for (const { id } of (await harness.admin.call('listWebhooks')).items)
        await harness.admin.call('deleteWebhook', id);
      return (await harness.admin.call('createWebhook', { url: (await startReceiver()).url })).id;
    },
    async createDelivery() {
      const webhookId = await factory.createWebhook();
      await factory.createJob();
      await harness.drainQueues();
      return [webhookId, (await harness.admin.call('listDeliveries', webhookId)).items[0].id];
    },
  };
  return factory;
}

const ok = 'ok';

// The expected outcome for each caller. `other` has another account's key, and `otherToken` a token for another order
// of the owner.
// biome-ignore format: a table
const ACCESS_MATRIX = {
  //                      owner other worker token otherToken
  getCaller:             [[ok,  ok,  ok,  ok,  ok ], () => []],
  listKinds:             [[ok,  ok,  ok,  ok,  ok ], () => []],
  quote:                 [[ok,  ok,  403, 403, 403], () => [{ files: [file] }]],
  putAccount:            [[403, 403, 403, 403, 403], (factory) => [factory.accountId, { privileged: false }]],
  getAccount:            [[ok,  404, 403, 403, 403], (factory) => [factory.accountId]],
  listAccounts:          [[403, 403, 403, 403, 403], () => []],
  listLedger:            [[ok,  404, 403, 403, 403], (factory) => [factory.accountId]],
  addCredits:            [[403, 403, 403, 403, 403], (factory) => [factory.accountId, { amount: 1, note: 'gift' }]],
  auditAccount:          [[403, 403, 403, 403, 403], (factory) => [factory.accountId]],
  eraseAccount:          [[403, 403, 403, 403, 403], async (factory) => [await factory.createAccount()]],
  createKey:             [[403, 403, 403, 403, 403], () => [{ role: 'admin' }]],
  listKeys:              [[403, 403, 403, 403, 403], () => []],
  revokeKey:             [[403, 403, 403, 403, 403], async (factory) => [await factory.createKey()]],
  createOrderToken:      [[ok,  404, 403, 403, 403], async (factory) => [(await factory.createOrder()).id]],
  listOrderTokens:       [[ok,  404, 403, 403, 403], async (factory) => (await factory.createToken()).slice(0, 1)],
  revokeOrderToken:      [[ok,  404, 403, 403, 403], (factory) => factory.createToken()],
  createOrder:           [[ok,  404, 403, 403, 403], (factory) => [{ accountId: factory.accountId, files: [file] }]],
  listOrders:            [[ok,  404, ok,  403, 403], (factory) => [{ accountId: factory.accountId, limit: 2 }]],
  getOrder:              [[ok,  404, ok,  ok,  404], async (factory) => [(await factory.createJob()).id]],
  updateOrder:           [[ok,  404, 403, ok,  404], async (factory) => [(await factory.createOrder()).id, { autoConfirm: false }]],
  editFiles:             [[ok,  404, 403, 403, 404], async (factory) => [(await factory.createOrder()).id, { add: [file] }]],
  signUploads:           [[ok,  404, 403, ok,  404], async (factory) => { const [id, fileId] = factory.getFileIds(await factory.createOrder()); return [id, { files: [{ id: fileId }] }]; }],
  completeUpload:        [[ok,  404, 403, ok,  404], async (factory) => factory.getFileIds(await factory.createUploadedOrder())],
  confirmOrder:          [[ok,  404, 403, ok,  404], async (factory) => [(await factory.createUploadedOrder()).id]],
  cancelOrder:           [[ok,  404, 403, 403, 403], async (factory) => [(await factory.createOrder()).id]],
  deleteOrder:           [[ok,  404, 403, 403, 403], async (factory) => [(await factory.createOrder()).id]],
  waiveOrder:            [[403, 403, 403, 403, 403], async (factory) => [(await factory.createOrder()).id]],
  refundOrder:           [[403, 403, 403, 403, 403], async (factory) => [(await factory.createJob()).id, { amount: 1 }]],
  getDownload:           [[ok,  404, ok,  ok,  404], async (factory) => factory.getFileIds(await factory.createUploadedOrder())],
  listDownloads:         [[ok,  404, ok,  ok,  404], async (factory) => [(await factory.createUploadedOrder()).id]],
  claimNextJob:          [[403, 403, ok,  403, 403], () => []],
  claimJob:              [[403, 403, ok,  403, 403], async (factory) => [(await factory.createJob()).id]],
  heartbeat:             [[403, 403, ok,  403, 403], (factory) => factory.leaseJob()],
  addResults:            [[403, 403, ok,  403, 403], async (factory) => [(await factory.createJob()).id, { files: [file] }]],
  completeOrder:         [[403, 403, ok,  403, 403], (factory) => factory.leaseJob()],
  failOrder:             [[403, 403, ok,  403, 403], (factory) => factory.leaseJob()],
  releaseLease:          [[403, 403, ok,  403, 403], (factory) => factory.leaseJob()],
  claimNextInspection:   [[403, 403, ok,  403, 403], () => []],
  claimInspection:       [[403, 403, ok,  403, 403], async (factory) => [(await factory.createInspection()).id]],
  reportInspection:      [[403, 403, ok,  403, 403], async (factory) => factory.lease('claimInspection', await factory.createInspection())],
  retryInspection:       [[403, 403, 403, 403, 403], async (factory) => [(await factory.createInspection()).id]],
  claimNextWork:         [[403, 403, ok,  403, 403], () => []],
  listRetentionChanges:  [[403, 403, 403, 403, 403], () => []],
  applyRetention:        [[403, 403, 403, 403, 403], async (factory) => [{ orderIds: [(await factory.createJob()).id] }]],
  listReplication:       [[403, 403, 403, 403, 403], () => []],
  getReplicationHealth:  [[403, 403, 403, 403, 403], () => []],
  retryReplication:      [[403, 403, 403, 403, 403], () => [{}]],
  verifyReplication:     [[403, 403, 403, 403, 403], () => [{ urls: true, limit: 3 }]],
  repairReplication:     [[403, 403, 403, 403, 403], (factory) => factory.buildRepairRequest()],
  listJournals:          [[403, 403, 403, 403, 403], () => []],
  verifyJournal:         [[403, 403, 403, 403, 403], () => [{}]],
  rebuildJournal:        [[403, 403, 403, 403, 403], () => []],
  startRestore:          [[403, 403, 403, 403, 403], async (factory) => [await factory.replaceJournal()]],
  continueRestore:       [[403, 403, 403, 403, 403], async (factory) => [await factory.replaceJournal(), {}]],
  createWebhook:         [[403, 403, 403, 403, 403], () => [{ url: 'http://127.0.0.1/hook', events: ['order.expired'] }]],
  listWebhooks:          [[403, 403, 403, 403, 403], () => []],
  updateWebhook:         [[403, 403, 403, 403, 403], async (factory) => [await factory.createWebhook(), { enabled: false }]],
  deleteWebhook:         [[403, 403, 403, 403, 403], async (factory) => [await factory.createWebhook()]],
  rotateWebhookSecret:   [[403, 403, 403, 403, 403], async (factory) => [await factory.createWebhook()]],
  listDeliveries:        [[403, 403, 403, 403, 403], async (factory) => (await factory.createDelivery()).slice(0, 1)],
  replayDelivery:        [[403, 403, 403, 403, 403], (factory) => factory.createDelivery()],
};

describe('every route, with every credential', () => {
  const validateResponse = createResponseValidator(buildOpenApiDocument());
  const actors = {};
  let harness: Harness;

  beforeAll(async () => {
    harness = await createTestHarness({
      settings: { kinds: { default: { price: 1 }, inspected: { price: 1, inspect: true } } },
    });
    const owner = await harness.createCustomer({ credits: 1000 });
    const otherOrder = await owner.call('createOrder', { files: [file] });
    Object.assign(actors, {
      owner,
      otherOrder,
      otherCustomer: await harness.createCustomer(),
      worker: await harness.createWorker(),
    });
  });
  afterAll(() => harness.close());

  const createTokenCaller = async (orderId) =>
    createCaller(harness.transport, (await actors.owner.call('createOrderToken', orderId)).token);

  test('is in the access matrix, unless it is public', () => {
    const protectedRoutes = Object.keys(routes).filter((name) => routes[name].roles !== 'public');
    expect(Object.keys(ACCESS_MATRIX).sort()).toEqual(protectedRoutes.sort());
    expect(Object.keys(routes).filter((name) => !protectedRoutes.includes(name))).toEqual(['health']);
  });

  test.each(Object.entries(ACCESS_MATRIX))(
    '%s responds as the access matrix and the OpenAPI document specify',
    async (name, [expected, buildArguments]) => {
      const outcomes = [];
      const callerFactories = [
        () => actors.owner,
        () => actors.otherCustomer,
        () => actors.worker,
        (factory) => createTokenCaller(factory.orderId ?? actors.otherOrder.id),
        () => createTokenCaller(actors.otherOrder.id),
        () => createCaller(harness.transport),
        () => createCaller(harness.transport, `${harness.admin.key.slice(0, -8)}00000000`),
        () => harness.admin,
      ];
      let factory = createResourceFactory(harness, actors.owner, actors.worker);
      let args = await buildArguments(factory);
      for (const getCaller of callerFactories) {
        const response = await (await getCaller(factory)).try(name, ...args);
        expect(validateResponse(name, response)).toEqual([]);
        outcomes.push(response.status < 300 ? ok : response.status);
        // The resources are reused after a rejection, so the admin's success shows that the rejection changed nothing.
        if (response.status >= 300) continue;
        factory = createResourceFactory(harness, actors.owner, actors.worker);
        args = await buildArguments(factory);
      }
      expect(outcomes).toEqual([...expected, 401, 401, ok]);
    },
  );
});

test("listOrders returns only the caller's orders, even with another account's cursor", async () => {
  const harness = await useHarness();
  const [first, second] = [await harness.createCustomer(), await harness.createCustomer()];
  const ownOrder = await harness.createUploadedOrder(second);
  for (const _ of [1, 2]) {
    harness.clock.advance(1);
    await harness.createUploadedOrder(first);
  }
  const { cursor } = await first.call('listOrders', { limit: 1 });
  expect((await second.call('listOrders', { cursor })).items.map(({ id }) => id)).toEqual([ownOrder.id]);
  expect(await listAllItems(harness.admin, 'listOrders', [], { limit: 1 })).toHaveLength(3);
});

test('the same Idempotency-Key creates separate orders in separate accounts', async () => {
  const harness = await useHarness();
  const createAsNewCustomer = async () =>
    (await harness.createCustomer()).call('createOrder', { files: [file], idempotencyKey: 'same' });
  expect((await createAsNewCustomer()).id).not.toBe((await createAsNewCustomer()).id);
});

test('a revoked key is rejected within 30 s, and its secret is never listed or stored', async () => {
  const harness = await useHarness();
  const { id, key } = await harness.admin.call('createKey', { role: 'worker', label: 'gpu' });
  const worker = createCaller(harness.transport, key);
  await worker.call('getCaller');
  const listedKeys = await listAllItems(harness.admin, 'listKeys');
  expect(listedKeys).toContainEqual({ id, role: 'worker', label: 'gpu', createdAt: expect.any(String) });
  expect(JSON.stringify([listedKeys, await harness.scanRows()])).not.toContain(key.slice(-32));
  await harness.admin.call('revokeKey', id);
  harness.clock.advance(30_000);
  expect((await worker.try('getCaller')).status).toBe(401);
});

test('an order token with allowEdits can edit files until it expires', async () => {
  const harness = await useHarness();
  const owner = await harness.createCustomer();
  const { id } = await owner.call('createOrder', { draft: true, files: [] });
  const { token } = await owner.call('createOrderToken', id, { allowEdits: true, expiresInSeconds: 5 });
  const tokenCaller = createCaller(harness.transport, token);
  expect((await tokenCaller.try('confirmOrder', id)).body.code).toBe('order_incomplete');
  await harness.put((await tokenCaller.call('editFiles', id, { add: [file] })).added[0].upload, 'a');
  expect(await tokenCaller.call('confirmOrder', id)).toMatchObject({ status: 'PROCESSING' });
  harness.clock.advance(4999);
  expect((await tokenCaller.try('confirmOrder', id)).status).toBe(200);
  harness.clock.advance(1);
  expect((await tokenCaller.try('confirmOrder', id)).status).toBe(401);
});

test('the 402 for an order token does not disclose the balance', async () => {
  const harness = await useHarness({ settings: { kinds: { default: { price: 100 } } } });
  const owner = await harness.createCustomer({ credits: 37 });
  const { id } = await harness.createUploadedOrder(owner);
  const tokenCaller = createCaller(harness.transport, (await owner.call('createOrderToken', id)).token);
  expect((await owner.try('confirmOrder', id)).body.detail).toContain('37');
  expect((await tokenCaller.try('confirmOrder', id)).body).toMatchObject({
    status: 402,
    detail: expect.not.stringContaining('37'),
  });
});

test("an owner can list and revoke an order's unexpired tokens, but cannot revoke other keys", async () => {
  const harness = await useHarness();
  const owner = await harness.createCustomer();
  const [{ id }, other] = [await harness.createUploadedOrder(owner), await harness.createUploadedOrder(owner)];
  const { token: keptSecret, ...kept } = await owner.call('createOrderToken', id, { allowEdits: true });
  const revoked = await owner.call('createOrderToken', id);
  await owner.call('createOrderToken', id, { expiresInSeconds: 5 });
  expect((await owner.try('revokeOrderToken', id, revoked.id)).status).toBe(204);
  for (const keyId of [
    (await owner.call('createOrderToken', other.id)).id,
    (await harness.admin.call('getCaller')).keyId,
  ])
    expect((await owner.try('revokeOrderToken', id, keyId)).status).toBe(404);
  harness.clock.advance(10_000);
  expect(await listAllItems(owner, 'listOrderTokens', [id])).toEqual([kept]);
  expect((await createCaller(harness.transport, revoked.token).try('getOrder', id)).status).toBe(401);
  expect((await createCaller(harness.transport, keptSecret).try('getOrder', id)).status).toBe(200);
});

test('revoking a key invalidates the order tokens that it created', async () => {
  const harness = await useHarness();
  const owner = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(owner);
  const tokenCaller = createCaller(harness.transport, (await owner.call('createOrderToken', id)).token);
  await tokenCaller.call('getOrder', id);
  await harness.admin.call('revokeKey', (await owner.call('getCaller')).keyId);
  harness.clock.advance(30_000);
  expect((await tokenCaller.try('getOrder', id)).status).toBe(401);
});

test("a custom domain's base path is not part of the route", async () => {
  const harness = await useHarness();
  const path = '/uploads/v1/me';
  const headers = { Authorization: `Bearer ${harness.admin.key}` };
  const mappingFields = { resource: '/{proxy+}', pathParameters: { proxy: 'v1/me' }, requestContext: { path } };
  expect(await harness.invoke('api', { httpMethod: 'GET', path, headers, ...mappingFields })).toMatchObject({
    statusCode: 200,
  });
});

test('CORS headers are sent only for listed origins, including on errors', async () => {
  const harness = await useHarness({ settings: { corsOrigins: ['https://App.example.com/'] } });
  const anonymousCaller = createCaller(harness.transport);
  const getAllowedOrigin = async (method, origin) =>
    (await anonymousCaller.raw({ method, path: '/v1/orders', headers: { Origin: origin } })).headers[
      'access-control-allow-origin'
    ];
  expect(await getAllowedOrigin('OPTIONS', 'https://app.example.com')).toBe('https://app.example.com');
  expect(await getAllowedOrigin('GET', 'https://app.example.com')).toBe('https://app.example.com');
  expect(await getAllowedOrigin('OPTIONS', 'https://other.example.com')).toBeUndefined();
});
