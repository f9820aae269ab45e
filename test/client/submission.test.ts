import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { crc32 } from 'node:zlib';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { Client } from '../../client/client.ts';
import { nodePlatform } from '../../client/node/platform.ts';
import { createLocalLocks } from '../../client/submission/locks.ts';
import { formatCrc32 } from '../../contract/crc32.ts';
import { hashSha256 } from '../support/bytes.ts';
import { generateBytes, listSentParts, useStack } from './fixture.ts';
import { createAsyncStore, createFile, createSubmissionHelpers, getRejection } from './submission-fixture.ts';

const { publicKey, privateKey } = await generateKeyPair('ES256');
const keySet = JSON.stringify({ keys: [await exportJWK(publicKey)] });
const issuerServer = createServer((_request, response) => response.end(keySet));
await once(issuerServer.listen(0, '127.0.0.1'), 'listening');
afterAll(() => issuerServer.close().closeAllConnections());
const issuer = `http://127.0.0.1:${(issuerServer.address() as AddressInfo).port}`;

const harness = useStack(() => ({ jwt: { issuer, audience: 'tollgate', jwksUrl: issuer } }));
const { expectUnpaid, loseConfirmResponse, holdRequest, expectStatuses } = createSubmissionHelpers(harness);

const signJwt = (sub: string) =>
  new SignJWT({ sub, jti: crypto.randomUUID(), iss: issuer, aud: 'tollgate' })
    .setProtectedHeader({ alg: 'ES256' })
    .setExpirationTime('1h')
    .sign(privateKey);

const [upper, lower, notes] = ['upper.stl', 'lower.stl', 'notes.txt'].map((name) => createFile(name));
const files = [upper, lower];
const corrected = [upper, createFile('lower.stl', 'LOWER.STL')];

let resumeStore: Map<string, string>;
beforeEach(() => {
  resumeStore = new Map();
});

