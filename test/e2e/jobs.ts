import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { declareFile, fetchBytes, putUpload } from '../support/bytes.ts';
import { listAllItems, runConcurrently } from '../support/caller.ts';
import { startReceiver } from '../support/receiver.ts';
import { deploymentFile, POLL_OPTIONS, type Target } from './target.ts';

export function defineJobTests(target: Target) {
  test('a worker with no AWS keys claims a job, reads it and returns a result', async () => {
    const [customer, worker] = [await target.createCustomer(), await target.createWorker()];
    const { id } = await target.createUploadedOrder(
      customer,
      { 'a.png': 'pixels' },
      { kind: 'image', metadata: { note: 'é' } },
    );
    await customer.call('confirmOrder', id);
    const { order, lease } = (await worker.call('claimNextJob', { kinds: ['image'] })).job;
    expect(order).toMatchObject({ id, charged: 8, metadata: { note: 'é' } });
    expect(String(await fetchBytes((await worker.call('getDownload', id, order.files[0].id)).url))).toBe('pixels');

    const leaseToken = lease.token;
    await worker.call('heartbeat', id, { leaseToken });
    const { added } = await worker.call('addResults', id, { leaseToken, files: [declareFile('report.txt', 'fine')] });
    await putUpload(added[0].upload, 'fine');
    await worker.call('completeOrder', id, { leaseToken, result: { score: 0.5 } });
    expect(await customer.call('getOrder', id)).toMatchObject({
      status: 'COMPLETED',
      result: { score: 0.5 },
      results: [{ name: 'report.txt' }],
    });
    await target.waitUntilReplicated(id);
    expect(String(await target.readObject('replicaBucket', id, added[0].id))).toBe('fine');
  });

  test('a metered order spends expiring credit first, and its unused units are refunded', async () => {
    const [customer, worker] = [await target.createCustomer(), await target.createWorker()];
    const expiresAt = new Date(Date.now() + 86_400_000).toISOString();
    await target.admin.call('addCredits', customer.id, { amount: 8, expiresAt });
    const { id } = await target.createUploadedOrder(customer, undefined, { kind: 'transcription', units: 5 });

    expect((await customer.call('confirmOrder', id)).order).toMatchObject({ charged: 11 });
    expect(await worker.call('completeOrder', id, { units: 2 })).toMatchObject({ usedUnits: 2, refunded: 6 });

    expect(await customer.call('getAccount', customer.id)).toMatchObject({
      balance: 13,
      expiringCredits: [{ amount: 3, expiresAt }],
    });
    const { items } = await customer.call('listLedger', customer.id);
    expect(items.map(({ balanceAfter }) => balanceAfter)).toEqual([13, 7, 18, 10]);
    expect(await listAllItems(target.admin, 'auditAccount', [customer.id])).toEqual([]);
  });

  test('concurrent failOrder calls refund once', async () => {
    const [customer, worker] = [await target.createCustomer(), await target.createWorker()];
    const { id } = await target.createUploadedOrder(customer);
    await customer.call('confirmOrder', id);
    await runConcurrently(10, () => worker.call('failOrder', id, { reason: 'Not a mesh' }));
    expect(await customer.balance()).toBe(10);
    expect((await customer.call('listLedger', customer.id)).items.map(({ amount }) => amount)).toEqual([1, -1, 10]);
    expect(await customer.call('confirmOrder', id)).toEqual({ status: 'ALREADY_DONE', orderStatus: 'FAILED' });
  });

  // A deployed function cannot reach this machine's loopback.
  test.skipIf(deploymentFile && !process.env.TOLLGATE_TEST_LOOPBACK)(
    'a webhook is retried, and verifies with the standard library',
    async () => {
      const receiver = await startReceiver();
      receiver.respond = (response) => response.writeHead(receiver.requests.length === 1 ? 500 : 200).end();
      const webhook = await target.admin.call('createWebhook', {
        url: receiver.url,
        events: ['order.expired', 'order.failed'],
      });
      const [customer, worker] = [await target.createCustomer(), await target.createWorker()];
      const { id } = await target.createUploadedOrder(customer);
      await customer.call('confirmOrder', id);
      await worker.call('failOrder', id);
      const findDelivery = async () =>
        (await target.admin.call('listDeliveries', webhook.id)).items.find(({ event }) => event.data.orderId === id);
      await expect.poll(findDelivery, POLL_OPTIONS).toMatchObject({ status: 'DELIVERED' });
      const verified = receiver.requests.map(({ body, headers }) => new Webhook(webhook.secret).verify(body, headers));
      expect(verified).toContainEqual(
        expect.objectContaining({ type: 'order.failed', data: expect.objectContaining({ orderId: id }) }),
      );
      await expect
        .poll(() => receiver.events.filter((event) => event.id === verified[0].id).length, POLL_OPTIONS)
        .toBeGreaterThan(1);
      await target.admin.call('deleteWebhook', webhook.id);
    },
  );
}
