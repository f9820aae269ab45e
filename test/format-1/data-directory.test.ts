import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { expectAuditToPass, redirectCaller, runRestore, startDeployment } from '../journal/fixture.ts';
import { declareFile, fetchBytes, putUpload } from '../support/bytes.ts';
import { listAllItems } from '../support/caller.ts';
import { createTestClock } from '../support/harness.ts';
import recorded from './fixtures/recorded.json' with { type: 'json' };
import { BACKGROUND_FUNCTIONS, DAY_MS, MINUTE_MS } from './node-wrapper.ts';
import { restoreRelease } from './released-stack.ts';

const { orderIds, idempotentRequests, lease } = recorded;
const recordedOrders = recorded.responses.filter(({ route }) => route === 'getOrder').map(({ body }) => body);
const storedFiles = recordedOrders
  .filter(({ status }) => !['CANCELLED', 'EXPIRED'].includes(status))
  .flatMap(({ id, files, results }) => [...files, ...results].map((file) => ({ ...file, orderId: id })))
  .filter(({ status }) => status === 'STORED');

let release: Awaited<ReturnType<typeof restoreRelease>>;
let stack: Awaited<ReturnType<typeof release.start>>;

const waitUntil = (assertion: () => unknown) => vi.waitFor(assertion, { timeout: 45_000, interval: 200 });
const callAs = (keyName: string, ...args) => stack.callers[keyName].call(...args);
const getOrder = (name: string) => callAs('admin', 'getOrder', orderIds[name]);
const getBalance = async (accountId: string) => (await callAs(accountId, 'getAccount', accountId)).balance;

function useReleasedData(suspend?: string[]) {
  const resources = new AsyncDisposableStack();
  beforeAll(async () => {
    release = await restoreRelease(resources);
    stack = await release.start(0, suspend);
  });
  afterAll(() => resources.disposeAsync());
}

/** Fields added since the release are allowed; every recorded one must be unchanged. */
async function expectRecordedResponses({ ignoreVersion = false } = {}) {
  for (const { route, ids, body } of JSON.parse(release.redirectWebhook(JSON.stringify(recorded.responses)))) {
    // The first write to an account migrates its WAITING orders, which increments their versions.
    if (ignoreVersion && body.status === 'WAITING') delete body.version;
    expect(await callAs('admin', route, ...ids), `${route} ${ids}`).toMatchObject(body);
  }
}