describe.each([
  ['single-PUT', {}],
  ['multipart', { multipartAboveBytes: 0 }],
])('with %s files', (_, clientOptions) => {
  /** Each call simulates a page load or a process. */
  const createClient = (options = {}) => harness.createClient({ resumeStore, ...clientOptions, ...options });
  const freshFiles = [createFile('lower.stl', 'lower.stl', 2), { name: 'upper.stl', data: Buffer.from('upper.stl') }];

  test('after a 402, reordered fresh files under a refreshed JWT resume the order', async () => {
    await harness.addCredits(-10);
    const submit = async (options) => createClient({ key: await signJwt(harness.accountId) }).submit(options);
    const id = await expectUnpaid(submit({ files, metadata: { a: 1, b: 2 }, reference: 'x ' }));
    await harness.addCredits(5);
    harness.proxy.reset();
    expect(
      await submit({ files: freshFiles, metadata: { b: 2, a: 1 }, reference: ' x', kind: 'default' }),
    ).toMatchObject({ id });
    expect([listSentParts(harness.proxy), resumeStore.size]).toEqual([[], 0]);
    await harness.expectOneOrderChargedOnce();
  });

  test('after a lost confirm, reordered fresh files return the paid order', async () => {
    const id = await loseConfirmResponse(() => createClient().submit({ files }));
    expect(await createClient().submit({ files: freshFiles, autoConfirm: true })).toMatchObject({ id });
    await harness.expectOneOrderChargedOnce();
  });

  test.each([
    ['corrected', files, corrected],
    ['removed', files, [lower]],
    ['added', files, [notes, ...files]],
    ['corrected and is the only one', [lower], [corrected[1]]],
  ])('when a file is %s, a top-up pays only for the last set', async (_, before, after) => {
    await harness.addCredits(-10);
    const id = await expectUnpaid(createClient().submit({ files: before, autoConfirm: true }));
    const replacedIds = [];
    const onReplace = (order) => replacedIds.push(order.id);
    const lastId = await expectUnpaid(createClient().submit({ files: after, autoConfirm: true, onReplace }));
    await harness.addCredits(5);
    await expectStatuses('CANCELLED', 'PROCESSING');
    expect(replacedIds).toEqual([id]);
    expect(await harness.getStoredHashes(lastId)).toEqual(
      await Promise.all(after.map((file) => file.text().then(hashSha256))),
    );
  });

  test('a predecessor that a top-up paid is reported until the caller ignores it', async () => {
    await harness.addCredits(-10);
    const orderId = await expectUnpaid(createClient().submit({ files, autoConfirm: true }));
    await harness.addCredits(5);
    await expectStatuses('PROCESSING');
    for (const _attempt of [1, 2]) {
      await expect(createClient().submit({ files: corrected })).rejects.toMatchObject({
        code: 'already_paid',
        orderId,
      });
    }
    const submitDeliberately = () => createClient().submit({ files: corrected, ignorePaidOrder: orderId });
    const id = await loseConfirmResponse(submitDeliberately);
    expect(await submitDeliberately()).toMatchObject({ id });
    await expectStatuses('PROCESSING', 'PROCESSING');
  });

  test.each([
    ['an asynchronous store', () => [1, 2].map(() => createClient({ resumeStore: createAsyncStore(resumeStore) }))],
    ['a synchronous store', () => Array(2).fill(createClient())],
  ])('a double click with %s makes one order', async (_, createClients) => {
    const [first, second] = createClients();
    const orders = await Promise.all([first.submit({ files }), second.submit({ files: freshFiles })]);
    expect(orders[0].id).toBe(orders[1].id);
    expect(resumeStore.size).toBe(0);
    await harness.expectOneOrderChargedOnce();
  });

  test('concurrent identical calls on a client with no store are separate submissions, and each resumes', async () => {
    await harness.addCredits(-10);
    const client = createClient({ resumeStore: undefined });
    const submitTwice = () => Promise.allSettled([1, 2].map(() => client.submit({ files })));
    await submitTwice();
    await harness.addCredits(10);
    await submitTwice();
    await expectStatuses('PROCESSING', 'PROCESSING');
  });

  test('other patients under the same file names keep their own unpaid orders', async () => {
    await harness.addCredits(-10);
    const client = createClient({ resumeStore: undefined });
    const submitPatient = (patient: string) => {
      const scans = files.map(({ name }) => createFile(name, patient + name));
      return expectUnpaid(client.submit({ files: [...scans, notes], autoConfirm: true }));
    };
    await Promise.all(['a', 'b'].map(submitPatient));
    await submitPatient('c');
    await harness.addCredits(5);
    await expectStatuses('PROCESSING', 'PROCESSING', 'PROCESSING');
  });

  test('a format 1 entry resumes, also with autoConfirm dropped', async () => {
    const isMultipart = 'multipartAboveBytes' in clientOptions;
    const check = isMultipart ? { multipart: true } : { crc32: formatCrc32(crc32('upper.stl')) };
    const input = { autoConfirm: true, files: [{ name: 'upper.stl', size: 9, ...check }] };
    const idempotencyKey = hashSha256(harness.accountId).slice(0, 32);
    resumeStore.set(
      hashSha256(JSON.stringify([harness.proxy.url, harness.key, input, [isMultipart ? '1' : null]])),
      idempotencyKey,
    );
    const { id } = await harness.createClient().createOrder({ ...input, idempotencyKey });
    expect(await createClient().submit({ files: [upper] })).toMatchObject({ id, status: 'PROCESSING' });
    expect(resumeStore.size).toBe(0);
  });
});

const createClient = (options = {}) => harness.createClient({ resumeStore, ...options });

