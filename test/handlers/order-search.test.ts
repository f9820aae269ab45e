import { expect, test } from 'vitest';
import { buildListSortKey, rowKeys } from '../../contract/table.ts';
import { declareFile } from '../support/bytes.ts';
import { DAY, useHarness } from './fixture.ts';

const files = [declareFile('first.stl', 'a'), declareFile('second.stl', 'b')];
const listIds = async (caller, query) => (await caller.call('listOrders', query)).items.map(({ id }) => id);

async function createFixture() {
  const harness = await useHarness();
  const [customer, other] = [await harness.createCustomer({ credits: 10 }), await harness.createCustomer()];
  async function createOrder(caller, input = {}) {
    harness.clock.advance(1000);
    return (await caller.call('createOrder', { files, ...input })).id;
  }
  return { harness, admin: harness.admin, customer, other, createOrder };
}

test('a reference matches in any case and Unicode form, and only within the account', async () => {
  const { admin, customer, other, createOrder } = await createFixture();
  const id = await createOrder(customer, { reference: ' Straße Zoë #7\n' });
  const otherId = await createOrder(other, { reference: 'strasse zoë #7' });
  await createOrder(customer, { reference: 'Straße Zoë #70' });
  expect((await customer.call('getOrder', id)).reference).toBe('Straße Zoë #7');
  for (const reference of ['STRASSE ZOË #7', 'straße zoe\u0308 #7', '\u3000Ｓtraẞe\u00a0Zoë #７ ']) {
    expect(await listIds(customer, { reference })).toEqual([id]);
    expect(await listIds(admin, { reference })).toEqual([otherId, id]);
    expect(await listIds(admin, { reference, accountId: other.id })).toEqual([otherId]);
  }
  expect(await listIds(customer, { reference: 'Straße Zoe #7' })).toEqual([]);
  expect((await customer.try('listOrders', { reference: 'x', accountId: other.id })).status).toBe(404);
});

test('a blank reference is none, a long one is refused, and another one is another request', async () => {
  const { customer, createOrder } = await createFixture();
  expect((await customer.call('createOrder', { files, reference: '  ' })).reference).toBeUndefined();
  const refused = await customer.try('createOrder', { files, reference: 'x'.repeat(201) });
  expect(refused).toMatchObject({ status: 400, body: { field: 'reference' } });
  // NFKC turns this character into 18.
  const reference = '\ufdfa'.repeat(200);
  const id = await createOrder(customer, { reference, idempotencyKey: 'key' });
  expect(await listIds(customer, { reference })).toEqual([id]);
  expect((await customer.try('createOrder', { files, reference: 'b', idempotencyKey: 'key' })).status).toBe(422);
});

test('a reference combines with a status, dates and pages, and goes with its order', async () => {
  const { harness, admin, customer, createOrder } = await createFixture();
  const reference = 'case-1042';
  const paid = await harness.createConfirmedOrder(customer, undefined, { reference });
  harness.clock.advance(DAY * 1000);
  const from = new Date(harness.clock.now()).toISOString();
  const [older, newer] = [await createOrder(customer, { reference }), await createOrder(customer, { reference })];
  for (const caller of [customer, admin]) {
    expect(await listIds(caller, { reference, status: 'PROCESSING' })).toEqual([paid.id]);
    for (const filter of [{ reference }, {}]) {
      expect(await listIds(caller, { ...filter, from })).toEqual([newer, older]);
      expect(await listIds(caller, { ...filter, from: paid.createdAt, to: from })).toEqual([paid.id]);
      expect(await listIds(caller, { ...filter, to: paid.createdAt })).toEqual([]);
    }
    const { cursor } = await caller.call('listOrders', { reference, limit: 1 });
    expect(await listIds(caller, { reference, cursor })).toEqual([older, paid.id]);
  }
  expect((await admin.try('listOrders', { from, to: paid.createdAt })).body.field).toBe('to');

  await admin.call('failOrder', paid.id);
  await customer.call('deleteOrder', paid.id);
  expect(await listIds(admin, { reference })).toEqual([newer, older]);
  await admin.call('eraseAccount', customer.id);
  await harness.drainQueues();
  await harness.advanceAndSweep(120);
  expect(JSON.stringify(await harness.scanRows())).not.toMatch(/case-1042|REFERENCE/);
});

test('a list without files names the first file that the order still has', async () => {
  const { customer, createOrder } = await createFixture();
  const id = await createOrder(customer);
  const getName = async () => (await customer.call('listOrders', { files: false })).items[0].firstFileName;
  expect(await getName()).toBe('first.stl');
  await customer.call('editFiles', id, { remove: [(await customer.call('getOrder', id)).files[0].id] });
  expect(await getName()).toBe('second.stl');
  await customer.call('cancelOrder', id);
  expect(await getName()).toBeUndefined();
});

test('among thousands of newer orders, a reference or a date takes the same calls, and an id prefix is paged', async () => {
  const { harness, admin, customer, other, createOrder } = await createFixture();
  const reference = 'case-1042';
  const id = await createOrder(customer, { reference });
  const cancelledId = await createOrder(customer);
  await customer.call('cancelOrder', cancelledId);
  const to = new Date(harness.clock.now()).toISOString();
  async function countCalls() {
    const counts = [];
    for (const caller of [customer, admin]) {
      for (const query of [{ reference }, { to }])
        counts.push((await harness.recordCalls(async () => expect(await listIds(caller, query)).toEqual([id]))).length);
    }
    return counts;
  }
  await countCalls();
  const countsBefore = await countCalls();

  const TableName = harness.names.table;
  const { Item } = await harness.table.get({ TableName, Key: rowKeys.order(id) });
  const requests = Array.from({ length: 5100 }, (_, index) => {
    const copyId = `ord_${index.toString(16).padStart(32, '0')}`;
    const listSk = buildListSortKey(harness.clock.now() + 1 + index, copyId);
    return { PutRequest: { Item: { ...Item, ...rowKeys.order(copyId), id: copyId, listSk } } };
  });
  for (let start = 0; start < requests.length; start += 25)
    await harness.table.batchWrite({ RequestItems: { [TableName]: requests.slice(start, start + 25) } });
  expect(await countCalls()).toEqual(countsBefore);

  async function readPages(caller, idPrefix: string, cursor?: string) {
    const page = await caller.call('listOrders', { idPrefix, cursor, files: false });
    return [
      page.items.map((order) => order.id),
      ...(page.cursor ? await readPages(caller, idPrefix, page.cursor) : []),
    ];
  }
  for (const caller of [customer, admin]) {
    for (const expectedId of [id, cancelledId])
      expect(await readPages(caller, expectedId.slice(0, 12).toUpperCase())).toEqual([[], [expectedId]]);
  }
  expect(await readPages(other, id.slice(0, 12))).toEqual([[]]);
  const pages = await readPages(customer, `ord_${'0'.repeat(30)}`);
  expect(pages.flat()).toEqual(
    requests
      .slice(0, 256)
      .map(({ PutRequest }) => PutRequest.Item.id)
      .reverse(),
  );
});

test('accounts are listed by the start of their id', async () => {
  const { harness, admin } = await createFixture();
  for (const id of ['acme#1', 'acme#2', 'not-acme#3']) {
    harness.clock.advance(1000);
    await admin.call('putAccount', id);
  }
  const { items } = await admin.call('listAccounts', { idPrefix: ' acme# ' });
  expect(items.map(({ id }) => id)).toEqual(['acme#2', 'acme#1']);
});