describe('before any background function runs', () => {
  useReleasedData(BACKGROUND_FUNCTIONS);

  test('every order, account, ledger, key, webhook and delivery reads as recorded', async () => {
    await expectRecordedResponses();
    expect((await stack.callers.admin.try('getOrder', orderIds.deleted)).status).toBe(404);
    const { items } = await callAs('admin', 'listOrders');
    expect(items.map(({ id }) => id).sort()).toEqual(recordedOrders.map(({ id }) => id).sort());
    expect(stack.adminKey).toBe(recorded.keys.admin);
  });

  test('an order is found by its date and by the start of its id', async () => {
    const [{ id, createdAt, files }] = recordedOrders.filter((order) => order.files.length > 0);
    const to = new Date(Date.parse(createdAt) + 1).toISOString();
    for (const query of [{ from: createdAt, to }, { idPrefix: id.slice(0, 12) }]) {
      const { items } = await callAs('admin', 'listOrders', { ...query, files: false });
      expect(items).toMatchObject([{ id, firstFileName: files[0].name }]);
    }
  });

  test('the ledger is migrated to numbered entries, and its audit is clean', async () => {
    const entries = (await callAs('admin', 'listLedger', 'acme')).items.toReversed();
    expect(entries.map(({ sequence }) => sequence)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9]);
    expect(entries.map(({ balanceAfter }) => balanceAfter)).toEqual([50, 48, 46, 48, 46, 44, 42, 40, 38]);
    expect(entries.filter(({ type }) => type === 'charge').map(({ kind }) => kind)).toEqual(Array(7).fill('default'));
    expect(entries.filter(({ type }) => type === 'refund')).toMatchObject([
      { orderId: orderIds.failed, reason: 'failure' },
    ]);
    expect(await listAllItems(stack.callers.admin, 'auditAccount', ['acme'])).toEqual([]);
  });

  test('only the FAILED order shows a refund', async () => {
    expect(await getOrder('failed')).toMatchObject({ charged: 2, refunded: 2 });
    expect(await getOrder('completed')).toMatchObject({ charged: 2, refunded: 0 });
  });

  test('every stored file downloads with its content', async () => {
    expect(storedFiles).toHaveLength(13);
    for (const { orderId, id, name } of storedFiles) {
      const { url } = await callAs('admin', 'getDownload', orderId, id);
      expect(String(await fetchBytes(url))).toBe(name);
    }
  });

  test.each(idempotentRequests)('the Idempotency-Key of $route replays without effect', async (request) => {
    const { keyName, route, ids, body, idempotencyKey } = request;
    const response = await callAs(keyName, route, ...ids, { ...body, idempotencyKey });
    if (route === 'createOrder') expect(response.id).toBe(orderIds.waiting);
    if (route === 'claimJob') expect(response.lease).toEqual(lease);
    await expectRecordedResponses({ ignoreVersion: true });
  });

  // The release stored no digest of a claim's body, so it replayed a claim whatever the body.
  test.each(idempotentRequests)(
    'the Idempotency-Key of $route gives $otherBodyStatus with another body',
    async (request) => {
      const { keyName, route, ids, otherBody, otherBodyStatus, idempotencyKey } = request;
      const { status } = await stack.callers[keyName].try(route, ...ids, { ...otherBody, idempotencyKey });
      expect(status).toBe(otherBodyStatus);
      await expectRecordedResponses({ ignoreVersion: true });
    },
  );

  test('order tokens keep their scope', async () => {
    const { uploadToken } = stack.callers;
    expect((await uploadToken.try('getOrder', orderIds.waiting)).status).toBe(200);
    expect((await uploadToken.try('getOrder', orderIds.waived)).status).toBe(404);
    expect((await uploadToken.try('editFiles', orderIds.waiting, { add: [declareFile('a.txt', 'a')] })).status).toBe(
      403,
    );
  });
});