describe('one submission', () => {
  test('with no store, the same client resumes after a 402, and then starts a new order', async () => {
    await harness.addCredits(-10);
    const client = harness.createClient();
    const id = await expectUnpaid(client.submit({ files }));
    await harness.addCredits(5);
    expect(await client.submit({ files })).toMatchObject({ id });
    await client.submit({ files });
    await expectStatuses('PROCESSING', 'PROCESSING');
  });

  test.each([true, false])('a rerun changes autoConfirm to %s on the same order', async (autoConfirm) => {
    await harness.addCredits(-10);
    const id = await expectUnpaid(createClient().submit({ files, autoConfirm: !autoConfirm }));
    await expectUnpaid(createClient().submit({ files, autoConfirm }));
    expect(await harness.listOrders()).toMatchObject([{ id, autoConfirm }]);
  });

  test.each([
    { metadata: { note: 'urgent' } },
    { reference: 'urgent' },
    { kind: 'scan', files: files.map((data) => ({ data, slot: data.name.slice(0, 5) })) },
  ])('the same files with other options replace the unpaid order (%#)', async (options) => {
    await harness.addCredits(-10);
    await expectUnpaid(createClient().submit({ files, autoConfirm: true }));
    await expectUnpaid(createClient().submit({ files, autoConfirm: true, ...options }));
    await harness.addCredits(5);
    await expectStatuses('CANCELLED', 'PROCESSING');
  });

  test('a tab gets the order that another tab finished', async () => {
    await harness.addCredits(-10);
    const firstTab = createClient();
    const id = await expectUnpaid(firstTab.submit({ files }));
    await harness.addCredits(5);
    await createClient().submit({ files });
    expect(resumeStore.size).toBe(0);
    expect(await firstTab.submit({ files })).toMatchObject({ id });
    await harness.expectOneOrderChargedOnce();
  });

  test.each([
    ['its own', files],
    ['the new', corrected],
  ])('a tab that retries with %s files is told that another tab replaced its order', async (_, retried) => {
    await harness.addCredits(-10);
    const firstTab = createClient();
    const orderId = await expectUnpaid(firstTab.submit({ files }));
    await harness.addCredits(5);
    await createClient().submit({ files: corrected });
    await expect(firstTab.submit({ files: retried })).rejects.toMatchObject({ code: 'order_closed', orderId });
    await expectStatuses('CANCELLED', 'PROCESSING');
  });

  test('two processes that claim an entry at once share one order', async () => {
    const submitInOwnProcess = () => {
      const options = { url: harness.proxy.url, key: harness.key, resumeStore: createAsyncStore(resumeStore) };
      return new Client(options, { ...nodePlatform, locks: createLocalLocks() }).submit({ files, autoConfirm: true });
    };
    await harness.addCredits(-10);
    const ids = await Promise.all([1, 2].map(() => expectUnpaid(submitInOwnProcess())));
    expect(ids[0]).toBe(ids[1]);
    expect((await harness.listOrders()).map(({ status }) => status).sort()).toEqual(['CANCELLED', 'WAITING']);
  });

  test('a predecessor whose create response was lost is found by its key', async () => {
    harness.proxy.fail('createOrder', 'lose-response');
    await expect(createClient({ retries: 0 }).submit({ files })).rejects.toMatchObject({ code: 'network' });
    await createClient().submit({ files: corrected });
    await expectStatuses('CANCELLED', 'PROCESSING');
  });

  test.each([
    ['one client', () => ({ clients: Array(2).fill(createClient()) })],
    ['two tabs', () => ({ clients: [createClient(), createClient()] })],
    ['two clients with one handle', () => ({ clients: [1, 2].map(() => harness.createClient()), resumeHandle: {} })],
  ])(
    'overlapping calls in %s pay once if one finishes during the predecessor lookup of the other',
    async (_, setUp) => {
      const { clients, resumeHandle } = { resumeHandle: undefined, ...setUp() };
      await harness.addCredits(-10);
      await expectUnpaid(createClient().submit({ files, resumeHandle }));
      await harness.addCredits(5);
      const lookup = holdRequest('getOrder');
      const delayed = clients[0].submit({ files: [lower], resumeHandle });
      await lookup.arrived;
      const { id } = await clients[1].submit({ files: [lower], resumeHandle });
      lookup.release();
      expect(await delayed).toMatchObject({ id, charged: 1 });
      await expectStatuses('CANCELLED', 'PROCESSING');
    },
  );

  test('a key that was reserved before a crash is not sent until the predecessor is cancelled', async () => {
    await harness.addCredits(-10);
    await expectUnpaid(createClient().submit({ files }));
    const [lookup, controller] = [holdRequest('getOrder'), new AbortController()];
    const aborted = getRejection(createClient().submit({ files: corrected, signal: controller.signal }));
    await lookup.arrived;
    const storeAtCrash = new Map(resumeStore);
    controller.abort();
    await aborted;
    lookup.release();
    expect(resumeStore.size).toBe(storeAtCrash.size - 1);
    await expectUnpaid(createClient({ resumeStore: storeAtCrash }).submit({ files: corrected }));
    await expectStatuses('CANCELLED', 'WAITING');
  });

  test('no order is opened while the predecessor cannot be cancelled', async () => {
    await harness.addCredits(-10);
    await expectUnpaid(createClient().submit({ files, autoConfirm: true }));
    harness.proxy.fail('cancelOrder', 'cut');
    await expect(createClient({ retries: 0 }).submit({ files: corrected })).rejects.toMatchObject({ code: 'network' });
    await expectStatuses('WAITING');
    await expectUnpaid(createClient().submit({ files: corrected }));
    await expectStatuses('CANCELLED', 'WAITING');
  });

  test('a top-up that pays the predecessor just before its cancellation is reported', async () => {
    await harness.addCredits(-10);
    const orderId = await expectUnpaid(createClient().submit({ files, autoConfirm: true }));
    const cancellation = holdRequest('cancelOrder');
    const rejection = getRejection(createClient().submit({ files: corrected }));
    await cancellation.arrived;
    await harness.addCredits(5);
    await expectStatuses('PROCESSING');
    cancellation.release();
    expect(await rejection).toMatchObject({ code: 'already_paid', orderId });
    await harness.expectOneOrderChargedOnce();
  });

  test('a handle links attempts that share no file, and cancelSubmission ends them', async () => {
    await harness.addCredits(-10);
    const resumeHandle = {};
    await expectUnpaid(harness.createClient().submit({ files, resumeHandle }));
    const id = await expectUnpaid(harness.createClient().submit({ files: [notes], resumeHandle }));
    expect(await harness.createClient().cancelSubmission(resumeHandle)).toMatchObject({ id });
    await expectStatuses('CANCELLED', 'CANCELLED');
  });

  test('a call with a shared handle supersedes one whose order is still being created', async () => {
    const [client, resumeHandle, creation] = [createClient(), {}, holdRequest('createOrder')];
    const superseded = client.submit({ files, resumeHandle }).catch((error) => error);
    await creation.arrived;
    const { id } = await client.submit({ files: corrected, resumeHandle });
    creation.release();
    expect(await superseded).toMatchObject({ code: 'order_closed' });
    expect(await harness.listOrders()).toMatchObject([{ id, charged: 1 }]);
  });

  test('a rejected order leaves no entry', async () => {
    await expect(createClient().submit({ files, kind: 'absent' })).rejects.toMatchObject({ code: 'invalid_input' });
    expect(resumeStore.size).toBe(0);
  });

  test('confirm: false with autoConfirm is rejected before any request', async () => {
    const submitted = createClient().submit({ files, confirm: false, autoConfirm: true });
    await expect(submitted).rejects.toMatchObject({ code: 'invalid_input', field: 'autoConfirm' });
    expect(harness.proxy.requests).toEqual([]);
  });
});

