import { appendFileSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { hashSha256 } from '../support/bytes.ts';
import { buildStoreError } from '../support/fault-proxy.ts';
import { generateBytes, listSentParts, PART_BYTES, POLL_OPTIONS, useStack } from './fixture.ts';

const harness = useStack();
const contents = ['one PUT', 'a file that uses multipart'];
const multipartOptions = { multipartAboveBytes: 10 };
const writeTwoFiles = () => contents.map((text, index) => harness.writeFile(`${index}.txt`, text));

describe('one order, one charge and the correct content', () => {
  test.each([
    ['createOrder', 'lose-response'],
    ['signUploads', 'lose-response'],
    ['completeUpload', 'lose-response'],
    ['confirmOrder', 'lose-response'],
    ['confirmOrder', { status: 503, headers: { 'retry-after': '0.01' } }],
    ['signUploads', { status: 429 }],
  ] as const)('when %s has the fault %j', async (name, fault) => {
    harness.proxy.fail(name, fault);
    const order = await harness.createClient(multipartOptions).submit({ files: writeTwoFiles() });
    expect(harness.proxy.filterRequests(name).length).toBeGreaterThan(1);
    expect(await harness.getStoredHashes(order.id)).toEqual(contents.map(hashSha256));
    await harness.expectOneOrderChargedOnce();
  });

  test.each([
    'lose-response',
    'cut',
    'stall',
    'damage',
    buildStoreError(503, 'SlowDown'),
    buildStoreError(409, 'ConditionalRequestConflict'),
    buildStoreError(400, 'ExpiredToken'),
  ] as const)('when the first PUT of each file has the fault %j', async (fault) => {
    const attemptedPaths = new Set();
    harness.proxy.rules.push(({ name, path }) =>
      name === 'PUT' && !attemptedPaths.has(path) && attemptedPaths.add(path) ? fault : undefined,
    );
    const sent = [];
    const tollgate = harness.createClient({ ...multipartOptions, ...(fault === 'stall' && { stallMs: 1000 }) });
    const order = await tollgate.submit({
      files: writeTwoFiles(),
      onProgress: ({ sentBytes }) => sent.push(sentBytes),
    });
    expect([Math.max(...sent), sent.at(-1)]).toEqual([order.totalBytes, order.totalBytes]);
    expect(await harness.getStoredHashes(order.id)).toEqual(contents.map(hashSha256));
    await harness.expectOneOrderChargedOnce();
  });
});

test.each([
  ['PUT', 'signUploads', {}],
  ['completeUpload', 'completeUpload', multipartOptions],
])('the response to the %s that triggered autoConfirm is lost', async (lost, next, options) => {
  harness.proxy.fail(lost, 'lose-response');
  harness.proxy.rules.push(async ({ name }) => {
    if (name === next) await expect.poll(harness.listOrders, POLL_OPTIONS).toMatchObject([{ status: 'PROCESSING' }]);
  });
  const order = await harness.createClient(options).submit({ files: writeTwoFiles().slice(1), autoConfirm: true });
  expect(order.status).toBe('PROCESSING');
  await harness.expectOneOrderChargedOnce();
});

test('a rejection that persists with new URLs is reported, without the URL', async () => {
  harness.proxy.fail('PUT', buildStoreError(403, 'AccessDenied'), Number.POSITIVE_INFINITY);
  const error = await harness
    .createClient()
    .submit({ files: [harness.writeFile('a.txt', 'a')] })
    .catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'store_refused', message: 'The store refused a.txt: AccessDenied' });
  expect(await harness.listOrders()).toMatchObject([{ id: error.orderId, status: 'WAITING' }]);
});

describe.each([false, true])('a file that changes on disk, with autoConfirm %s', (autoConfirm) => {
  test.each([
    ['before its PUT', 'createOrder', 0],
    ['before its part', 'signUploads', 1],
    ['after its last part', 'PUT', 1],
    ['after it is stored, while another is in flight', 'PUT', 0],
  ])('%s confirms nothing', async (_, requestName, index) => {
    const files = writeTwoFiles();
    harness.proxy.rules.push(({ name, part }) => {
      if (name === requestName && (name !== 'PUT' || part)) appendFileSync(files[index], 'more');
      return undefined;
    });
    const submitted = harness.createClient({ ...multipartOptions, connections: 1 }).submit({ files, autoConfirm });
    await expect(submitted).rejects.toMatchObject({
      code: 'file_changed',
      message: expect.stringContaining(files[index]),
    });
    const [order] = await harness.listOrders();
    expect(order.status).toBe('WAITING');
    if (autoConfirm) expect(await harness.admin.confirmOrder(order.id)).toMatchObject({ status: 'WAITING' });
  });
});

