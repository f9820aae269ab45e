import { beforeEach, describe, expect, test, vi } from 'vitest';
import { hashSha256 } from '../support/bytes.ts';
import { POLL_OPTIONS, useStack } from './fixture.ts';
import { claimInspection } from './inspector.ts';
import { createFile, createSubmissionHelpers, getRejection } from './submission-fixture.ts';

const harness = useStack();
const { expectStatuses, holdRequest } = createSubmissionHelpers(harness);
const files = [createFile('good.wav'), createFile('bad.wav')];
const corrected = [files[0], createFile('bad.wav', 'repaired')];

let resumeStore: Map<string, string>;
beforeEach(() => {
  resumeStore = new Map();
});

/** Each call simulates a page load or a process. */
const submit = (options = {}) => harness.createClient({ resumeStore }).submit({ kind: 'inspected', files, ...options });
const claim = () => claimInspection(harness.admin, harness.accountId);
const measureUnits = async (units: number) => (await claim()).pass(units);
const expectBalance = async (balance: number) =>
  expect(await harness.admin.getAccount(harness.accountId)).toMatchObject({ balance });

describe('a measured price', () => {
  test('is charged once the caller accepts it, and the wait is reported', async () => {
    const [acceptPrice, onInspection] = [vi.fn(async () => true), vi.fn()];
    const submitted = submit({ acceptPrice, onInspection });
    const inspection = await claim();
    await inspection.reportProgress(0.5, 'Decoding');
    await vi.waitFor(
      () => expect(onInspection).toHaveBeenCalledWith({ fraction: 0.5, message: 'Decoding' }),
      POLL_OPTIONS,
    );
    await inspection.pass(3);
    expect(await submitted).toMatchObject({ status: 'PROCESSING', units: 3, charged: 7 });
    expect(acceptPrice.mock.calls).toMatchObject([[{ price: 7 }, expect.any(AbortSignal)]]);
  });

  test.each([[{ maxPrice: 7 }], [{ units: 4 }], [{ maxPrice: 7, autoConfirm: true }]])(
    'that %j covers is charged without a question',
    async (options) => {
      const acceptPrice = vi.fn();
      const [order] = await Promise.all([submit({ ...options, acceptPrice }), measureUnits(3)]);
      expect([order.charged, acceptPrice.mock.calls]).toEqual([7, []]);
    },
  );

  test.each([false, true])('is never accepted implicitly, with autoConfirm %s', async (autoConfirm) => {
    const [error] = await Promise.all([getRejection(submit({ autoConfirm })), measureUnits(3)]);
    const refusal = { code: 'order_changed', orderId: error.orderId, order: { price: 7 } };
    expect(error).toMatchObject(refusal);
    for (const options of [{}, { maxPrice: 6 }, { autoConfirm: !autoConfirm }, { acceptPrice: () => false }]) {
      await expect(submit({ autoConfirm, ...options })).rejects.toMatchObject(refusal);
    }
    await expect(harness.createClient().confirm(error.orderId)).rejects.toMatchObject(refusal);
    await expectBalance(10);

    expect(await submit({ autoConfirm, maxPrice: 7 })).toMatchObject({ id: error.orderId, charged: 7 });
    expect(harness.proxy.filterRequests('PUT')).toHaveLength(2);
  });

  test('is not accepted by a repeat with the same idempotencyKey', async () => {
    await Promise.all([submit({ idempotencyKey: 'case-17', confirm: false }), measureUnits(3)]);
    await expect(submit({ idempotencyKey: 'case-17' })).rejects.toMatchObject({ code: 'order_changed' });
    await expectBalance(10);
  });

  test('is offered by confirm, whose expectedVersion predates the verdict', async () => {
    const { id, version } = await submit({ confirm: false });
    const acceptPrice = ({ price }) => price === 7;
    const confirmed = harness.createClient().confirm(id, { expectedVersion: version, acceptPrice });
    await measureUnits(3);
    expect(await confirmed).toMatchObject({ charged: 7 });
  });

  test('is not charged for files that were added while the question was open', async () => {
    const acceptPrice = vi.fn(async ({ id }) => {
      await harness.createClient().addFiles(id, { files: [createFile('extra.wav')] });
      await measureUnits(4);
      return true;
    });
    const [error] = await Promise.all([getRejection(submit({ acceptPrice })), measureUnits(3)]);
    expect([error.code, acceptPrice.mock.calls.length]).toEqual(['order_changed', 1]);
    await expectBalance(10);
  });

  test.each(['submit', 'confirm'])('is not charged if %s is aborted while the question is open', async (method) => {
    const [{ id }] = await Promise.all([submit({ confirm: false }), measureUnits(3)]);
    const controller = new AbortController();
    const acceptPrice = vi.fn((_order, signal: AbortSignal) => {
      queueMicrotask(() => controller.abort());
      return new Promise<boolean>((resolve) => signal.addEventListener('abort', () => resolve(true)));
    });
    const options = { acceptPrice, signal: controller.signal };
    const call = method === 'confirm' ? harness.createClient().confirm(id, options) : submit(options);
    if (method === 'submit') await measureUnits(3);
    await expect(call).rejects.toMatchObject({ name: 'AbortError' });
    expect(acceptPrice).toHaveBeenCalledOnce();
    await expectBalance(10);
  });

  test('a maxPrice below the price of a kind without inspection charges nothing', async () => {
    await expect(submit({ kind: 'metered', units: 3, maxPrice: 6 })).rejects.toMatchObject({ order: { price: 7 } });
    await expectBalance(10);
  });
});

