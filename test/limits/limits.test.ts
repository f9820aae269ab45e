import { afterAll, expect, onTestFinished, test } from 'vitest';
import { GiB, limits, MiB } from '../../contract/limits.ts';
import { rowKeys } from '../../contract/table.ts';
import { buildNestedJson } from '../properties/arbitraries.ts';
import { countValues, createCaller, runConcurrently } from '../support/caller.ts';
import { createTestHarness } from '../support/harness.ts';
import { startReceiver } from '../support/receiver.ts';
import { createFailedFileRow, declareFiles, markFilesFailed, permissiveSettings } from './fixture.ts';
import { parseQuantity, readTableRows, stripBackticks } from './manual.ts';

const rows = readTableRows('Limit').map(([label, value, whenExceeded, name]) => ({
  label,
  value: parseQuantity(value),
  whenExceeded,
  name: stripBackticks(name),
}));

const kinds = {
  ...permissiveSettings.kinds,
  expensive: { price: limits.amount - 1, pricePerFile: 1 },
  metered: { price: 0, pricePerUnit: 1 },
  inspected: { price: 1, inspect: true },
  slowRetries: { price: 1, retryDelaySeconds: limits.retryDelaySeconds - 1 },
};
const harness = await createTestHarness({ settings: { ...permissiveSettings, kinds } });
afterAll(() => harness.close());
const { admin } = harness;
const customer = await harness.createCustomer({ credits: 1000 });

const DAY_MS = 86_400_000;
const formatTimeInDays = (days: number) => new Date(harness.clock.now() + days * DAY_MS).toISOString();
const buildText = (length: number) => 'x'.repeat(length);
const buildJson = (bytes: number) => ({ a: `é${buildText(bytes - '{"a":"é"}'.length - 1)}` });
const tryCreateOrder = (files, overrides = {}) => customer.try('createOrder', { files, ...overrides });
const createOrder = (files) => customer.call('createOrder', { files });
const quoteFile = (fields: object) => customer.try('quote', { files: declareFiles(1, fields) });
const createJob = async () => (await harness.createConfirmedOrder(customer)).id;
const completeJob = async (result: unknown) => admin.try('completeOrder', await createJob(), { result });

const claimJob = async (id: string) => (await admin.call('claimJob', id)).lease.token;

/** Rejects each of `fileCount` files with `reason`. Resolves to the reasons that the order then shows. */
async function rejectFiles(fileCount: number, reason: string) {
  const contents = Object.fromEntries(Array.from({ length: fileCount }, (_, index) => [`${index}`, 'a']));
  const { id, files } = await harness.createUploadedOrder(customer, contents, { kind: 'inspected' });
  await customer.call('confirmOrder', id);
  const leaseToken = (await admin.call('claimInspection', id)).lease.token;
  const rejected = files.map((file) => ({ fileId: file.id, reason }));
  const { inspection } = await admin.call('reportInspection', id, { leaseToken, rejected });
  return inspection.rejected.map((file) => file.reason);
}

/** Asserts that each call succeeds at the limit, and fails with a documented status at the limit plus one. */
const checkBoundary =
  (...calls: ((value: number) => Promise<{ status: number }>)[]) =>
  async (limit: number, whenExceeded: string) => {
    for (const call of calls) {
      const responseAtLimit = await call(limit);
      expect(responseAtLimit.status, responseAtLimit.text).toBeLessThan(300);
      expect(whenExceeded.match(/\d{3}/g)).toContain(String((await call(limit + 1)).status));
    }
  };

async function createFailingWebhook() {
  const receiver = await startReceiver();
  receiver.respond = (response) => response.writeHead(500).end();
  const isolatedHarness = await createTestHarness();
  onTestFinished(() => isolatedHarness.close());
  const { id } = await isolatedHarness.admin.call('createWebhook', { url: receiver.url, events: ['order.confirmed'] });
  await isolatedHarness.createConfirmedOrder(await isolatedHarness.createCustomer());
  await isolatedHarness.drainQueues();
  return {
    isolatedHarness,
    id,
    receiver,
    getDelivery: async () => (await isolatedHarness.admin.call('listDeliveries', id)).items[0],
  };
}

