import { expect, test } from 'vitest';
import { declareFile } from '../support/bytes.ts';
import { createCaller } from '../support/caller.ts';
import { createAwsError, isTableWrite } from '../support/faults.ts';
import { createBillingFixture } from './billing-fixture.ts';
import { DAY, redeploy } from './fixture.ts';

const SECRET = 'Jane Roe';

async function createFixture() {
  const fixture = await createBillingFixture();
  const { harness, admin, customer } = fixture;
  await admin.call('addCredits', customer.id, { amount: 50, note: SECRET });
  await admin.call('createKey', { role: 'account', accountId: customer.id, label: SECRET });
  const [contents, input] = [{ [`${SECRET}.wav`]: 'a' }, { kind: 'audio', units: 3, metadata: { name: SECRET } }];
  const job = await harness.createConfirmedOrder(customer, contents, input);
  const waiting = await harness.createUploadedOrder(customer, contents, input);
  await harness.drainQueues();
  return {
    ...fixture,
    job,
    waiting,
    completeJob: () => admin.call('completeOrder', job.id, { units: 1, result: SECRET }),
  };
}

async function expectErased({ harness, getAccount, listEntries, expectCleanAudit }) {
  expect(await getAccount()).toMatchObject({ erasure: 'done', balance: 45, openOrders: 0 });
  await harness.flushJournal();
  expect(JSON.stringify(await harness.scanRows())).not.toMatch(/Jane Roe|minute/);
  const keys = [await harness.listKeys('primary', ''), await harness.listKeys('replica', '')].flat();
  expect(keys.filter((key) => !/^journal\/jnl_\w+\/(segments\/|header)/.test(key))).toEqual([]);
  const entries = (await listEntries()).map(({ amount, kind, units }) => [amount, kind ?? units]);
  expect(entries).toEqual([
    [50, undefined],
    [-11, undefined],
    [6, undefined],
  ]);
  await expectCleanAudit();
}

test('an erasure is refused while a job runs, and then leaves only the amounts', async () => {
  const fixture = await createFixture();
  const { harness, admin, customer, waiting, completeJob } = fixture;
  const guest = createCaller(harness.transport, (await customer.call('createOrderToken', waiting.id)).token);
  expect((await admin.try('eraseAccount', customer.id)).body.code).toBe('wrong_state');
  await admin.call('deleteOrder', (await completeJob()).id);
  for (const _ of [1, 2]) expect((await admin.try('eraseAccount', customer.id)).status).toBe(204);
  // The key is still cached, but can no longer store anything.
  expect((await customer.try('createOrder', { files: [declareFile('a', 'a')] })).body.code).toBe('account_erased');
  expect((await admin.try('addCredits', customer.id, { amount: 1 })).body.code).toBe('account_erased');
  await harness.advanceAndSweep(10);
  await expectErased(fixture);
  expect((await admin.call('putAccount', customer.id)).erasure).toBeUndefined();
  for (const caller of [customer, guest]) expect((await caller.try('getCaller')).status).toBe(401);
  const { key } = await admin.call('createKey', { role: 'account', accountId: customer.id });
  expect((await createCaller(harness.transport, key).call('listOrders')).items).toEqual([]);
});

test.each([2, 4, 6, 9])('an erasure resumes after a crash at its write %i', async (failedWrite) => {
  const fixture = await createFixture();
  const { harness, admin, customer, completeJob } = fixture;
  await completeJob();
  let writeCount = 0;
  const stop = harness.intercept((call, send) => {
    if (isTableWrite(call)) writeCount++;
    return writeCount >= failedWrite ? Promise.reject(createAwsError('InternalServerError', 500)) : send();
  });
  await admin.call('eraseAccount', customer.id).finally(stop);
  expect((await fixture.getAccount()).erasure).toBe('running');
  await harness.advanceAndSweep(121);
  await expectErased(fixture);
});

test('a confirm that races an erasure either blocks it or is refused', async () => {
  const { harness, admin, customer, waiting, completeJob } = await createFixture();
  await completeJob();
  const stop = harness.intercept(async (call, send) => {
    if (call.operation !== 'TransactWriteItems') return send();
    stop();
    await customer.call('confirmOrder', waiting.id);
    return send();
  });
  expect((await admin.try('eraseAccount', customer.id)).body.code).toBe('wrong_state');
});

const withRetention = (retention: object) => ({ kinds: { default: { price: 1, ...retention } } });

async function createEndedOrder(retention: object) {
  const fixture = await createBillingFixture({ credits: 1, settings: withRetention(retention) });
  const { id } = await fixture.startJob({ metadata: { name: SECRET } });
  await fixture.admin.call('completeOrder', id, { result: SECRET });
  const getStatusAfter = async (days: number) => {
    await fixture.harness.advanceAndSweep(days * DAY);
    return (await fixture.admin.try('getOrder', id)).status;
  };
  return { ...fixture, id, getStatusAfter };
}

test('deleteAfterDays deletes the whole order after retentionDays has purged its files', async () => {
  const { harness, getStatusAfter, expectCleanAudit } = await createEndedOrder({
    retentionDays: 1,
    deleteAfterDays: 3,
  });
  expect([await getStatusAfter(2), await harness.listKeys('primary')]).toEqual([200, []]);
  expect(await getStatusAfter(1)).toBe(404);
  expect(JSON.stringify(await harness.scanRows())).not.toContain(SECRET);
  await expectCleanAudit();
});

test('a longer deleteAfterDays applies at once', async () => {
  const { harness, getStatusAfter } = await createEndedOrder({ deleteAfterDays: 1 });
  await redeploy(harness, withRetention({ deleteAfterDays: 3 }));
  expect([await getStatusAfter(2), await getStatusAfter(1)]).toEqual([200, 404]);
});

test('a new deleteAfterDays deletes an ended order only once it is applied', async () => {
  const { harness, admin, id, inDays, getStatusAfter } = await createEndedOrder({});
  const [purgeAt, deleteAt] = [inDays(1), inDays(5)];
  await redeploy(harness, withRetention({ retentionDays: 1, deleteAfterDays: 5 }));
  expect([await getStatusAfter(2), await harness.listKeys('primary')]).toEqual([200, [expect.any(String)]]);
  expect((await admin.call('listRetentionChanges')).items).toMatchObject([{ orderId: id, purgeAt, deleteAt }]);
  expect((await admin.call('applyRetention', { orderIds: [id] })).orders).toEqual([{ orderId: id, action: 'purged' }]);
  expect((await admin.call('listRetentionChanges')).items).toEqual([]);
  expect([await getStatusAfter(2), await harness.listKeys('primary'), await getStatusAfter(1)]).toEqual([200, [], 404]);
});
