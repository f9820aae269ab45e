import { expect, test } from 'vitest';
import { declareFile, putUpload } from '../support/bytes.ts';
import { countValues, getConfirmOutcome, listAllItems, runConcurrently } from '../support/caller.ts';
import { POLL_OPTIONS, type Target } from './target.ts';

export function defineConfirmTests(target: Target, { contention = true } = {}) {
  test.runIf(contention)('100 concurrent confirms charge once and enqueue one job', async () => {
    const customer = await target.createCustomer();
    const { id } = await target.createUploadedOrder(customer);
    const responses = await runConcurrently(100, () => customer.try('confirmOrder', id));
    expect(countValues(responses.map(getConfirmOutcome))).toEqual({ PROCESSING: 1, ALREADY_DONE: 99 });
    expect(await customer.balance()).toBe(9);
    expect((await customer.call('listLedger', customer.id)).items).toMatchObject([
      { type: 'charge', amount: -1, orderId: id },
      { type: 'grant', amount: 10 },
    ]);
    await expect.poll(async () => (await target.receiveJobEvents(id)).length, POLL_OPTIONS).toBeGreaterThan(0);
    const events = await target.receiveJobEvents(id);
    expect(events[0]).toMatchObject({ type: 'order.confirmed', data: { orderId: id, version: 2 } });
    expect(new Set(events.map((event) => event.id)).size).toBe(1);
  });

  test("confirm returns WAITING and the missing file's id, even with no credit", async () => {
    const customer = await target.createCustomer({ credits: 0 });
    const { id, files } = await customer.call('createOrder', {
      files: [declareFile('a.stl', 'a'), declareFile('b.stl', 'b')],
    });
    await putUpload(files[0].upload, 'a');
    expect(await customer.call('confirmOrder', id)).toEqual({ status: 'WAITING', missing: [files[1].id] });
  });

  test('an order is charged once when concurrent confirms race its two uploads', async () => {
    const customer = await target.createCustomer();
    const slots = [declareFile('u.stl', 'upper', { slot: 'upper' }), declareFile('L.STL', 'lower', { slot: 'lower' })];
    const { id, files } = await customer.call('createOrder', { kind: 'dental-scan', files: slots });
    async function confirmUntilDone() {
      for (;;) {
        const { status } = await customer.call('confirmOrder', id);
        if (status !== 'WAITING') return status;
      }
    }
    const [outcomes] = await Promise.all([
      runConcurrently(8, confirmUntilDone),
      putUpload(files[0].upload, 'upper'),
      putUpload(files[1].upload, 'lower'),
    ]);
    expect(countValues(outcomes)).toEqual({ PROCESSING: 1, ALREADY_DONE: 7 });
    expect(await customer.balance()).toBe(7);
  });

  test.runIf(contention)('with 5 credits, 5 of 20 orders are confirmed, and the other 15 after a top-up', async () => {
    const customer = await target.createCustomer({ credits: 5 });
    const orders = await runConcurrently(20, () => target.createUploadedOrder(customer));
    const confirmAll = async () =>
      countValues(
        (await runConcurrently(20, (index) => customer.try('confirmOrder', orders[index].id))).map(getConfirmOutcome),
      );
    expect(await confirmAll()).toEqual({ PROCESSING: 5, insufficient_credit: 15 });
    expect(await listAllItems(customer, 'listOrders', [], { status: 'WAITING', limit: 4 })).toHaveLength(15);
    await runConcurrently(3, () =>
      target.admin.call('addCredits', customer.id, { amount: 15, idempotencyKey: 'payment-1' }),
    );
    expect(await confirmAll()).toEqual({ PROCESSING: 15, ALREADY_DONE: 5 });
    expect(await customer.balance()).toBe(0);
    expect(await listAllItems(target.admin, 'auditAccount', [customer.id])).toEqual([]);
  });

  test('a privileged account pays nothing', async () => {
    const customer = await target.createCustomer({ credits: 0, privileged: true });
    const { id } = await target.createUploadedOrder(customer);
    expect(await customer.call('confirmOrder', id)).toMatchObject({
      status: 'PROCESSING',
      order: { price: 1, charged: 0 },
    });
    expect(await customer.balance()).toBe(0);
  });

  test('autoConfirm confirms an unpaid order after a top-up, without a confirm call', async () => {
    const customer = await target.createCustomer({ credits: 0 });
    const { id } = await target.createUploadedOrder(customer, { a: '1', b: '2' }, { autoConfirm: true });
    await expect.poll(() => customer.call('getOrder', id), POLL_OPTIONS).toHaveProperty('paymentRequiredAt');
    await target.admin.call('addCredits', customer.id, { amount: 1 });
    await expect
      .poll(() => customer.call('getOrder', id), POLL_OPTIONS)
      .toMatchObject({ status: 'PROCESSING', charged: 1 });
  });

  test('confirm accepts an absent or empty body, and a lowercase bearer scheme', async () => {
    const customer = await target.createCustomer();
    const { id } = await target.createUploadedOrder(customer);
    const request = {
      method: 'POST',
      path: `/v1/orders/${id}/confirm`,
      headers: { authorization: `bearer ${customer.key}` },
    };
    const outcomes = [];
    for (const body of [undefined, '', '{}'])
      outcomes.push(getConfirmOutcome(await customer.raw({ ...request, body })));
    expect(outcomes).toEqual(['PROCESSING', 'ALREADY_DONE', 'ALREADY_DONE']);
  });
}
