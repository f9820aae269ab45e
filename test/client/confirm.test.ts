import { describe, expect, test } from 'vitest';
import { hashSha256 } from '../support/bytes.ts';
import { POLL_OPTIONS, useStack } from './fixture.ts';
import { createFile, createSubmissionHelpers, getRejection } from './submission-fixture.ts';

const harness = useStack();
const { expectUnpaid, holdRequest, expectStatuses } = createSubmissionHelpers(harness);
const files = [createFile('scan.stl')];
const extraFiles = [createFile('extra.stl')];

describe('the price shown', () => {
  test('submit charges nothing if files were added during the upload', async () => {
    const confirmation = holdRequest('confirmOrder');
    const rejection = getRejection(harness.createClient().submit({ files }));
    await confirmation.arrived;
    const [{ id }] = await harness.listOrders();
    await harness.createClient().addFiles(id, { files: extraFiles });
    confirmation.release();
    expect(await rejection).toMatchObject({ code: 'order_changed', orderId: id });
    await expectStatuses('WAITING');
  });

  test.each([
    [{}, ['CANCELLED', 'WAITING'], 'insufficient_credit'],
    [{ idempotencyKey: 'case-17' }, ['WAITING'], 'order_changed'],
  ])('a rerun with %j does not confirm files that were added since', async (options, statuses, code) => {
    await harness.addCredits(-10);
    const client = harness.createClient();
    const id = await expectUnpaid(client.submit({ files, ...options }));
    await harness.createClient().addFiles(id, { files: extraFiles });
    await expect(client.submit({ files, ...options })).rejects.toMatchObject({ code });
    await expectStatuses(...statuses);
  });

  test('confirm keeps the version that it first read for the whole poll', async () => {
    const client = harness.createClient();
    const { id } = await client.createOrder({ files: await client.describe({ files }) });
    const rejection = getRejection(client.confirm(id));
    await expect.poll(() => harness.proxy.filterRequests('confirmOrder')[0]?.status, POLL_OPTIONS).toBe(200);
    await client.addFiles(id, { files: extraFiles });
    await client.upload(id, { files });
    expect(await rejection).toMatchObject({ code: 'order_changed' });
    await expectStatuses('WAITING');
  });
});

describe('an abort', () => {
  /** Starts a call, and returns once `requestName` is held at the proxy. */
  async function startUntil(requestName: string, start: (signal: AbortSignal) => Promise<unknown>) {
    const [controller, request] = [new AbortController(), holdRequest(requestName)];
    const result = start(controller.signal);
    await request.arrived;
    const [order] = await harness.listOrders();
    const abort = () => {
      controller.abort();
      return result;
    };
    return { order, abort };
  }

  /** Does on the server what the held request would do if it arrived. */
  const deliverUpload = (orderId: string) => harness.createClient().upload(orderId, { files });

  describe.each([
    ['submit', (signal: AbortSignal) => harness.createClient().submit({ files, signal })],
    [
      'confirm',
      async (signal: AbortSignal) => {
        const { id } = await harness.createClient().submit({ files, confirm: false });
        return harness.createClient().confirm(id, { signal });
      },
    ],
  ])('of %s during the confirm request', (_, start) => {
    test('makes the server reject that request if it arrives later', async () => {
      const { order, abort } = await startUntil('confirmOrder', start);
      await expect(abort()).rejects.toMatchObject({ name: 'AbortError' });
      const lateRequest = harness.createClient().confirmOrder(order.id, { expectedVersion: order.version });
      await expect(lateRequest).rejects.toMatchObject({ code: 'order_changed' });
    });

    test('resolves to the order if it was charged', async () => {
      const { order, abort } = await startUntil('confirmOrder', start);
      await harness.createClient().confirmOrder(order.id);
      expect(await abort()).toMatchObject({ id: order.id, charged: 1 });
    });

    test('fails with abort_failed if the outcome is unknown', async () => {
      const { order, abort } = await startUntil('confirmOrder', start);
      harness.proxy.fail('updateOrder', { status: 418 });
      await expect(abort()).rejects.toMatchObject({ code: 'abort_failed', orderId: order.id });
    });
  });

  describe.each([
    ['PUT', {}],
    ['completeUpload', { multipartAboveBytes: 0 }],
  ])('during the last %s of an autoConfirm order', (requestName, clientOptions) => {
    test('prevents the charge, and a rerun resumes the order', async () => {
      const client = harness.createClient(clientOptions);
      const { order, abort } = await startUntil(requestName, (signal) =>
        client.submit({ files, autoConfirm: true, signal }),
      );
      await expect(abort()).rejects.toMatchObject({ name: 'AbortError' });
      await deliverUpload(order.id);
      expect(await harness.listOrders()).toMatchObject([{ status: 'WAITING', autoConfirm: false }]);
      expect(await client.submit({ files, autoConfirm: true })).toMatchObject({ id: order.id, charged: 1 });
      expect(await harness.getStoredHashes(order.id)).toEqual([hashSha256('scan.stl')]);
    });

    test('resolves to the order if it was charged', async () => {
      const client = harness.createClient(clientOptions);
      const { order, abort } = await startUntil(requestName, (signal) =>
        client.submit({ files, autoConfirm: true, signal }),
      );
      await deliverUpload(order.id);
      await expectStatuses('PROCESSING');
      expect(await abort()).toMatchObject({ id: order.id, charged: 1 });
    });
  });

  test('of upload during the last PUT turns autoConfirm off', async () => {
    const client = harness.createClient();
    const { id } = await client.createOrder({ files: await client.describe({ files }), autoConfirm: true });
    const { abort } = await startUntil('PUT', (signal) => client.upload(id, { files, signal }));
    await expect(abort()).rejects.toMatchObject({ name: 'AbortError' });
    expect(await harness.listOrders()).toMatchObject([{ autoConfirm: false }]);
  });

  test('of addFiles during a removal that would confirm the order turns autoConfirm off', async () => {
    const client = harness.createClient();
    const declared = await client.describe({ files: [...files, ...extraFiles] });
    const order = await client.createOrder({ files: declared, autoConfirm: true });
    await client.upload(order, { files });
    const remove = [order.files[1].id];
    const { abort } = await startUntil('editFiles', (signal) => client.addFiles(order.id, { files, remove, signal }));
    await expect(abort()).rejects.toMatchObject({ name: 'AbortError' });
    await client.editFiles(order.id, { remove });
    expect(await harness.listOrders()).toMatchObject([{ status: 'WAITING', autoConfirm: false }]);
  });

  test('of a rerun does not report a refunded order as paid', async () => {
    await harness.addCredits(-10);
    const client = harness.createClient();
    const id = await expectUnpaid(client.submit({ files }));
    await harness.addCredits(5);
    await harness.admin.confirmOrder(id);
    await harness.admin.failOrder(id);
    const { abort } = await startUntil('createOrder', (signal) => client.submit({ files, signal }));
    await expect(abort()).rejects.toMatchObject({ name: 'AbortError' });
  });

  test('of one half of a double click lets the other finish', async () => {
    const client = harness.createClient({ resumeStore: new Map() });
    const { order, abort } = await startUntil('confirmOrder', (signal) => client.submit({ files, signal }));
    const secondConfirmation = holdRequest('confirmOrder');
    const second = client.submit({ files });
    await secondConfirmation.arrived;
    await expect(abort()).rejects.toMatchObject({ name: 'AbortError' });
    secondConfirmation.release();
    expect(await second).toMatchObject({ id: order.id, charged: 1 });
  });
});
