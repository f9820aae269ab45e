import { describe, expect, test } from 'vitest';
import { GiB } from '../../contract/limits.ts';
import { declareFile, putUpload } from '../support/bytes.ts';
import { countValues, listAllItems, runConcurrently } from '../support/caller.ts';
import { DAY, HOUR, useHarness } from './fixture.ts';

const kinds = {
  default: { price: 1 },
  perFile: { price: 2, pricePerFile: 3, pricePerGiB: 10 },
  scan: { price: 3, slots: { upper: { extensions: ['.STL'] }, photo: { contentTypes: ['image/*'], required: false } } },
};
const file = declareFile('a.txt', 'a');

async function createFixture(settings = {}, account = { credits: 100 }) {
  const harness = await useHarness({ settings: { kinds, ...settings } });
  return { harness, customer: await harness.createCustomer(account) };
}

describe('creating', () => {
  test('the server computes the price, which matches the quote', async () => {
    const { customer } = await createFixture();
    const request = {
      kind: 'perFile',
      files: [
        { name: 'a', size: GiB },
        { name: 'b', size: 1 },
      ],
    };
    expect(await customer.call('quote', request)).toEqual({ price: 28, missingSlots: [] });
    expect(await customer.call('createOrder', request)).toMatchObject({ price: 28 });
    expect((await customer.try('createOrder', { ...request, price: 0 })).body).toMatchObject({
      status: 400,
      field: 'price',
    });
  });

  test.each([
    [{ kind: 'constructor', files: [file] }, 'kind'],
    [{ files: [] }, 'files'],
    [{ kind: 'scan', files: [declareFile('a.png', 'a', { slot: 'photo' })] }, 'files'],
    [{ kind: 'scan', files: [declareFile('a.obj', 'a', { slot: 'upper' })] }, 'files[0].name'],
    [{ kind: 'scan', files: [declareFile('a.stl', 'a', { slot: 'lower' })] }, 'files[0].slot'],
    [{ kind: 'scan', files: Array(2).fill(declareFile('a.stl', 'a', { slot: 'upper' })) }, 'files[1].slot'],
    [{ kind: 'scan', files: [declareFile('a.pdf', 'a', { slot: 'photo' })] }, 'files[0].contentType'],
    [{ files: [declareFile('a\nb', 'a')] }, 'files[0].name'],
    [{ files: [declareFile('C:\\a.stl', 'a')] }, 'files[0].name'],
    [{ files: [{ name: 'a', size: 1.5 }] }, 'files[0].size'],
    [{ files: [{ ...file, crc32: 'abc' }] }, 'files[0].crc32'],
    [{ files: [{ ...file, multipart: true, sha256: '0'.repeat(64) }] }, 'files[0].sha256'],
  ])('%j is refused at %s', async (request, field) => {
    const { customer } = await createFixture();
    expect((await customer.try('createOrder', request)).body).toMatchObject({ status: 400, field });
  });

  test('file names, content types and the request path are normalized', async () => {
    const { customer } = await createFixture();
    const files = [
      declareFile('.\\scans\\day 1\\SCAN.STL', 'a', { slot: 'upper', contentType: 'Model/STL; charset=binary' }),
      declareFile('IMG.JPG', 'a', { slot: 'photo', contentType: '' }),
    ];
    const body = `\uFEFF${JSON.stringify({ kind: 'scan', files })}\r\n`;
    const response = await customer.raw({ method: 'POST', path: '//v1/orders/', body });
    expect(response.body.files).toMatchObject([
      { name: 'scans/day 1/SCAN.STL', contentType: 'model/stl' },
      { contentType: 'image/jpeg' },
    ]);
  });

  test('a URL signs the length, the type, the condition and the checksum, and expires', async () => {
    const { harness, customer } = await createFixture();
    const { id, files } = await customer.call('createOrder', { files: [{ ...file, crc32: 'e8b7be43' }] });
    expect(new URL(files[0].upload.url).searchParams.get('X-Amz-SignedHeaders')).toBe(
      'content-length;content-type;host;if-none-match;x-amz-checksum-crc32',
    );
    harness.clock.advance(901_000);
    expect(await harness.put(files[0].upload, 'a')).toBe(403);
    const renewed = await customer.call('signUploads', id, { files: [{ id: files[0].id }] });
    expect(await harness.put(renewed.files[0].upload, 'a')).toBe(200);
  });

  test('an idempotency key creates one order, rejects a different body, and never recreates a deleted order', async () => {
    const { customer } = await createFixture();
    const request = { files: [file], idempotencyKey: 'k' };
    const ids = (await runConcurrently(5, () => customer.call('createOrder', request))).map(({ id }) => id);
    expect(new Set(ids).size).toBe(1);
    expect(await customer.call('getAccount', customer.id)).toMatchObject({ openOrders: 1, openBytes: 1 });
    expect((await customer.try('createOrder', { ...request, files: [file, file] })).status).toBe(422);
    await customer.call('deleteOrder', ids[0]);
    expect((await customer.try('createOrder', request)).body.code).toBe('order_closed');
  });

  test('open orders and open bytes are capped, and closing an order releases its quota', async () => {
    const { harness, customer } = await createFixture({ maxOpenOrders: 3, maxOpenBytes: 10 });
    const responses = await runConcurrently(8, () => customer.try('createOrder', { files: [file] }));
    expect(countValues(responses.map(({ body }) => body.code ?? body.status))).toEqual({
      WAITING: 3,
      open_limit_reached: 5,
    });
    const [first, second] = responses.filter(({ status }) => status === 201).map(({ body }) => body);
    await customer.call('cancelOrder', first.id);
    expect((await customer.try('createOrder', { files: [{ name: 'a', size: 9 }] })).body.detail).toContain('10 bytes');
    expect((await customer.try('editFiles', second.id, { add: [{ name: 'a', size: 9 }] })).body.code).toBe(
      'open_limit_reached',
    );
    await harness.put(second.files[0].upload, 'a');
    await customer.call('confirmOrder', second.id);
    await customer.call('createOrder', { files: [{ name: 'a', size: 9 }] });
  });
});