describe('open orders', () => {
  useReleasedData();

  test('the oldest unclaimed job is claimed next, and refunded when it fails', async () => {
    const { job } = await callAs('worker', 'claimNextJob', {});
    expect(job.order.id).toBe(orderIds.unclaimed);
    const balance = await getBalance('acme');
    await callAs('worker', 'failOrder', job.order.id, { leaseToken: job.lease.token });
    expect(await getBalance('acme')).toBe(balance + 2);
  });

  test('the partly uploaded order is edited, finished and confirmed', async () => {
    const { id, files } = await getOrder('waiting');
    const [, multipart, pending] = files;
    const { added } = await callAs('editToken', 'editFiles', id, { add: [declareFile('added.txt', 'added.txt')] });
    await putUpload(added[0].upload, 'added.txt');
    const signed = await callAs('uploadToken', 'signUploads', id, {
      files: [{ id: multipart.id, listStored: true }, { id: pending.id }],
    });
    expect(signed.files[0].storedParts).toHaveLength(1);
    await putUpload(signed.files[1].upload, pending.name);
    await callAs('uploadToken', 'completeUpload', id, multipart.id, {});

    const balance = await getBalance('acme');
    expect(await callAs('acme', 'confirmOrder', id)).toMatchObject({ status: 'PROCESSING' });
    expect(await getBalance('acme')).toBe(balance - 2);
    const { items } = await callAs('acme', 'listDownloads', id);
    const contents = await Promise.all(items.map(async ({ url }) => String(await fetchBytes(url))));
    expect(contents).toEqual(['stored.txt', 'multipart.txt', pending.name, 'added.txt']);
  });

  test('the waived order confirms with no charge', async () => {
    expect((await callAs('acme', 'confirmOrder', orderIds.waived)).order).toMatchObject({ charged: 0 });
  });

  test('top-ups pay the unpaid orders oldest first', async () => {
    const names = ['unpaidOldest', 'unpaidMiddle', 'unpaidNewest'];
    for (let paidCount = 1; paidCount <= names.length; paidCount++) {
      await callAs('admin', 'addCredits', 'unpaid', { amount: 2 });
      await waitUntil(async () => expect(await getBalance('unpaid')).toBe(0));
      const statuses = await Promise.all(names.map(async (name) => (await getOrder(name)).status));
      expect(statuses).toEqual(names.map((_, index) => (index < paidCount ? 'PROCESSING' : 'WAITING')));
    }
  });

  test('the lease excludes other claims, extends and completes with its result file', async () => {
    expect((await stack.callers.worker.try('claimJob', orderIds.leased, {})).body.code).toBe('lease_held');
    await callAs('worker', 'heartbeat', orderIds.leased, { leaseToken: lease.token });
    await callAs('worker', 'completeOrder', orderIds.leased, { leaseToken: lease.token });
    expect(await getOrder('leased')).toMatchObject({ status: 'COMPLETED', results: [{ name: 'draft.txt' }] });
  });

  test('audit passes afterwards', async () => {
    expect(JSON.parse((await stack.runCli('audit', '--json')).stdout)).toMatchObject({ accounts: 3, differences: [] });
  });
});