/** Each check takes its value from docs/settings.md, so it fails if a limit changes only in the code. */
const LIMIT_CHECKS = {
  bodyBytes: checkBoundary((bytes) => admin.raw({ method: 'PUT', path: '/v1/accounts/a', body: '{}'.padEnd(bytes) })),
  // Within the limit the body reaches validation, which refuses a list as `reason`.
  async bodyValues(limit, whenExceeded) {
    const send = (count) =>
      admin.raw({
        method: 'POST',
        path: '/v1/orders/ord_0/fail',
        body: JSON.stringify({ reason: [Array(count - 2).fill(0)] }),
      });
    expect([(await send(limit)).status, (await send(limit + 1)).status]).toEqual([400, Number(whenExceeded)]);
  },
  filesPerOrder: checkBoundary(
    (count) => customer.try('quote', { files: declareFiles(count) }),
    async (count) =>
      customer.try('editFiles', (await customer.call('createOrder', { draft: true, files: [] })).id, {
        add: declareFiles(count),
        idempotencyKey: `edit-${count}`,
      }),
  ),
  'Files added by one call with no `Idempotency-Key`': checkBoundary(
    async (count) => customer.try('editFiles', (await createOrder(declareFiles(1))).id, { add: declareFiles(count) }),
    async (count) => admin.try('addResults', await createJob(), { files: declareFiles(count) }),
  ),
  async removedFilesPerOrder(limit, whenExceeded) {
    const isolatedHarness = await createTestHarness();
    onTestFinished(() => isolatedHarness.close());
    const owner = await isolatedHarness.createCustomer();
    const { id, files } = await owner.call('createOrder', { files: declareFiles(limit) });
    const { added } = await owner.call('editFiles', id, { remove: files.map((file) => file.id), add: declareFiles(1) });
    expect(String((await owner.try('editFiles', id, { remove: [added[0].id] })).status)).toBe(whenExceeded);
  },
  async resultsPerOrder(limit, whenExceeded) {
    const id = await createJob();
    for (let added = 0; added < limit; added += 50) await admin.call('addResults', id, { files: declareFiles(50) });
    expect(String((await admin.try('addResults', id, { files: declareFiles(1) })).status)).toBe(whenExceeded);
  },
  fileBytes: checkBoundary((size) => tryCreateOrder(declareFiles(1, { size }))),
  async singlePutBytes(size) {
    const { files } = await createOrder([...declareFiles(1, { size }), ...declareFiles(1, { size: size + 1 })]);
    expect(files.map(({ upload, partSizeBytes }) => [upload?.method, partSizeBytes])).toEqual([
      ['PUT', undefined],
      [undefined, 8 * MiB],
    ]);
  },
  async 'Parts of a file'(limit) {
    const size = limit * 8 * MiB;
    const { id, files } = await createOrder([...declareFiles(1, { size }), ...declareFiles(1, { size: size + 1 })]);
    expect(files.map(({ partSizeBytes }) => partSizeBytes / MiB)).toEqual([8, 9]);
    await checkBoundary((part) => customer.try('signUploads', id, { files: [{ id: files[0].id, parts: [part] }] }))(
      limit,
      '400',
    );
  },
  nameBytes: checkBoundary((bytes) =>
    quoteFile({ name: `${`${'é'.repeat(99)}a/`.repeat(5)}${buildText(bytes - 1000)}` }),
  ),
  nameSegmentChars: checkBoundary(
    (length) => quoteFile({ name: '模'.repeat(length) }),
    (length) => quoteFile({ name: `${buildText(length)}/a` }),
  ),
  'Characters in each half of a media type': checkBoundary(
    (length) => quoteFile({ contentType: `${buildText(length)}/a` }),
    (length) => quoteFile({ contentType: `a/${buildText(length)}` }),
  ),
  'Characters in the name of a kind or slot': checkBoundary((length) =>
    admin.try('claimNextJob', { kinds: [buildText(length)] }),
  ),
  referenceChars: checkBoundary((length) => tryCreateOrder(declareFiles(1), { reference: buildText(length) })),
  metadataBytes: checkBoundary((bytes) => tryCreateOrder(declareFiles(1), { metadata: buildJson(bytes) })),
  resultBytes: checkBoundary((bytes) => completeJob(buildJson(bytes))),
  jsonDepth: checkBoundary(
    (depth) => completeJob(JSON.parse(buildNestedJson(depth))),
    (depth) => tryCreateOrder(declareFiles(1), { metadata: JSON.parse(buildNestedJson(depth, '{"a":', '}')) }),
  ),
  async textChars(limit, whenExceeded) {
    async function createWebhookWithUrlLength(length: number) {
      const response = await admin.try('createWebhook', { url: 'http://127.0.0.1/'.padEnd(length, 'x') });
      if (response.body.id) await admin.call('deleteWebhook', response.body.id);
      return response;
    }
    await checkBoundary(
      (length) => admin.try('addCredits', customer.id, { amount: 1, note: buildText(length) }),
      (length) => admin.try('createKey', { role: 'worker', label: buildText(length) }),
      createWebhookWithUrlLength,
    )(limit, whenExceeded);
    expect((await admin.call('failOrder', await createJob(), { reason: buildText(limit + 1) })).reason).toBe(
      buildText(limit),
    );
  },
  progressMessageChars: checkBoundary(async (length) => {
    const id = await createJob();
    const progress = { fraction: 1, message: buildText(length) };
    return admin.try('heartbeat', id, { leaseToken: await claimJob(id), progress });
  }),
  async diagnosticsBytes(bytes) {
    const { diagnostics } = await admin.call('failOrder', await createJob(), { diagnostics: `a${buildText(bytes)}` });
    expect(diagnostics).toBe(buildText(bytes));
  },
  async rejectionBytes(bytes) {
    expect(await rejectFiles(1, buildText(bytes + 1))).toEqual([buildText(bytes)]);
    expect(await rejectFiles(1, `${buildText(bytes - 1)}é`)).toEqual([buildText(bytes - 1)]);
  },
  async rejectionBytesPerOrder(bytes) {
    const fileCount = bytes / limits.rejectionBytes + 1;
    const expectedReasons = Array(fileCount).fill(buildText(Math.floor(bytes / fileCount)));
    expect(await rejectFiles(fileCount, buildText(limits.rejectionBytes))).toEqual(expectedReasons);
  },
  accountIdChars: checkBoundary((length) => admin.try('putAccount', buildText(length))),
  idempotencyKeyChars: checkBoundary((length) =>
    tryCreateOrder(declareFiles(1), { idempotencyKey: buildText(length) }),
  ),
  async urlsInCreateResponse(limit) {
    expect((await createOrder(declareFiles(limit + 1))).files.map(({ upload }) => Boolean(upload))).toEqual([
      ...Array(limit).fill(true),
      false,
    ]);
  },
  urlsPerCall: checkBoundary(async (count) => {
    const { id, files } = await createOrder([...declareFiles(1), ...declareFiles(1, { size: 10 * GiB })]);
    const parts = Array.from({ length: count - 1 }, (_, index) => index + 1);
    return customer.try('signUploads', id, { files: [{ id: files[0].id }, { id: files[1].id, parts }] });
  }),
  async 'Part URLs given when none are named'(limit) {
    const { id, files } = await createOrder(
      [limit, limit + 1].flatMap((parts) => declareFiles(1, { size: parts * 8 * MiB, multipart: true })),
    );
    const presigned = await customer.call('signUploads', id, { files: files.map((file) => ({ id: file.id })) });
    expect(presigned.files.map(({ partUrls }) => Object.keys(partUrls).length)).toEqual([limit, limit]);
  },
  amount: checkBoundary(
    (amount) => admin.try('addCredits', customer.id, { amount }),
    (amount) => admin.try('addCredits', customer.id, { amount: -amount }),
    (price) => customer.try('quote', { kind: 'expensive', files: declareFiles(price - kinds.expensive.price) }),
  ),
  balance: checkBoundary(async (balance) => {
    const { id } = await harness.createCustomer({ credits: 0 });
    const balanceUpdate = {
      UpdateExpression: 'SET balance = :balance',
      ExpressionAttributeValues: { ':balance': balance - 5 },
    };
    await harness.table.update({ TableName: harness.names.table, Key: rowKeys.account(id), ...balanceUpdate });
    return admin.try('addCredits', id, { amount: 5 });
  }),
  units: checkBoundary(
    (units) => customer.try('quote', { kind: 'metered', files: declareFiles(1), units }),
    async (units) =>
      admin.try(
        'completeOrder',
        (await harness.createConfirmedOrder(customer, undefined, { kind: 'metered', units: 1 })).id,
        { units },
      ),
  ),
  async liveGrants(limit, whenExceeded) {
    const { id } = await harness.createCustomer({ credits: 0 });
    const addGrant = (days) => admin.try('addCredits', id, { amount: 1, expiresAt: formatTimeInDays(days) });
    for (let days = 1; days < limit; days++) await addGrant(days);
    await checkBoundary(addGrant)(limit, whenExceeded);
    expect((await addGrant(limit)).status).toBe(200);
  },
  async refundGraceDays(days) {
    const owner = await harness.createCustomer({ credits: 0 });
    await admin.call('addCredits', owner.id, { amount: 1, expiresAt: formatTimeInDays(1) });
    const { id } = await harness.createConfirmedOrder(owner);
    harness.clock.advance(DAY_MS);
    await admin.call('failOrder', id);
    harness.clock.advance(days * DAY_MS - 1);
    expect(await owner.balance()).toBe(1);
    harness.clock.advance(1);
    expect(await owner.balance()).toBe(0);
  },
  'Orders in one call to apply retention': checkBoundary((count) =>
    admin.try('applyRetention', { orderIds: Array(count).fill('ord_0') }),
  ),
  pageItems: checkBoundary((limit) => admin.try('listAccounts', { limit })),
  async 'Items in a page with no `limit`'(limit) {
    const { id } = await harness.createCustomer({ credits: 0 });
    for (let entryCount = 0; entryCount < limit; entryCount++) await admin.call('addCredits', id, { amount: 1 });
    expect((await admin.call('listLedger', id)).cursor).toBeUndefined();
    await admin.call('addCredits', id, { amount: 1 });
    expect(await admin.call('listLedger', id)).toMatchObject({ items: { length: limit }, cursor: expect.any(String) });
  },
  'Kinds named in one claim': checkBoundary((count) =>
    admin.try('claimNextJob', { kinds: Array.from({ length: count }, (_, index) => `k${index}`) }),
  ),
  leaseSeconds: checkBoundary(async (leaseSeconds) => admin.try('claimJob', await createJob(), { leaseSeconds })),
  claimWaitSeconds: checkBoundary(async (waitSeconds) => {
    await createJob();
    return admin.try('claimNextJob', { waitSeconds });
  }),
  async retryDelaySeconds(seconds) {
    const { id } = await harness.createConfirmedOrder(customer, undefined, { kind: 'slowRetries' });
    await admin.call('releaseLease', id, { leaseToken: await claimJob(id) });
    harness.clock.advance(1.2 * seconds * 1000);
    const { retryAt } = await admin.call('releaseLease', id, { leaseToken: await claimJob(id) });
    const delaySeconds = (Date.parse(retryAt) - harness.clock.now()) / 1000;
    expect(delaySeconds).toBeGreaterThanOrEqual(seconds);
    expect(delaySeconds).toBeLessThanOrEqual(1.2 * seconds);
  },
  orderTokenSeconds: checkBoundary(async (expiresInSeconds) =>
    customer.try('createOrderToken', await createJob(), { expiresInSeconds }),
  ),
  async 'Seconds for which a revoked key may still work'(seconds, whenExceeded) {
    const { id, key } = await admin.call('createKey', { role: 'worker' });
    const getStatus = async () => (await createCaller(harness.transport, key).try('getCaller')).status;
    await getStatus();
    await admin.call('revokeKey', id);
    harness.clock.advance(seconds * 1000 - 1);
    expect(await getStatus()).toBe(200);
    harness.clock.advance(1);
    expect(String(await getStatus())).toBe(whenExceeded);
  },
  async webhooks(limit, whenExceeded) {
    const createWebhook = () => admin.try('createWebhook', { url: 'http://127.0.0.1/unused' });
    const responses = await runConcurrently(limit + 10, createWebhook);
    expect(countValues(responses.map(({ status }) => status))).toEqual({ 201: limit, [whenExceeded]: 10 });
    for (const { id } of (await admin.call('listWebhooks')).items) await admin.call('deleteWebhook', id);
  },
  async secretRotations(limit, whenExceeded) {
    const { id } = await admin.call('createWebhook', { url: 'http://127.0.0.1/unused' });
    for (let count = 0; count < limit; count++) await admin.call('rotateWebhookSecret', id);
    expect(String((await admin.try('rotateWebhookSecret', id)).status)).toBe(whenExceeded);
    await admin.call('deleteWebhook', id);
  },
  async 'Days for which a delivery is retried'(days) {
    const { isolatedHarness, getDelivery } = await createFailingWebhook();
    await isolatedHarness.advanceAndSweep(days * 86_400 - 1);
    expect(await getDelivery()).toMatchObject({ status: 'PENDING', attempts: 2 });
    await isolatedHarness.advanceAndSweep(20);
    expect(await getDelivery()).toMatchObject({ status: 'FAILED', attempts: 3 });
  },
  async "Attempts in a delivery's log"(limit) {
    const { isolatedHarness, getDelivery } = await createFailingWebhook();
    for (let attempts = 2; attempts <= limit + 1; attempts++) {
      await isolatedHarness.advanceAndSweep(5 * 3600);
      expect(await getDelivery()).toMatchObject({ attempts, log: { length: Math.min(attempts, limit) } });
    }
  },
  async 'Hours for which a rotated secret still signs'(hours) {
    const { isolatedHarness, id, receiver } = await createFailingWebhook();
    await isolatedHarness.admin.call('rotateWebhookSecret', id);
    await isolatedHarness.advanceAndSweep(hours * 3600 - 1);
    await isolatedHarness.advanceAndSweep(20);
    expect(receiver.requests.map(({ headers }) => headers['webhook-signature'].split(' ').length)).toEqual([1, 2, 1]);
  },
  repairsPerCall: checkBoundary((count) =>
    admin.try('repairReplication', {
      files: Array(count).fill({ orderId: 'ord_0', fileId: 'fil_0', target: 'replica' }),
    }),
  ),
  async 'FAILED files sent again by the call itself'(limit) {
    const isolatedHarness = await createTestHarness({ settings: permissiveSettings });
    onTestFinished(() => isolatedHarness.close());
    const owner = await isolatedHarness.createCustomer();
    const failedRow = await createFailedFileRow(isolatedHarness, owner);
    await markFilesFailed(
      isolatedHarness,
      (await owner.call('createOrder', { files: declareFiles(limit) })).id,
      failedRow,
    );
    expect(await isolatedHarness.admin.call('retryReplication')).toEqual({ retried: limit, more: true });
    expect(await isolatedHarness.admin.call('retryReplication')).toEqual({ retried: 1, more: false });
  },
};

test('the manual and contract/limits.ts agree', () => {
  expect(Object.fromEntries(rows.filter(({ name }) => name).map(({ name, value }) => [name, value]))).toEqual(limits);
});

test('every documented limit has a check, and every check has a documented limit', () => {
  expect(rows.map(({ name, label }) => name || label)).toEqual(Object.keys(LIMIT_CHECKS));
});

test.each(rows)('$label: $value', ({ name, label, value, whenExceeded }) =>
  LIMIT_CHECKS[name || label](value, whenExceeded),
);