describe('editing', () => {
  test('an edit reprices the order, and its retry adds no files', async () => {
    const { harness, customer } = await createFixture();
    const { id, files } = await harness.createUploadedOrder(customer, { a: 'a', b: 'b' }, { kind: 'perFile' });
    const edit = { remove: [files[0].id], add: [file, file], idempotencyKey: 'edit' };
    const [first, repeat] = [await customer.call('editFiles', id, edit), await customer.call('editFiles', id, edit)];
    expect(repeat).toEqual(first);
    expect(first.order).toMatchObject({ price: 21, fileCount: 3 });
    expect((await customer.try('editFiles', id, { ...edit, add: [file] })).status).toBe(422);
    expect((await customer.try('getDownload', id, files[0].id)).status).toBe(404);
  });

  test('a late repeat of an edit does not restore a file that was removed since', async () => {
    const { harness, customer } = await createFixture();
    const { id } = await harness.createUploadedOrder(customer);
    const edit = { add: [file], idempotencyKey: 'late' };
    await customer.call('editFiles', id, { remove: [(await customer.call('editFiles', id, edit)).added[0].id] });
    expect(await customer.call('editFiles', id, edit)).toMatchObject({ added: [], order: { fileCount: 1 } });
  });

  test('a confirm that races an edit checks the new files', async () => {
    const { harness, customer } = await createFixture();
    const { id, files } = await harness.createUploadedOrder(customer, { a: 'a' }, { kind: 'perFile' });
    let added = [];
    const stop = harness.intercept(async ({ from, operation }, send) => {
      if (from === 'confirm' && operation === 'TransactWriteItems') {
        stop();
        ({ added } = await customer.call('editFiles', id, { remove: [files[0].id], add: [file, file] }));
      }
      return send();
    });
    expect(await customer.call('confirmOrder', id)).toEqual({
      status: 'WAITING',
      missing: added.map((addedFile) => addedFile.id),
    });
    await Promise.all(added.map(({ upload }) => harness.put(upload, 'a')));
    expect((await customer.call('confirmOrder', id)).order.charged).toBe(18);
    expect((await customer.try('editFiles', id, { add: [file] })).body.code).toBe('wrong_state');
  });

  test('confirm returns WAITING if it reads the new order version with the old file rows', async () => {
    const { harness, customer } = await createFixture();
    const { id, files } = await harness.createUploadedOrder(customer);
    await harness.ingest();
    const { added } = await customer.call('editFiles', id, { remove: [files[0].id], add: [file] });
    harness.intercept(async ({ operation }, send) => {
      const result = await send();
      if (operation === 'Query') result.output.Items = result.output.Items.filter((row) => row.id.S !== added[0].id);
      return result;
    });
    expect(await customer.call('confirmOrder', id)).toEqual({ status: 'WAITING', missing: [added[0].id] });
  });

  test('an order that lost a required slot cannot be confirmed', async () => {
    const { customer } = await createFixture();
    const { id, files } = await customer.call('createOrder', {
      kind: 'scan',
      files: [declareFile('a.stl', 'a', { slot: 'upper' }), file],
    });
    await customer.call('editFiles', id, { remove: [files[0].id] });
    expect((await customer.try('confirmOrder', id)).body).toMatchObject({
      code: 'order_incomplete',
      detail: expect.stringContaining('upper'),
    });
  });

  test('a waiver ends when an edit raises the price', async () => {
    const { harness, customer } = await createFixture();
    const { id, files } = await harness.createUploadedOrder(customer, { a: 'a' }, { kind: 'perFile' });
    await harness.admin.call('waiveOrder', id);
    expect((await customer.call('editFiles', id, { remove: [files[0].id], add: [file] })).order.waived).toBe(true);
    expect((await customer.call('editFiles', id, { add: [file] })).order.waived).toBe(false);
  });

  test('a waived order is free, and the next is not', async () => {
    const { harness, customer } = await createFixture({}, { credits: 0 });
    const [waived, next] = [await harness.createUploadedOrder(customer), await harness.createUploadedOrder(customer)];
    await harness.admin.call('waiveOrder', waived.id);
    expect((await customer.call('confirmOrder', waived.id)).order).toMatchObject({ price: 1, charged: 0 });
    expect((await customer.try('confirmOrder', next.id)).status).toBe(402);
  });
});

