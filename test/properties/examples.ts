import { replaceJournal } from '../journal/fixture.ts';
import { declareFile, hashCrc32, hashSha256 } from '../support/bytes.ts';
import type { Harness } from '../support/harness.ts';

export const settings = {
  kinds: {
    default: { price: 1, pricePerUnit: 1, slots: { scan: { required: false, extensions: ['stl'] } } },
    inspected: { price: 1, pricePerUnit: 1, inspect: true },
  },
  maxUnpaidInspectionsPerDay: 1_000_000,
  maxOpenOrders: 1_000_000,
  maxOpenBytes: 2 ** 48,
};

const files = [
  declareFile('a/scan.stl', 'a', { slot: 'scan', contentType: 'model/stl', sha256: hashSha256('a') }),
  declareFile('b.bin', 'b', { multipart: true, crc32: hashCrc32('b') }),
];

/** Returns a factory for each route that creates the required resources and returns a valid request. */
export async function createExampleRequests(harness: Harness) {
  const { admin } = harness;
  const customer = await harness.createCustomer({ credits: 1_000_000 });
  const accountId = customer.id;
  const createWaitingOrder = () => customer.call('createOrder', { files, units: 2 });
  const createPaidOrder = () => harness.createConfirmedOrder(customer, undefined, { units: 2 });
  const page = { limit: '2' };
  const nextClaim = { body: { kinds: ['absent'], leaseSeconds: 5, waitSeconds: 0 } };

  async function buildLeaseRequest(body: object) {
    const { id } = await createPaidOrder();
    return { ids: [id], body: { leaseToken: (await admin.call('claimJob', id)).lease.token, ...body } };
  }

  async function createInspection() {
    const order = await harness.createUploadedOrder(customer, undefined, { kind: 'inspected' });
    await customer.call('confirmOrder', order.id);
    return order;
  }

  async function createWebhook() {
    const { id } = await admin.call('createWebhook', { url: 'http://127.0.0.1/unused', events: ['order.expired'] });
    return id;
  }

  async function deleteAllWebhooks(example: object) {
    for (const { id } of (await admin.call('listWebhooks')).items) await admin.call('deleteWebhook', id);
    return example;
  }

  const journalId = await replaceJournal(harness);
  const paidOrder = await createPaidOrder();
  const storedFileIds = { orderId: paidOrder.id, fileId: paidOrder.files[0].id };
  const buildExample = (createResource, toRequest: (resource) => object) => async () =>
    toRequest(await createResource());
  const toIdRequest = ({ id }) => ({ ids: [id] });
  const toVersionedRequest = ({ id, version }) => ({ ids: [id], body: { expectedVersion: version } });
  const createOnlyWebhook = async () => ({ id: await deleteAllWebhooks({}).then(createWebhook) });

  return {
    health: () => ({}),
    getCaller: () => ({}),
    listKinds: () => ({}),
    quote: () => ({ body: { kind: 'default', files, units: 2 } }),
    putAccount: () => ({ ids: ['someone'], body: { privileged: false } }),
    getAccount: () => toIdRequest(customer),
    listAccounts: () => ({ query: page }),
    listLedger: () => ({ ids: [accountId], query: { ...page, from: '2027-01-01', to: '2027-02-01T00:00:00+01:00' } }),
    addCredits: () => ({ ids: [accountId], body: { amount: 5, note: 'Invoice 7', expiresAt: '2028-01-01T00:00:00Z' } }),
    auditAccount: () => ({ ids: [accountId], query: {} }),
    eraseAccount: buildExample(() => harness.createCustomer(), toIdRequest),
    createKey: () => ({ body: { role: 'account', accountId, label: 'Shop' } }),
    listKeys: () => ({ query: page }),
    revokeKey: buildExample(() => admin.call('createKey', { role: 'worker' }), toIdRequest),
    createOrderToken: () => ({ ids: [paidOrder.id], body: { expiresInSeconds: 60, allowEdits: true } }),
    listOrderTokens: () => ({ ids: [paidOrder.id], query: page }),
    revokeOrderToken: buildExample(
      () => admin.call('createOrderToken', paidOrder.id),
      ({ id }) => ({ ids: [paidOrder.id, id] }),
    ),
    createOrder: () => ({
      body: {
        accountId,
        kind: 'default',
        autoConfirm: false,
        draft: false,
        metadata: { a: [1] },
        files,
        units: 2,
        maxPrice: 9,
      },
    }),
    listOrders: () => ({
      query: {
        ...page,
        status: 'waiting',
        accountId,
        files: 'true',
        expiryBlocked: 'false',
        inspectionStalled: 'true',
      },
    }),
    getOrder: () => toIdRequest(paidOrder),
    updateOrder: buildExample(createWaitingOrder, ({ id }) => ({
      ids: [id],
      body: { autoConfirm: true, units: 3, maxPrice: 9, expectedVersion: 1 },
    })),
    editFiles: buildExample(createWaitingOrder, ({ id, files: [first] }) => ({
      ids: [id],
      body: { add: files, remove: [first.id] },
    })),
    signUploads: buildExample(createWaitingOrder, ({ id, files: [singlePutFile, multipartFile] }) => ({
      ids: [id],
      body: {
        files: [
          { id: singlePutFile.id },
          { id: multipartFile.id, parts: [1], crc32s: [hashCrc32('b')], listStored: true },
        ],
      },
    })),
    completeUpload: buildExample(createWaitingOrder, ({ id, files: [, multipartFile] }) => ({
      ids: [id, multipartFile.id],
      body: { crc32: hashCrc32('b') },
      expectedStatus: 409,
    })),
    confirmOrder: buildExample(
      () => harness.createUploadedOrder(customer, undefined, { units: 2 }),
      toVersionedRequest,
    ),
    cancelOrder: buildExample(createWaitingOrder, ({ id }) => ({ ids: [id], body: { onlyIfWaiting: true } })),
    refundOrder: buildExample(createPaidOrder, ({ id }) => ({ ids: [id], body: { amount: 1, note: 'Goodwill' } })),
    deleteOrder: buildExample(createWaitingOrder, toIdRequest),
    waiveOrder: buildExample(createWaitingOrder, toVersionedRequest),
    getDownload: () => ({ ids: Object.values(storedFileIds), query: { prefer: 'primary' } }),
    listDownloads: () => ({ ids: [paidOrder.id], query: { prefer: 'replica' } }),
    claimNextJob: () => nextClaim,
    claimNextInspection: () => nextClaim,
    claimNextWork: () => nextClaim,
    claimJob: buildExample(createPaidOrder, ({ id }) => ({ ids: [id], body: { leaseSeconds: 5 } })),
    heartbeat: () => buildLeaseRequest({ leaseSeconds: 5, progress: { fraction: 0.5, message: 'Slicing' } }),
    releaseLease: () => buildLeaseRequest({ cause: 'error', reason: 'Busy', diagnostics: 'EBUSY' }),
    addResults: () => buildLeaseRequest({ files }),
    completeOrder: () => buildLeaseRequest({ result: { score: [0.5] }, units: 1 }),
    failOrder: () => buildLeaseRequest({ reason: 'Not a mesh', diagnostics: 'EOF' }),
    claimInspection: buildExample(createInspection, ({ id }) => ({ ids: [id], body: { leaseSeconds: 5 } })),
    reportInspection: buildExample(
      async () => admin.call('claimInspection', (await createInspection()).id),
      ({ order, lease }) => ({
        ids: [order.id],
        body: { leaseToken: lease.token, units: 1, rejected: [{ fileId: order.files[0].id, reason: 'Empty' }] },
      }),
    ),
    retryInspection: buildExample(createInspection, toIdRequest),
    listRetentionChanges: () => ({ query: page }),
    applyRetention: () => ({ body: { orderIds: [paidOrder.id] } }),
    listReplication: () => ({ query: { ...page, status: 'pending' } }),
    getReplicationHealth: () => ({}),
    retryReplication: () => ({ body: storedFileIds }),
    verifyReplication: () => ({ query: { ...page, urls: 'true' } }),
    repairReplication: () => ({ body: { files: [{ ...storedFileIds, target: 'replica' }] } }),
    listJournals: () => ({}),
    verifyJournal: () => ({ body: {} }),
    rebuildJournal: () => ({}),
    startRestore: () => ({ ids: [journalId] }),
    continueRestore: () => ({ ids: [journalId], body: { apply: false } }),
    // The webhooks queue is never delivered in this harness, so nothing is sent to any URL.
    createWebhook: () => deleteAllWebhooks({ body: { url: 'http://127.0.0.1/unused', events: ['order.expired'] } }),
    listWebhooks: () => ({}),
    updateWebhook: buildExample(createOnlyWebhook, ({ id }) => ({ ids: [id], body: { enabled: false } })),
    deleteWebhook: buildExample(createOnlyWebhook, toIdRequest),
    rotateWebhookSecret: buildExample(createOnlyWebhook, toIdRequest),
    listDeliveries: buildExample(createOnlyWebhook, ({ id }) => ({ ids: [id], query: page })),
    replayDelivery: buildExample(createOnlyWebhook, ({ id }) => ({ ids: [id, 'evt_0'], expectedStatus: 404 })),
  };
}
