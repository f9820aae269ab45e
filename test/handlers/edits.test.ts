import { expect, test } from 'vitest';
import { rowKeys } from '../../contract/table.ts';
import { declareFile } from '../support/bytes.ts';
import { createCaller } from '../support/caller.ts';
import { createAwsError, isTableWrite } from '../support/faults.ts';
import { patchRow, redeploy, useHarness } from './fixture.ts';

const file = declareFile('a.txt', 'a');
const buildSettings = (pricePerFile: number) => ({ kinds: { default: { price: 0, pricePerFile } } });

async function createFixture() {
  const harness = await useHarness({ settings: buildSettings(1) });
  const customer = await harness.createCustomer({ credits: 500 });
  return { harness, customer, order: await harness.createUploadedOrder(customer, { 'a.txt': 'a', 'b.txt': 'b' }) };
}

test('adding and removing a file restores the price of a format 1 order after a price rise', async () => {
  const { harness, customer, order } = await createFixture();
  await patchRow(harness, rowKeys.order(order.id), { priceList: undefined });
  await redeploy(harness, buildSettings(25));
  for (const _ of [1, 2]) {
    const addition = await customer.call('editFiles', order.id, { add: [file] });
    const removal = await customer.call('editFiles', order.id, { remove: [addition.added[0].id] });
    expect([addition.order.price, removal.order.price]).toEqual([27, 2]);
  }
});

test('an edit applies once, whichever credential repeats its key', async () => {
  const { harness, customer, order } = await createFixture();
  const { token } = await customer.call('createOrderToken', order.id, { allowEdits: true });
  const edit = { add: [file], idempotencyKey: 'key' };
  for (const caller of [customer, createCaller(harness.transport, token), harness.admin]) {
    expect((await caller.call('editFiles', order.id, edit)).order.price).toBe(3);
  }
  expect((await (await harness.createCustomer()).try('editFiles', order.id, edit)).status).toBe(404);
});

test('an edit of more files than one transaction holds needs a key, and its repeat finishes it', async () => {
  const { harness, customer, order } = await createFixture();
  const edit = { add: Array(200).fill(file), remove: [order.files[0].id] };
  expect((await customer.try('editFiles', order.id, edit)).body.detail).toContain('Idempotency-Key');
  let writeCount = 0;
  const stop = harness.intercept((call, send) =>
    isTableWrite(call) && ++writeCount === 2 ? Promise.reject(createAwsError('InternalServerError', 500)) : send(),
  );
  const keyedEdit = { ...edit, idempotencyKey: 'key' };
  expect((await customer.try('editFiles', order.id, keyedEdit).finally(stop)).status).toBe(503);
  expect((await customer.call('editFiles', order.id, keyedEdit)).order.files).toHaveLength(201);
});
