// Usage: node test/format-1/generate.ts RELEASE_DIRECTORY. Every stored byte comes from that checkout's build.
import { once } from 'node:events';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getStatefulLogicalIds } from './logical-ids.ts';
import { BACKGROUND_FUNCTIONS, DAY_MS, HOUR_MS, MINUTE_MS, writeNodeWrapper } from './node-wrapper.ts';
import { dumpDataDirectory, FIXTURES } from './snapshot.ts';

const release = resolve(process.argv[2]);
const { startStack } = await import(join(release, 'localstack/embedded/testing.ts'));
const { callerOf, overHttp } = await import(join(release, 'test/support/caller.ts'));
const { crc32Of, declare, put, sha256Of } = await import(join(release, 'test/support/bytes.ts'));

await using temporary = await mkdtempDisposable(join(tmpdir(), 'tollgate-format-1-'));
const dataDir = join(temporary.path, 'data');
const settings = { sweepSeconds: 1, kinds: { default: { price: 2 } } };
const recorded = { settings, keys: {}, orderIds: {}, idempotentRequests: [], responses: [] };
const { keys, orderIds } = recorded;

let webhookStatus = 200;
await using receiver = createServer((_, response) => response.writeHead(webhookStatus).end());
await once(receiver.listen(0, '127.0.0.1'), 'listening');

let transport: unknown;
const call = (keyName: string, ...args) => callerOf(transport, keys[keyName]).call(...args);
const getOrder = (name: string) => call('admin', 'getOrder', orderIds[name]);
const isReplicated = ({ files, results = [] }) =>
  [...files, ...results].every(({ replication }) => replication?.status === 'REPLICATED');

async function runPhase(elapsedMs: number, run: () => Promise<unknown>, suspend?: string[]) {
  const { nodePath } = await writeNodeWrapper(temporary.path, elapsedMs, suspend);
  const stack = await startStack({ dataDir, settings, nodePath });
  keys.admin = stack.adminKey;
  transport = overHttp(stack.url);
  await run().finally(stack.stop);
}

async function waitUntil(condition: () => Promise<boolean>) {
  for (let attempt = 0; !(await condition()); attempt++) {
    if (attempt === 300) throw new Error(`Timed out waiting for ${condition}`);
    await sleep(100);
  }
}

/** Every file's content is its name. */
const declareFile = (name: string) => declare(name, name, { sha256: sha256Of(name) });
const uploadFiles = (files) => Promise.all(files.map(({ upload, name }) => put(upload, name)));

async function createOrder(name: string, { accountId = 'acme', ...options } = {}) {
  const order = await call(accountId, 'createOrder', { files: [declareFile(`${name}.txt`)], ...options });
  orderIds[name] = order.id;
  await uploadFiles(order.files);
  await waitUntil(async () => (await getOrder(name)).files[0].status !== 'PENDING');
  return order.id;
}

async function createConfirmedOrder(name: string) {
  await call('acme', 'confirmOrder', await createOrder(name));
  return orderIds[name];
}

async function createUnpaidOrder(name: string) {
  await createOrder(name, { accountId: 'unpaid', autoConfirm: true });
  await waitUntil(async () => isReplicated(await getOrder(name)));
}

function callIdempotently(keyName: string, route: string, ids: string[], body: object, otherBody: object) {
  const idempotencyKey = `format-1-${route}`;
  recorded.idempotentRequests.push({ keyName, route, ids, idempotencyKey, body, otherBody });
  return call(keyName, route, ...ids, { ...body, idempotencyKey });
}

async function createAccounts() {
  for (const accountId of ['acme', 'unpaid']) {
    await call('admin', 'putAccount', accountId, {});
    keys[accountId] = (await call('admin', 'createKey', { role: 'account', accountId })).key;
  }
  keys.worker = (await call('admin', 'createKey', { role: 'worker' })).key;
  await callIdempotently('admin', 'addCredits', ['acme'], { amount: 50, note: 'Invoice 1' }, { amount: 51 });
}

async function createWaitingOrder() {
  const multipart = declare('multipart.txt', 'multipart.txt', { multipart: true, crc32: crc32Of('multipart.txt') });
  const body = { metadata: { case: 7 }, files: [declareFile('stored.txt'), multipart, declareFile('removed.txt')] };
  const { id, files } = await callIdempotently('acme', 'createOrder', [], body, { files: [multipart] });
  orderIds.waiting = id;
  await uploadFiles([files[0], files[2]]);
  const [signed] = (await call('acme', 'signUploads', id, { files: [{ id: files[1].id, parts: [1] }] })).files;
  await put({ url: signed.partUrls[1], headers: signed.partHeaders?.[1] }, 'multipart.txt');
  const edit = { add: [declareFile('nested/pending é.txt')], remove: [files[2].id] };
  await callIdempotently('acme', 'editFiles', [id], edit, { add: [declareFile('other.txt')] });
  for (const [name, allowEdits] of Object.entries({ uploadToken: false, editToken: true })) {
    keys[name] = (await call('acme', 'createOrderToken', id, { allowEdits, expiresInSeconds: 3600 })).token;
  }
}

