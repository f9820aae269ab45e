import { describe, expect, test } from 'vitest';
import { routes } from '../../contract/routes.ts';
import { declareFile, hashCrc32 } from '../support/bytes.ts';
import { createCaller, runConcurrently } from '../support/caller.ts';
import { createAwsError, isTableWrite } from '../support/faults.ts';
import { startReceiver } from '../support/receiver.ts';
import { DAY, redeploy, useHarness } from './fixture.ts';

const file = declareFile('private-name.txt', 'a');
const otherFile = declareFile('other.txt', 'b');
const kinds = {
  default: { price: 1, pricePerFile: 1, processingSeconds: 365 * DAY },
  inspected: { price: 1, inspect: true },
};

async function createFixture() {
  const harness = await useHarness({ settings: { kinds, orderExpirySeconds: 365 * DAY } });
  const { admin } = harness;
  const [owner, worker] = [await harness.createCustomer({ credits: 100 }), await harness.createWorker()];
  const createWaitingOrder = () => harness.createUploadedOrder(owner, { [file.name]: 'a' });
  const createJob = () => harness.createConfirmedOrder(owner, { [file.name]: 'a' });
  async function claimJob() {
    const { id } = await createJob();
    return { id, leaseToken: (await worker.call('claimJob', id, { leaseSeconds: 43_200 })).lease.token };
  }
  async function createInspection() {
    const order = await harness.createUploadedOrder(owner, { [file.name]: 'a' }, { kind: 'inspected' });
    await harness.ingest();
    return order;
  }
  async function createWebhook() {
    return (await admin.call('createWebhook', { url: (await startReceiver()).url, events: ['order.confirmed'] })).id;
  }
  return { harness, admin, owner, worker, createWaitingOrder, createJob, claimJob, createInspection, createWebhook };
}

const getId = ({ id }) => id;

async function buildNextClaimCase(worker, createWork, responseKey = 'job') {
  await createWork();
  return {
    request: [worker, {}],
    otherBody: { leaseSeconds: 9 },
    applyLaterChange: createWork,
    select: ({ [responseKey]: { order, lease } }) => [order.id, lease],
  };
}

const buildClaimCase = async (worker, createWork) => ({
  request: [worker, (await createWork()).id, {}],
  otherBody: { leaseSeconds: 9 },
  select: ({ order, lease }) => [order.attempt, lease],
});

/**
 * For each route that changes something: the request, another body, and a later change that a repeat must not undo.
 * `select` gives the part of the response that a repeat must return again, which by default is all of it.
 */