describe('resuming', () => {
  const data = generateBytes(PART_BYTES + 5);

  function writeWithFixedMtime(bytes: Uint8Array) {
    const path = harness.writeFile('big.bin', bytes);
    utimesSync(path, 1e9, 1e9);
    return path;
  }

  async function interruptSubmission() {
    const [resumeStore, controller] = [new Map<string, string>(), new AbortController()];
    const files = [writeWithFixedMtime(data)];
    const submitted = harness.createClient({ resumeStore }).submit({ files, signal: controller.signal });
    await harness.stallParts(2);
    controller.abort();
    await expect(submitted).rejects.toMatchObject({ name: 'AbortError' });
    harness.proxy.reset();
    return { resumeStore, files };
  }

  test('sends only what is missing, and then deletes the resume entry', async () => {
    const { resumeStore, files } = await interruptSubmission();
    expect([...resumeStore.keys()].join()).toMatch(/^[0-9a-f]{64},[0-9a-f]{64}$/);
    for (const secret of [harness.key, 'big.bin', '127.0.0.1']) expect([...resumeStore].join()).not.toContain(secret);
    const sent = [];
    const order = await harness
      .createClient({ resumeStore })
      .submit({ files, onProgress: ({ sentBytes }) => sent.push(sentBytes) });
    expect([listSentParts(harness.proxy), sent[0], resumeStore.size]).toEqual([[2], PART_BYTES, 0]);
    expect(await harness.getStoredHashes(order.id)).toEqual([hashSha256(data)]);
    await harness.expectOneOrderChargedOnce();
  });

  test('detects one changed byte despite an equal size and modification time', async () => {
    const { resumeStore, files } = await interruptSubmission();
    // Outside the sampled ranges, so only the CRC32 of the whole file shows it.
    const other = Buffer.from(data).fill(data[5000] ^ 1, 5000, 5001);
    writeWithFixedMtime(other);
    const order = await harness.createClient({ resumeStore }).submit({ files });
    expect(await harness.getStoredHashes(order.id)).toEqual([hashSha256(other)]);
    await harness.expectOneOrderChargedOnce();
  });

  async function createUnpaidOrder() {
    await harness.addCredits(-10);
    const resumeStore = new Map<string, string>();
    const files = [writeWithFixedMtime(data.subarray(0, 20))];
    const error = await harness
      .createClient({ resumeStore, ...multipartOptions })
      .submit({ files })
      .catch((thrown) => thrown);
    expect(error.code).toBe('insufficient_credit');
    await harness.addCredits(10);
    harness.proxy.reset();
    return {
      orderId: error.orderId,
      resubmit: (options = {}) =>
        harness.createClient({ resumeStore, ...multipartOptions, ...options }).submit({ files }),
    };
  }

  test('after a 402 sends nothing again', async () => {
    const { orderId, resubmit } = await createUnpaidOrder();
    expect(await resubmit()).toMatchObject({ id: orderId, status: 'PROCESSING' });
    expect(listSentParts(harness.proxy)).toEqual([]);
  });

  test('after a lost confirm response charges nothing again', async () => {
    const { orderId, resubmit } = await createUnpaidOrder();
    await harness.admin.confirmOrder(orderId);
    expect(await resubmit()).toMatchObject({ id: orderId, status: 'PROCESSING' });
    await harness.expectOneOrderChargedOnce();
  });

  test.each([
    ['the order was cancelled', (id: string) => harness.admin.cancelOrder(id).then(() => ({}))],
    [
      'the job failed',
      (id: string) =>
        harness.admin
          .confirmOrder(id)
          .then(() => harness.admin.failOrder(id))
          .then(() => ({})),
    ],
    ['the order was deleted', (id: string) => harness.admin.deleteOrder(id)],
    ['a stored file has changed', () => void writeWithFixedMtime(generateBytes(20, 1))],
    ['the key differs', () => harness.admin.createKey({ role: 'account', accountId: harness.accountId })],
    ['the URL differs', () => ({ url: harness.stack.url })],
  ])('starts a new order when %s', async (_, change) => {
    const { orderId, resubmit } = await createUnpaidOrder();
    const order = await resubmit(await change(orderId));
    expect(order.status).toBe('PROCESSING');
    expect(order.id).not.toBe(orderId);
  });
});

describe('with URLs that expire after two seconds', () => {
  const shortExpiryHarness = useStack(() => ({ uploadUrlSeconds: 2 }));

  test('a URL that expires in the queue is signed again', async () => {
    let firstPutAt: number;
    shortExpiryHarness.proxy.rules.push(async ({ name }) => {
      if (name !== 'PUT') return;
      firstPutAt ??= Date.now();
      await expect.poll(Date.now, POLL_OPTIONS).toBeGreaterThan(firstPutAt + 2100);
    });
    const files = contents.map((text, index) => shortExpiryHarness.writeFile(`${index}.txt`, text));
    const order = await shortExpiryHarness.createClient({ ...multipartOptions, connections: 1 }).submit({ files });
    expect(shortExpiryHarness.proxy.filterRequests('PUT').map(({ status }) => status)).toContain(403);
    expect(await shortExpiryHarness.getStoredHashes(order.id)).toEqual(contents.map(hashSha256));
  });
});