describe('a metered submission', () => {
  const submitUnits = (units: number, options = {}) =>
    createClient().submit({ files, kind: 'metered', units, ...options });

  test('other units replace the unpaid order, and the quoted price is charged', async () => {
    await harness.addCredits(-10);
    await expectUnpaid(submitUnits(4, { autoConfirm: true }));
    await expectUnpaid(submitUnits(2));
    await harness.addCredits(10);
    const client = createClient();
    const { price } = await client.quote({ kind: 'metered', units: 2, files: await client.describe({ files }) });
    expect([price, await submitUnits(2)]).toMatchObject([5, { units: 2, charged: 5 }]);
    await expectStatuses('CANCELLED', 'PROCESSING');
  });

  test('other units neither return nor duplicate a paid order', async () => {
    const orderId = await loseConfirmResponse(() => submitUnits(1));
    await expect(submitUnits(2)).rejects.toMatchObject({ code: 'already_paid', orderId });
    await expectStatuses('PROCESSING');
  });

  test('an order whose units are edited meanwhile is not confirmed, and a retry replaces it', async () => {
    const confirmation = holdRequest('confirmOrder');
    const rejection = getRejection(submitUnits(2));
    await confirmation.arrived;
    await harness.admin.updateOrder((await harness.listOrders())[0].id, { units: 1 });
    confirmation.release();
    expect(await rejection).toMatchObject({ code: 'order_changed' });
    expect(await submitUnits(2)).toMatchObject({ units: 2, charged: 5 });
    await expectStatuses('CANCELLED', 'PROCESSING');
  });

  test('an automatic cancel leaves a job that was paid just before, despite cancelBeforeClaim', async () => {
    await harness.addCredits(-10);
    const resumeHandle = {};
    await expectUnpaid(submitUnits(1, { autoConfirm: true, resumeHandle }));
    const cancellation = holdRequest('cancelOrder');
    const cancelled = createClient().cancelSubmission(resumeHandle);
    await cancellation.arrived;
    await harness.addCredits(5);
    await expectStatuses('PROCESSING');
    cancellation.release();
    expect(await cancelled).toMatchObject({ status: 'PROCESSING', refunded: 0 });
  });
});