describe('pending work', () => {
  useReleasedData(BACKGROUND_FUNCTIONS);
  const isReplicatedObject = ({ Key }) =>
    storedFiles.some(({ id, replication }) => replication.status === 'REPLICATED' && Key.endsWith(id));
  const listPurgeKeys = async () =>
    (await stack.scanRows()).map(({ sk }) => sk).filter((sk) => sk.startsWith('PURGE#'));
  let releasedReplicaObjects: object[];
  let releasedPurgeKeys: string[];

  beforeAll(async () => {
    releasedReplicaObjects = (await stack.listObjects(stack.aws.replicaBucket)).filter(isReplicatedObject);
    releasedPurgeKeys = await listPurgeKeys();
    await stack.stop();
    stack = await release.start(MINUTE_MS);
    await waitUntil(async () => {
      const { items } = await callAs('admin', 'verifyReplication');
      const delayed = items.filter(({ orderId }) => [orderIds.parked, orderIds.queued].includes(orderId));
      expect(delayed.map(({ replica, manifest }) => [replica, manifest])).toEqual(Array(2).fill(['ok', 'ok']));
    });
  });

  test('the breaker closes, and suspended and queued copies finish', async () => {
    expect(await callAs('admin', 'getReplicationHealth')).toMatchObject({ breaker: { state: 'CLOSED' } });
    for (const name of ['parked', 'queued']) {
      expect((await getOrder(name)).files[0].replication.status).toBe('REPLICATED');
    }
  });

  test('the jobs queue keeps its messages and receives the one from the outbox', async () => {
    const received = new Set();
    const expected = ['completed', 'failed', 'unclaimed', 'leased', 'deleted', 'parked', 'queued'];
    await waitUntil(async () => {
      const request = { QueueUrl: stack.aws.jobsQueueUrl, MaxNumberOfMessages: 10 };
      const { Messages = [] } = await stack.sqs.receiveMessage(request);
      for (const { Body } of Messages) received.add(JSON.parse(Body).data.orderId);
      expect(received).toEqual(new Set(expected.map((name) => orderIds[name])));
    });
  });

  test('the pending delivery is retried, signed with the old and the rotated secret', async () => {
    await waitUntil(() => expect(release.webhookRequests).not.toEqual([]));
    const [{ headers, body }] = release.webhookRequests;
    expect(JSON.parse(body)).toMatchObject({ type: 'order.completed', data: { orderId: orderIds.deleted } });
    const timestamp = new Date(Number(headers['webhook-timestamp']) * 1000);
    const expected = recorded.webhook.secrets.map((secret) =>
      new Webhook(secret).sign(headers['webhook-id'], timestamp, body),
    );
    expect(headers['webhook-signature'].split(' ').sort()).toEqual(expected.sort());
  });

  test('verify --deep finds no difference', async () => {
    const { checked, differences } = JSON.parse((await stack.runCli('verify', '--deep', '--json')).stdout);
    expect([checked, differences]).toEqual([storedFiles.length, []]);
  });

  test('the journal gets what the release stored, and a new deployment restores it', async () => {
    await waitUntil(async () =>
      expect((await callAs('admin', 'getReplicationHealth')).journal).toMatchObject({ state: 'CURRENT' }),
    );
    const clock = createTestClock();
    clock.advance(Date.parse((await getOrder('queued')).confirmedAt) + DAY_MS - clock.now());
    const successor = await startDeployment({ clock });
    for (const { Key } of await stack.listObjects(stack.aws.replicaBucket)) {
      const Body = await stack.readObject(stack.aws.replicaBucket, Key);
      await successor.s3.putObject({ Bucket: 'replica', Key, Body });
    }
    expect((await runRestore(successor)).problems).toEqual([]);
    const owner = redirectCaller(stack.callers.acme, successor);
    expect(await owner.call('listLedger', 'acme')).toEqual(await callAs('acme', 'listLedger', 'acme'));
    const { metadata, result, charged, files, results } = await getOrder('completed');
    const pickNames = (set) => set.map(({ id, name, size, contentType }) => ({ id, name, size, contentType }));
    expect(await owner.call('getOrder', orderIds.completed)).toMatchObject({
      ...JSON.parse(JSON.stringify({ metadata, result, charged })),
      ...{ files: pickNames(files), results: pickNames(results) },
    });
    await expectAuditToPass(successor, 'acme');
  });

  test('recover restores files under the names in the released manifests', async () => {
    await stack.runCli('recover', 'recovered', '--order', orderIds.completed);
    const read = (path: string) => readFile(join(release.path, 'recovered', orderIds.completed, path), 'utf8');
    expect(await read('inputs/completed.txt')).toBe('completed.txt');
    expect(await read('results/report.txt')).toBe('report.txt');
  });

  test('replicated files are not copied again', async () => {
    expect(releasedReplicaObjects).toHaveLength(11);
    const objects = await stack.listObjects(stack.aws.replicaBucket);
    expect(objects.filter(isReplicatedObject)).toEqual(releasedReplicaObjects);
    for (const { orderId, id, replication } of storedFiles.filter((file) => file.replication.replicatedAt)) {
      const { files, results } = await callAs('admin', 'getOrder', orderId);
      expect([...files, ...results].find((file) => file.id === id).replication).toMatchObject(replication);
    }
  });

  test("two days later every purge has finished, and both stores lack the deleted order's objects", async () => {
    expect(releasedPurgeKeys.length).toBeGreaterThan(0);
    await stack.stop();
    // The first sweep runs at startup. Frequent sweeps would keep superseding a purge that runs slowly under load.
    stack = await release.start(2 * DAY_MS, [], { sweepSeconds: 60 });
    await waitUntil(async () =>
      expect((await listPurgeKeys()).filter((key) => releasedPurgeKeys.includes(key))).toEqual([]),
    );
    for (const bucket of [stack.aws.bucket, stack.aws.replicaBucket]) {
      expect((await stack.listObjects(bucket)).filter(({ Key }) => Key.includes(orderIds.deleted))).toEqual([]);
    }
  });
});