describe('events from S3', () => {
  test('duplicate and test events record each file once and do not modify the order row', async () => {
    const { harness, customer } = await createFixture();
    const { id, version } = await harness.createUploadedOrder(customer, { a: 'a', b: 'b' });
    const [a, b] = harness.s3Events.splice(0);
    await harness.invoke('ingest', { Event: 's3:TestEvent' });
    await harness.invoke('ingest', { Records: [a, { Event: 's3:TestEvent' }, a, b] });
    await harness.invoke('ingest', { Records: [b] });
    expect(await harness.takeMessages('replication')).toHaveLength(2);
    expect(await customer.call('getOrder', id)).toMatchObject({
      version,
      files: [{ status: 'STORED' }, { status: 'STORED' }],
    });
  });

  test.each(['forward', 'backward'])(
    'autoConfirm confirms on the last event and no earlier (%s)',
    async (direction) => {
      const { harness, customer } = await createFixture();
      const { id, files } = await customer.call('createOrder', { autoConfirm: true, files: Array(30).fill(file) });
      for (const { upload } of direction === 'forward' ? files : files.reverse()) {
        expect(await customer.balance()).toBe(100);
        await harness.put(upload, 'a');
        await harness.ingest();
      }
      expect(await customer.call('getOrder', id)).toMatchObject({ status: 'PROCESSING', charged: 1 });
    },
  );

  test('with every event lost, the sweep records the files and confirms', async () => {
    const { harness, customer } = await createFixture();
    const { id } = await harness.createUploadedOrder(customer, { a: 'a' }, { autoConfirm: true });
    harness.s3Events.length = 0;
    await harness.advanceAndSweep(60);
    expect(await customer.call('getOrder', id)).toMatchObject({
      status: 'PROCESSING',
      files: [{ replication: { status: 'REPLICATED' } }],
    });
  });

  test('a top-up confirms unpaid orders, oldest first, while the balance lasts', async () => {
    const { harness, customer } = await createFixture({}, { credits: 0 });
    const ids = [];
    for (const _ of [1, 2, 3]) {
      ids.push((await harness.createUploadedOrder(customer, undefined, { autoConfirm: true })).id);
      await harness.advanceAndSweep(1);
    }
    await harness.admin.call('addCredits', customer.id, { amount: 2 });
    expect((await listAllItems(customer, 'listOrders', [], { status: 'waiting' })).map(({ id }) => id)).toEqual([
      ids[2],
    ]);
  });
});