async function createJobs() {
  const completed = await createConfirmedOrder('completed');
  await uploadFiles((await call('worker', 'addResults', completed, { files: [declareFile('report.txt')] })).added);
  await call('worker', 'completeOrder', completed, { result: { triangles: 12 } });
  await call('worker', 'failOrder', await createConfirmedOrder('failed'), { reason: 'Invalid mesh' });
  await createConfirmedOrder('unclaimed');

  const leased = await createConfirmedOrder('leased');
  const { lease } = await callIdempotently(
    'worker',
    'claimJob',
    [leased],
    { leaseSeconds: 3600 },
    { leaseSeconds: 60 },
  );
  recorded.lease = lease;
  const [body, otherBody] = ['draft.txt', 'other.txt'].map((name) => ({
    leaseToken: lease.token,
    files: [declareFile(name)],
  }));
  await uploadFiles((await callIdempotently('worker', 'addResults', [leased], body, otherBody)).added);
}

async function createOrdersAndWebhook() {
  const url = `http://127.0.0.1:${receiver.address().port}/hook`;
  const { id, secret } = await call('admin', 'createWebhook', { url, events: ['order.completed', 'order.failed'] });
  recorded.webhook = { id, url, secrets: [secret, (await call('admin', 'rotateWebhookSecret', id)).secret] };
  const countDeliveries = async () =>
    (await call('admin', 'listDeliveries', id)).items.filter(({ log }) => log.length > 0).length;

  await createWaitingOrder();
  await call('admin', 'waiveOrder', await createOrder('waived'));
  await call('acme', 'cancelOrder', await createOrder('cancelled'));
  await createJobs();
  await waitUntil(async () => (await countDeliveries()) === 2);
  webhookStatus = 500;
  await call('worker', 'completeOrder', await createConfirmedOrder('deleted'), {});
  await waitUntil(async () => (await countDeliveries()) === 3);
  await waitUntil(async () => {
    const { items } = await call('admin', 'verifyReplication');
    const confirmed = ['completed', 'failed', 'unclaimed', 'deleted'].map((name) => orderIds[name]);
    return items.every(
      (file) => file.replica === 'ok' && (file.manifest === 'ok' || !confirmed.includes(file.orderId)),
    );
  });

  await callerOf(transport, keys.admin).raw({ method: 'PUT', path: '/_local/replica', body: '{"state":"down"}' });
  await createConfirmedOrder('parked');
  await waitUntil(async () => (await getOrder('parked')).files[0].replication.parked);
}

async function enqueueWorkAndRecord() {
  await createConfirmedOrder('queued');
  await call('acme', 'deleteOrder', orderIds.deleted);
  const reads = [
    ...Object.keys(orderIds).flatMap((name) => (name === 'deleted' ? [] : [['getOrder', orderIds[name]]])),
    ...['acme', 'unpaid'].flatMap((id) => [
      ['getAccount', id],
      ['listLedger', id],
    ]),
    ['listKeys'],
    ['listWebhooks'],
    ['listDeliveries', recorded.webhook.id],
  ];
  for (const [route, ...ids] of reads)
    recorded.responses.push({ route, ids, body: await call('admin', route, ...ids) });
  for (const request of recorded.idempotentRequests) {
    const { keyName, route, ids, idempotencyKey, otherBody } = request;
    const caller = callerOf(transport, keys[keyName]);
    request.otherBodyStatus = (await caller.try(route, ...ids, { ...otherBody, idempotencyKey })).status;
  }
}

await runPhase(-DAY_MS - 7 * HOUR_MS, () => createAccounts().then(() => createOrder('expired')));
await runPhase(-6 * HOUR_MS, async () => {
  await waitUntil(async () => (await getOrder('expired')).status === 'EXPIRED');
  await createUnpaidOrder('unpaidOldest');
});
await runPhase(-3 * HOUR_MS, () => createUnpaidOrder('unpaidMiddle'));
await runPhase(-HOUR_MS, () => createUnpaidOrder('unpaidNewest'));
await runPhase(-5 * MINUTE_MS, createOrdersAndWebhook);
await runPhase(-2 * MINUTE_MS, enqueueWorkAndRecord, BACKGROUND_FUNCTIONS);
await dumpDataDirectory(dataDir);

const deployments = [];
for (const context of [{}, { replicaRegion: 'us-west-2' }]) {
  deployments.push({ context, ids: await getStatefulLogicalIds(release, context) });
}
await writeFile(join(FIXTURES, 'recorded.json'), JSON.stringify(recorded));
await writeFile(join(FIXTURES, 'logical-ids.json'), JSON.stringify(deployments));