const cases = {
  putAccount: ({ admin, owner }) => ({
    request: [admin, owner.id, { privileged: true }],
    otherBody: { privileged: false },
    applyLaterChange: () => admin.call('putAccount', owner.id, { privileged: false }),
  }),
  addCredits: ({ admin, owner, createJob }) => ({
    request: [admin, owner.id, { amount: 5 }],
    otherBody: { amount: 6 },
    applyLaterChange: createJob,
    select: Object.keys,
  }),
  createKey: ({ admin }) => ({
    request: [admin, { role: 'admin' }],
    otherBody: { role: 'worker' },
    applyLaterChange: ({ id }) => admin.call('revokeKey', id),
  }),
  revokeKey: async ({ admin }) => ({ request: [admin, (await admin.call('createKey', { role: 'worker' })).id, {}] }),
  createOrderToken: async ({ owner, createWaitingOrder }) => {
    const { id } = await createWaitingOrder();
    return {
      request: [owner, id, {}],
      otherBody: { allowEdits: true },
      applyLaterChange: (token) => owner.call('revokeOrderToken', id, token.id),
    };
  },
  revokeOrderToken: async ({ owner, createWaitingOrder }) => {
    const { id } = await createWaitingOrder();
    return { request: [owner, id, (await owner.call('createOrderToken', id)).id, {}] };
  },
  createOrder: ({ harness, owner }) => ({
    request: [owner, { files: [file], metadata: { patient: 'private-name' } }],
    otherBody: { files: [] },
    async applyLaterChange({ id, files }) {
      await harness.put(files[0].upload, 'a');
      await owner.call('confirmOrder', id);
      await redeploy(harness, { kinds: { default: { ...kinds.default, extensions: ['stl'] } } });
    },
    select: getId,
  }),
  updateOrder: async ({ owner }) => {
    const { id } = await owner.call('createOrder', { files: [file] });
    return {
      request: [owner, id, { autoConfirm: true }],
      otherBody: { autoConfirm: false },
      applyLaterChange: () => owner.call('updateOrder', id, { autoConfirm: false }),
      select: getId,
    };
  },
  editFiles: async ({ owner, createWaitingOrder }) => {
    const { id } = await createWaitingOrder();
    return {
      request: [owner, id, { add: [file] }],
      otherBody: { add: [otherFile] },
      applyLaterChange: ({ added }) => owner.call('editFiles', id, { remove: added.map(getId) }),
      select: ({ order }) => order.id,
    };
  },
  completeUpload: async ({ owner, createWaitingOrder }) => {
    const { id, files } = await createWaitingOrder();
    return { request: [owner, id, files[0].id, {}], otherBody: { crc32: hashCrc32('b') }, select: getId };
  },
  confirmOrder: async ({ admin, owner, createWaitingOrder }) => {
    const { id, version } = await createWaitingOrder();
    return {
      request: [owner, id, { expectedVersion: version }],
      otherBody: { expectedVersion: version + 1 },
      applyLaterChange: () => admin.call('failOrder', id),
      select: ({ status, order }) => [status, order.id],
    };
  },
  cancelOrder: async ({ owner, createWaitingOrder }) => ({ request: [owner, (await createWaitingOrder()).id, {}] }),
  deleteOrder: async ({ owner, createWaitingOrder }) => ({ request: [owner, (await createWaitingOrder()).id, {}] }),
  waiveOrder: async ({ admin, owner, createWaitingOrder }) => {
    const { id } = await createWaitingOrder();
    return {
      request: [admin, id, {}],
      applyLaterChange: () => owner.call('editFiles', id, { add: [file] }),
      select: ({ waivedAmount }) => waivedAmount,
    };
  },
  refundOrder: async ({ admin, createJob }) => {
    const { id } = await createJob();
    return {
      request: [admin, id, { amount: 1 }],
      otherBody: { amount: 2 },
      applyLaterChange: () => admin.call('completeOrder', id),
      select: ({ refunded }) => refunded,
    };
  },
  eraseAccount: ({ admin, owner }) => ({
    request: [admin, owner.id, {}],
    applyLaterChange: () => admin.call('putAccount', owner.id),
  }),
  applyRetention: async ({ harness, admin, createJob }) => {
    const { id } = await admin.call('completeOrder', (await createJob()).id);
    const setDeleteAfter = (deleteAfterDays) =>
      redeploy(harness, { kinds: { default: { ...kinds.default, deleteAfterDays } } });
    await setDeleteAfter(3650);
    return {
      request: [admin, { orderIds: [id] }],
      otherBody: { orderIds: ['other'] },
      applyLaterChange: () => setDeleteAfter(0),
    };
  },
  claimNextJob: ({ worker, createJob }) => buildNextClaimCase(worker, createJob),
  claimNextInspection: ({ worker, createInspection }) => buildNextClaimCase(worker, createInspection),
  claimNextWork: ({ worker, createInspection }) => buildNextClaimCase(worker, createInspection, 'inspection'),
  claimJob: ({ worker, createJob }) => buildClaimCase(worker, createJob),
  claimInspection: ({ worker, createInspection }) => buildClaimCase(worker, createInspection),
  reportInspection: async ({ owner, worker, createInspection }) => {
    const { id, files } = await createInspection();
    const leaseToken = (await worker.call('claimInspection', id)).lease.token;
    return {
      request: [worker, id, { leaseToken, rejected: [{ fileId: files[0].id, reason: 'private-name' }] }],
      otherBody: { leaseToken },
      applyLaterChange: () => owner.call('editFiles', id, { add: [file] }),
      select: getId,
    };
  },
  retryInspection: async ({ admin, worker, createInspection }) => {
    const { id } = await createInspection();
    return { request: [admin, id, {}], applyLaterChange: () => worker.call('claimInspection', id), select: getId };
  },
  releaseLease: async ({ worker, claimJob }) => {
    const { id, leaseToken } = await claimJob();
    return {
      request: [worker, id, { leaseToken, diagnostics: 'private-name' }],
      otherBody: { leaseToken },
      select: ({ attempt, diagnostics }) => [attempt, diagnostics],
    };
  },
  heartbeat: async ({ worker, claimJob }) => {
    const { id, leaseToken } = await claimJob();
    return {
      request: [worker, id, { leaseToken, leaseSeconds: 5 }],
      otherBody: { leaseToken },
      applyLaterChange: () => worker.call('heartbeat', id, { leaseToken }),
    };
  },
  addResults: async ({ worker, claimJob }) => {
    const { id, leaseToken } = await claimJob();
    return {
      request: [worker, id, { leaseToken, files: [file], replace: true }],
      otherBody: { leaseToken, files: [otherFile] },
      applyLaterChange: () => worker.call('addResults', id, { leaseToken, files: [otherFile], replace: true }),
      select: Object.keys,
    };
  },
  completeOrder: async ({ worker, claimJob }) => {
    const { id, leaseToken } = await claimJob();
    const request = [worker, id, { leaseToken, result: 'private-name' }];
    return { request, otherBody: { leaseToken, result: 2 }, select: ({ result }) => result };
  },
  failOrder: async ({ worker, claimJob }) => {
    const { id, leaseToken } = await claimJob();
    const request = [worker, id, { leaseToken, reason: 'private-name' }];
    return { request, otherBody: { leaseToken }, select: ({ reason }) => reason };
  },
  retryReplication: ({ harness, admin, createJob }) => ({
    request: [admin, {}],
    async applyLaterChange() {
      await redeploy(harness, { replication: { maxAttempts: 1 } });
      const stop = harness.intercept((call, send) =>
        call.operation === 'CopyObject' ? Promise.reject(createAwsError('InvalidRequest', 400)) : send(),
      );
      await createJob();
      await harness.drainQueues().finally(stop);
      expect((await admin.call('listReplication', { status: 'FAILED' })).items).toHaveLength(1);
      harness.logs.length = 0;
    },
  }),
  repairReplication: async ({ harness, admin, createJob }) => {
    const { id, files } = await createJob();
    await harness.drainQueues();
    await harness.s3.deleteObject({ Bucket: 'replica', Key: `orders/${id}/${files[0].id}` });
    return { request: [admin, { files: [{ orderId: id, fileId: files[0].id, target: 'replica' }] }] };
  },
  rebuildJournal: ({ admin }) => ({ request: [admin], applyLaterChange: () => admin.call('rebuildJournal') }),
  createWebhook: ({ admin }) => ({
    request: [admin, { url: 'http://127.0.0.1/unused', events: ['order.expired'] }],
    otherBody: { url: 'http://127.0.0.1/other' },
    applyLaterChange: ({ id }) => admin.call('deleteWebhook', id),
  }),
  updateWebhook: async ({ admin, createWebhook }) => {
    const id = await createWebhook();
    // The first request is a no-op, but must still be recorded.
    return {
      request: [admin, id, { enabled: true }],
      otherBody: { enabled: false },
      applyLaterChange: () => admin.call('updateWebhook', id, { enabled: false }),
    };
  },
  deleteWebhook: async ({ admin, createWebhook }) => ({ request: [admin, await createWebhook(), {}] }),
  rotateWebhookSecret: async ({ admin, createWebhook }) => {
    const id = await createWebhook();
    return { request: [admin, id, {}], applyLaterChange: () => admin.call('rotateWebhookSecret', id) };
  },
  replayDelivery: async ({ harness, admin, createJob, createWebhook }) => {
    const id = await createWebhook();
    await createJob();
    await harness.drainQueues();
    return { request: [admin, id, (await admin.call('listDeliveries', id)).items[0].id, {}] };
  },
};