describe('expiry', () => {
  test('upload progress cannot extend an unpaid order beyond 30 x orderExpirySeconds', async () => {
    const { harness, customer } = await createFixture({ orderExpirySeconds: 100 });
    const { id } = await customer.call('createOrder', { files: [file] });
    for (let elapsed = 0; elapsed < 3000; elapsed += 75) {
      await customer.call('editFiles', id, { add: [file] });
      await harness.advanceAndSweep(75);
    }
    expect(await customer.call('getOrder', id)).toMatchObject({ status: 'EXPIRED' });
  });

  const advanceAndGetStatus = async ({ harness, customer }, id, seconds) => {
    await harness.advanceAndSweep(seconds);
    return (await customer.call('getOrder', id)).status;
  };

  test('an idle order expires after a day, uncharged and purged', async () => {
    const fixture = await createFixture();
    const { id } = await fixture.harness.createUploadedOrder(fixture.customer);
    await fixture.harness.drainQueues();
    expect([await advanceAndGetStatus(fixture, id, DAY - 1), await advanceAndGetStatus(fixture, id, 1)]).toEqual([
      'WAITING',
      'EXPIRED',
    ]);
    expect((await fixture.customer.try('confirmOrder', id)).body.code).toBe('order_closed');
    expect(await fixture.customer.call('getAccount', fixture.customer.id)).toMatchObject({
      balance: 100,
      openOrders: 0,
      openBytes: 0,
    });
    expect([await fixture.harness.listKeys('primary'), await fixture.harness.listKeys('replica')]).toEqual([[], []]);
  });

  test('an unpaid order expires at the expiresAt of its 402, regardless of further confirms', async () => {
    const fixture = await createFixture({}, { credits: 0 });
    const { harness, customer } = fixture;
    const { id, files } = await customer.call('createOrder', { files: [file] });
    harness.clock.advance(600_000);
    await harness.put(files[0].upload, 'a');
    const expiresAt = new Date(harness.clock.now() + DAY * 1000).toISOString();
    const expectedProblem = { status: 402, expiresAt, detail: expect.stringContaining(expiresAt) };
    expect((await customer.try('confirmOrder', id)).body).toMatchObject(expectedProblem);
    expect(await advanceAndGetStatus(fixture, id, DAY - 1)).toBe('WAITING');
    expect((await customer.try('confirmOrder', id)).body).toMatchObject(expectedProblem);
    expect(await advanceAndGetStatus(fixture, id, 1)).toBe('EXPIRED');
  });

  test.each([false, true])('a recently uploaded file or part extends the expiry (multipart: %s)', async (multipart) => {
    const fixture = await createFixture();
    const { id, files } = await fixture.customer.call('createOrder', { files: [{ ...file, multipart }, file] });
    await fixture.harness.advanceAndSweep(20 * HOUR);
    const [presignedUpload] = (await fixture.customer.call('signUploads', id, { files: [{ id: files[0].id }] })).files;
    await (multipart
      ? putUpload({ url: presignedUpload.partUrls[1] }, 'a')
      : fixture.harness.put(presignedUpload.upload, 'a'));
    await fixture.harness.drainQueues();
    expect([await advanceAndGetStatus(fixture, id, 23 * HOUR), await advanceAndGetStatus(fixture, id, HOUR)]).toEqual([
      'WAITING',
      'EXPIRED',
    ]);
  });
});

describe('credits', () => {
  test('an idempotency key is permanently bound to one amount', async () => {
    const { harness, customer } = await createFixture({}, { credits: 0 });
    const topUp = (amount) => harness.admin.try('addCredits', customer.id, { amount, idempotencyKey: 'payment' });
    expect((await topUp(5)).body).toEqual({ balance: 5 });
    await harness.advanceAndSweep(400 * DAY);
    expect([(await topUp(5)).body, (await topUp(6)).status]).toEqual([{ balance: 5 }, 422]);
    const responseWithoutKey = await harness.admin.raw({
      method: 'POST',
      path: `/v1/accounts/${customer.id}/credits`,
      body: '{"amount":1}',
    });
    expect(responseWithoutKey.body).toMatchObject({ status: 400, field: 'Idempotency-Key' });
  });

  test('an adjustment never takes a balance below zero', async () => {
    const { harness, customer } = await createFixture({}, { credits: 5 });
    const responses = await runConcurrently(4, () => harness.admin.try('addCredits', customer.id, { amount: -2 }));
    expect(countValues(responses.map(({ status }) => status))).toEqual({ 200: 2, 409: 2 });
    expect(await customer.balance()).toBe(1);
  });
});
