import { expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { listAllItems } from '../support/caller.ts';
import { redeploy, useHarness } from './fixture.ts';

const file = declareFile('a.txt', 'a');

/** An uploaded order of two files, at a price of 3. */
async function createFixture(credits = 100) {
  const harness = await useHarness({ settings: { kinds: { default: { price: 1, pricePerFile: 1 } } } });
  const customer = await harness.createCustomer({ credits });
  const order = await harness.createUploadedOrder(customer, { 'a.txt': 'a', 'b.txt': 'b' });
  async function addFiles(count, remove = []) {
    const edit = await customer.call('editFiles', order.id, { add: Array(count).fill(file), remove });
    for (const { upload } of edit.added) await harness.put(upload, 'a');
    return edit;
  }
  const confirm = (expectedVersion) => customer.try('confirmOrder', order.id, { expectedVersion });
  return { harness, customer, order, addFiles, confirm };
}

test('a confirm of a version whose files have changed charges nothing', async () => {
  const { customer, order, addFiles, confirm } = await createFixture();
  const edit = await addFiles(4);
  for (const version of [order.version, edit.order.version + 1])
    expect((await confirm(version)).body).toMatchObject({ status: 409, code: 'order_changed' });
  expect(await customer.balance()).toBe(100);
  expect((await confirm(edit.order.version)).body.order).toMatchObject({ charged: 7 });
  expect((await confirm(order.version)).body.status).toBe('ALREADY_DONE');
});

test('replacing a file at the same price is a change', async () => {
  const { order, addFiles, confirm } = await createFixture();
  await addFiles(1, [order.files[0].id]);
  expect((await confirm(order.version)).body.code).toBe('order_changed');
});

test("an edit that commits between confirm's read and its transaction is refused too", async () => {
  const { harness, customer, order, addFiles, confirm } = await createFixture();
  const stop = harness.intercept(async ({ from, operation }, send) => {
    if (from !== 'confirm' || operation !== 'TransactWriteItems') return send();
    stop();
    await addFiles(4);
    return send();
  });
  expect((await confirm(order.version)).body.code).toBe('order_changed');
  expect(await customer.balance()).toBe(100);
});

test('uploads, sweeps and waivers keep expectedVersion valid, and updateOrder invalidates it', async () => {
  const { harness, customer, order, confirm } = await createFixture(0);
  await harness.advanceAndSweep(120);
  expect((await confirm(order.version)).status).toBe(402);
  const { version } = await customer.call('updateOrder', order.id, { autoConfirm: false });
  expect((await confirm(order.version)).body.code).toBe('order_changed');
  await harness.admin.call('waiveOrder', order.id);
  expect((await confirm(version)).body.order).toMatchObject({ charged: 0 });
});

test.each([
  ['{"expectedVersion": "1"}', 400],
  ['{"expectedVerison": 1}', 400],
  ['[1]', 400],
  ['{"expectedVersion": null}', 200],
  ['null', 200],
  ['', 200],
])('confirm with the body %s returns %i', async (body, status) => {
  const { customer, order } = await createFixture();
  expect((await customer.raw({ method: 'POST', path: `/v1/orders/${order.id}/confirm`, body })).status).toBe(status);
});

test('an order keeps the price list that it was created under', async () => {
  const { harness, customer, order, addFiles, confirm } = await createFixture();
  await redeploy(harness, { kinds: { default: { price: 25, pricePerFile: 25 } } });
  expect((await addFiles(0, [order.files[0].id])).order.price).toBe(2);
  await addFiles(2);
  expect((await confirm()).body.order).toMatchObject({ price: 4, charged: 4 });
  expect((await customer.call('quote', { files: [file] })).price).toBe(50);
});

test('a waiver covers up to its amount, regardless of later edits', async () => {
  const { harness, customer, order, addFiles, confirm } = await createFixture();
  await harness.admin.call('waiveOrder', order.id);
  expect((await addFiles(0, [order.files[0].id])).order).toMatchObject({ price: 2, waived: true, waivedAmount: 2 });
  expect((await addFiles(1)).order).toMatchObject({ price: 3, waived: true });
  const raised = await addFiles(3);
  expect(raised.order).toMatchObject({ price: 6, waived: false, waivedAmount: 3 });
  expect(
    (
      await addFiles(
        0,
        raised.added.map(({ id }) => id),
      )
    ).order,
  ).toMatchObject({ price: 3, waived: true });
  await addFiles(2);
  expect((await confirm()).body.order).toMatchObject({ price: 5, charged: 2 });
  await harness.admin.call('failOrder', order.id);
  expect(await customer.balance()).toBe(100);
  expect(await listAllItems(harness.admin, 'auditAccount', [customer.id])).toEqual([]);
});

test('a waiver of a version whose price has changed is refused', async () => {
  const { harness, order, addFiles } = await createFixture();
  await addFiles(4);
  const response = await harness.admin.try('waiveOrder', order.id, { expectedVersion: order.version });
  expect(response.body.code).toBe('order_changed');
});