async function prepareCase(name) {
  const fixture = await createFixture();
  const {
    request,
    otherBody = { other: true },
    applyLaterChange,
    select = (body) => body,
  } = await cases[name](fixture);
  const [caller, ...args] = request;
  const send = (body = args.at(-1)) => caller.try(name, ...args.slice(0, -1), { ...body, idempotencyKey: 'key' });
  return { harness: fixture.harness, send, otherBody, applyLaterChange, select };
}

test('every route that is not a read has a case, and takes a key', () => {
  // These two only compute a response: a price, and signed URLs.
  const reads = ['quote', 'signUploads'];
  // These resume from a checkpoint, and a repeat changes nothing; see test/journal.
  const resumable = ['verifyJournal', 'startRestore', 'continueRestore'];
  const mutating = Object.keys(routes).filter(
    (name) => routes[name].method !== 'GET' && ![...reads, ...resumable].includes(name),
  );
  expect(Object.keys(cases).sort()).toEqual(mutating.sort());
  expect(mutating.filter((name) => !routes[name].idempotencyKey)).toEqual([]);
});

describe.each(Object.keys(cases))('%s', (name) => {
  test('a late repeat changes nothing and returns the outcome, and another body is 422', async () => {
    const { harness, send, otherBody, applyLaterChange, select } = await prepareCase(name);
    const first = await send();
    expect(first.status, first.text).toBeLessThan(300);
    await applyLaterChange?.(first.body);
    await harness.drainQueues();
    harness.clock.advance(3600_000);
    const rows = await harness.scanRows();
    const repeat = await send();
    expect([repeat.status, select(repeat.body)]).toEqual([first.status, select(first.body)]);
    expect((await send(otherBody)).body).toMatchObject({ status: 422, code: 'idempotency_mismatch' });
    expect(await harness.scanRows()).toEqual(rows);
    const records = rows.filter(({ pk, ttl }) => pk.startsWith('IDEMPOTENCY#') && ttl === undefined);
    expect(JSON.stringify(records)).not.toMatch(/private-name|tg_|whsec_|X-Amz/);
  });

  test('concurrent attempts, one of which loses the response to its write, return one outcome', async () => {
    const { harness, send, select } = await prepareCase(name);
    const stop = harness.intercept(async (call, sendToAws) => {
      const response = await sendToAws();
      if (!isTableWrite(call)) return response;
      stop();
      throw createAwsError('InternalServerError', 500);
    });
    const responses = [...(await runConcurrently(3, () => send())), await send()].filter(
      ({ status }) => status !== 503,
    );
    expect(responses.length).toBeGreaterThanOrEqual(3);
    for (const { status, body } of responses) {
      expect([status, select(body)]).toEqual([routes[name].status ?? 200, select(responses[0].body)]);
    }
  });
});