describe('a rejected file', () => {
  async function submitRejected(options = {}) {
    const rejection = getRejection(submit(options));
    await (await claim()).reject({ 'bad.wav': 'Not a WAV file' });
    const error = await rejection;
    harness.proxy.reset();
    return error;
  }

  test('is named with its reason, also on a rerun, and addFiles replaces it', async () => {
    const { orderId, rejected, message } = await submitRejected();
    const order = await harness.admin.getOrder(orderId);
    expect(rejected).toEqual([{ fileId: order.files[1].id, reason: 'Not a WAV file' }]);
    expect(message).toContain('bad.wav: Not a WAV file');
    await expect(submit()).rejects.toMatchObject({ code: 'files_rejected', orderId });

    const client = harness.createClient();
    await client.addFiles(orderId, { files: [corrected[1]], remove: [rejected[0].fileId] });
    await measureUnits(1);
    expect(await submit({ files: corrected, maxPrice: 3 })).toMatchObject({ id: orderId, charged: 3 });
    expect(harness.proxy.filterRequests('PUT')).toHaveLength(1);
  });

  test.each([
    ['corrected', corrected, ['good.wav', 'repaired'], {}],
    ['left out', [files[0]], ['good.wav'], {}],
    [
      'replaced under a resumeHandle',
      [files[0], createFile('other.wav')],
      ['good.wav', 'other.wav'],
      { resumeHandle: {} },
    ],
  ])('is %s by a rerun, which sends nothing else', async (_, nextFiles, contents, options) => {
    const { orderId } = await submitRejected(options);
    const [order] = await Promise.all([submit({ ...options, files: nextFiles, maxPrice: 3 }), measureUnits(1)]);
    expect(order).toMatchObject({ id: orderId, charged: 3 });
    expect([harness.proxy.filterRequests('PUT').length, resumeStore.size]).toEqual([contents.length - 1, 0]);
    expect(await harness.getStoredHashes(orderId)).toEqual(contents.map(hashSha256));
  });

  test('is corrected once by a double click', async () => {
    await submitRejected();
    const lookup = holdRequest('getOrder');
    const first = submit({ files: corrected, maxPrice: 3 });
    await lookup.arrived;
    const second = submit({ files: corrected, maxPrice: 3 });
    const inspection = await claim();
    lookup.release();
    await inspection.pass(1);
    expect(await Promise.all([first, second])).toMatchObject(Array(2).fill({ id: inspection.order.id, fileCount: 2 }));
    await expectStatuses('PROCESSING');
  });

  test('is corrected once, although the response to the edit is lost', async () => {
    const { orderId } = await submitRejected();
    harness.proxy.fail('editFiles', 'lose-response');
    const failed = harness.createClient({ resumeStore, retries: 0 }).submit({ kind: 'inspected', files: corrected });
    await expect(failed).rejects.toMatchObject({ code: 'network' });
    const [order] = await Promise.all([submit({ files: corrected, maxPrice: 3 }), measureUnits(1)]);
    expect(order).toMatchObject({ id: orderId, fileCount: 2, charged: 3 });
  });
});

test('a failed, stalled or timed out inspection ends the wait with its reason', async () => {
  const { id } = await submit({ confirm: false });
  const inspection = await claim();
  const client = harness.createClient();
  await expect(client.confirm(id, { timeoutMs: 1 })).rejects.toMatchObject({ code: 'inspection_pending', orderId: id });
  const body = JSON.stringify({ status: 'WAITING', missing: [], reason: 'inspection_stalled' });
  harness.proxy.fail('confirmOrder', { status: 200, body });
  await expect(client.confirm(id)).rejects.toMatchObject({ code: 'inspection_stalled' });
  await inspection.fail('Segmentation fault');
  await expect(client.confirm(id)).rejects.toMatchObject({ code: 'inspection_failed' });
});