describe('separate submissions', () => {
  test('another user of the same store neither resumes nor cancels the order', async () => {
    await harness.addCredits(-10);
    const id = await expectUnpaid(createClient({ key: await signJwt(harness.accountId) }).submit({ files }));
    const otherUser = createClient({ key: await signJwt(`other-${harness.accountId}`) });
    const onOrder = (_order, resumed: boolean) => expect(resumed).toBe(false);
    await otherUser.submit({ files, confirm: false, onOrder });
    expect(
      await createClient({ key: await signJwt(harness.accountId) }).submit({ files, confirm: false }),
    ).toMatchObject({ id });
  });

  test.each([
    ['metadata', (patient: string) => ({ files: [upper, createFile('lower.stl', patient)], metadata: { patient } })],
    ['reference', (patient: string) => ({ files: [upper, createFile('lower.stl', patient)], reference: patient })],
    ['resumeScope', (patient: string) => ({ files, resumeScope: patient })],
    ['directory', (patient: string) => ({ files: [harness.writeFile(`${patient}/scan.stl`, patient)] })],
    ['handle', (patient: string) => ({ files: [createFile('image.jpg', patient)], resumeHandle: {} })],
  ])('each with its own %s stay open', async (_, getOptions) => {
    await harness.addCredits(-10);
    const client = createClient();
    for (const patient of ['a', 'b']) await expectUnpaid(client.submit(getOptions(patient)));
    await expectStatuses('WAITING', 'WAITING');
  });

  test('a running order and a deliberately unconfirmed one are not cancelled by similar files', async () => {
    await createClient().submit({ files, confirm: false });
    const confirmation = holdRequest('confirmOrder');
    const running = createClient().submit({ files });
    await confirmation.arrived;
    await createClient().submit({ files: corrected });
    confirmation.release();
    await running;
    await expectStatuses('WAITING', 'PROCESSING', 'PROCESSING');
  });

  test('concurrent multipart files that differ in one unsampled byte get their own orders', async () => {
    const original = generateBytes(200_000);
    const contents = [original, Buffer.from(original).fill(original[5000] ^ 1, 5000, 5001)];
    const client = createClient({ multipartAboveBytes: 0 });
    const orders = await Promise.all(contents.map((data) => client.submit({ files: [{ name: 'scan.raw', data }] })));
    expect((await Promise.all(orders.map(({ id }) => harness.getStoredHashes(id)))).flat()).toEqual(
      contents.map(hashSha256),
    );
  });

  test('a paid order blocks only the first submission that resembles it', async () => {
    const submitScan = (content: string) => createClient().submit({ files: [createFile('scan.stl', content)] });
    await loseConfirmResponse(() => submitScan('a'));
    await expect(submitScan('b')).rejects.toMatchObject({ code: 'already_paid' });
    expect(await submitScan('c')).toMatchObject({ status: 'PROCESSING' });
  });
});

describe('an interrupted submission that is finished without submit', () => {
  async function interruptSubmission(failedRequest: string, fault: 'cut' | 'lose-response') {
    harness.proxy.fail(failedRequest, fault, files.length);
    await getRejection(createClient({ retries: 0, uploadRetries: 0 }).submit({ files, confirm: false }));
    harness.proxy.reset();
    return (await harness.listOrders())[0].id;
  }

  test.each([
    ['PUT', 'cut'],
    ['createOrder', 'lose-response'],
  ] as const)('upload removes the entry that a failed %s left', async (failedRequest, fault) => {
    const id = await interruptSubmission(failedRequest, fault);
    await createClient().upload(id, { files });
    expect(resumeStore.size).toBe(0);
  });

  test('after confirm, the same files open a new order', async () => {
    await harness.addCredits(-10);
    const client = createClient();
    const id = await expectUnpaid(client.submit({ files }));
    await harness.addCredits(5);
    await client.confirm(id);
    await client.submit({ files });
    await expectStatuses('PROCESSING', 'PROCESSING');
  });

  test('an unconfirmed order that was edited since is not cancelled', async () => {
    const id = await interruptSubmission('PUT', 'cut');
    await createClient().addFiles(id, { files: [notes] });
    await createClient().submit({ files, confirm: false });
    await expectStatuses('WAITING', 'WAITING');
  });
});