test('the order of keys in the body does not matter, and a rejected request does not consume the key', async () => {
  const { admin, owner } = await createFixture();
  const idempotencyKey = 'key';
  expect((await admin.try('addCredits', owner.id, { amount: -101, idempotencyKey })).status).toBe(409);
  await admin.call('addCredits', owner.id, { amount: 5, note: 'a', idempotencyKey });
  expect(await admin.call('addCredits', owner.id, { note: 'a', amount: 5, idempotencyKey })).toEqual({ balance: 105 });
});

test("a createOrder key identifies one order per account, and the 422 includes that order's id", async () => {
  const { admin, owner } = await createFixture();
  const request = { files: [file], idempotencyKey: 'payment-7' };
  await admin.call('addCredits', owner.id, { amount: 1, idempotencyKey: 'payment-7' });
  const { id } = await owner.call('createOrder', request);
  expect((await admin.call('createOrder', { ...request, accountId: owner.id, kind: 'default' })).id).toBe(id);
  expect((await owner.try('createOrder', { ...request, files: [] })).body).toMatchObject({ status: 422, orderId: id });
});

test("one caller's key reveals nothing to another", async () => {
  const { harness, admin, owner, worker, createJob } = await createFixture();
  const { id } = await createJob();
  const idempotencyKey = 'shared';
  await worker.call('claimJob', id, { idempotencyKey });
  expect((await (await harness.createWorker()).try('claimJob', id, { idempotencyKey })).body.code).toBe('lease_held');
  await owner.call('createOrderToken', id, { idempotencyKey });
  expect((await (await harness.createCustomer()).try('createOrderToken', id, { idempotencyKey })).status).toBe(404);
  const { key } = await admin.call('createKey', { role: 'admin', idempotencyKey });
  expect(
    (await createCaller(harness.transport, key).call('createKey', { role: 'admin', idempotencyKey })).key,
  ).not.toBe(key);
});

test('a poll that finds nothing writes nothing, and its key can still take effect', async () => {
  const { harness, worker, createJob } = await createFixture();
  const claim = () => worker.call('claimNextJob', { idempotencyKey: 'poll' });
  expect((await harness.recordCalls(claim)).filter(isTableWrite)).toEqual([]);
  const { id } = await createJob();
  expect((await claim()).job.order.id).toBe(id);
});

test('an edit of 200 files is atomic: a rejected request changes nothing, and a repeat finishes one that failed midway', async () => {
  const { harness, admin, owner, createWaitingOrder } = await createFixture();
  const { id, files } = await createWaitingOrder();
  await harness.drainQueues();
  const before = await owner.call('getOrder', id);
  const edit = { remove: [files[0].id], add: Array(200).fill(file), idempotencyKey: 'key' };
  const invalidEdit = { ...edit, add: edit.add.with(199, { ...file, slot: 'unknown' }) };
  expect((await owner.try('editFiles', id, invalidEdit)).body.field).toBe('add[199].slot');
  expect(await owner.call('getOrder', id)).toEqual(before);

  let transactionCount = 0;
  const stop = harness.intercept((call, send) =>
    isTableWrite(call) && ++transactionCount === 2
      ? Promise.reject(createAwsError('InternalServerError', 500))
      : send(),
  );
  expect((await owner.try('editFiles', id, edit).finally(stop)).status).toBe(503);
  const { order, added } = await owner.call('editFiles', id, edit);
  expect([order.fileCount, order.files.length, added.length]).toEqual([200, 200, 200]);
  expect(await admin.call('getAccount', owner.id)).toMatchObject({ openBytes: 200 });
});
