import { expect, test } from 'vitest';
import { limits } from '../../contract/limits.ts';
import { countValues, runConcurrently } from '../support/caller.ts';
import { addBillingHelpers, createBillingFixture } from './billing-fixture.ts';
import { DAY, redeploy } from './fixture.ts';
import { createIssuerFixture } from './issuer-fixture.ts';

const audio = { kind: 'audio', units: 2 };

test('credit that expires soonest is spent first', async () => {
  const { grant, inDays, startJob, getAccount } = await createBillingFixture({ credits: 100 });
  await grant(10, inDays(20));
  await grant(5, inDays(10));
  await startJob(audio);
  expect(await getAccount()).toMatchObject({ balance: 107, expiringCredits: [{ amount: 7, expiresAt: inDays(20) }] });
});

test('credit cannot be spent from the instant that it expires, and its expiry precedes any later entry', async () => {
  const { harness, customer, grant, inDays, summarizeLedger, expectCleanAudit } = await createBillingFixture();
  await grant(5, inDays(0.5));
  const [first, second] = await runConcurrently(2, () => harness.createUploadedOrder(customer));
  harness.clock.advance(DAY * 500 - 1);
  await customer.call('confirmOrder', first.id);
  harness.clock.advance(1);
  expect((await customer.try('confirmOrder', second.id)).body.detail).toContain('the balance is 0');
  await grant(3);
  expect(await summarizeLedger()).toEqual(['1 grant 5 = 5', '2 charge -1 = 4', '3 expiry -4 = 0', '4 grant 3 = 3']);
  await expectCleanAudit();
});

test('a read records an expiry, dated when the credit expired', async () => {
  const { harness, grant, inDays, getAccount, listEntries } = await createBillingFixture({ credits: 1 });
  const expiresAt = inDays(1);
  await grant(5, expiresAt);
  harness.clock.advance(3 * DAY * 1000);
  expect(await runConcurrently(3, getAccount)).toMatchObject(
    Array(3).fill({ balance: 1, expiringCredits: [], ledgerEntries: 3 }),
  );
  expect((await listEntries())[2]).toMatchObject({ type: 'expiry', amount: -5, createdAt: expiresAt });
});

test('a refund returns to the grants that paid, last spent first, with a grace period for an expired one', async () => {
  const { harness, admin, grant, inDays, startJob, getAccount, expectCleanAudit } = await createBillingFixture({
    credits: 2,
  });
  const later = inDays(30);
  await grant(3, inDays(1));
  await grant(3, later);
  const { id } = await startJob(audio);
  harness.clock.advance(2 * DAY * 1000);
  await admin.call('refundOrder', id, { amount: 3 });
  expect(await getAccount()).toMatchObject({ balance: 3, expiringCredits: [{ amount: 1, expiresAt: later }] });
  await admin.call('failOrder', id);
  expect((await getAccount()).expiringCredits).toEqual([
    { amount: 3, expiresAt: inDays(limits.refundGraceDays) },
    { amount: 3, expiresAt: later },
  ]);
  await expectCleanAudit();
});

test('an invalid expiresAt gets a 400 that names it, but a repeat after the expiry does not', async () => {
  const { harness, admin, customer, inDays } = await createBillingFixture();
  const invalidBodies = [inDays(0), inDays(-1), '2030-01-01', '2030-02-30T00:00:00Z', 1e12].map((expiresAt) => ({
    amount: 1,
    expiresAt,
  }));
  for (const body of [...invalidBodies, { amount: -1, expiresAt: inDays(1) }]) {
    expect((await admin.try('addCredits', customer.id, body)).body).toMatchObject({ status: 400, field: 'expiresAt' });
  }
  const topUp = { amount: 5, expiresAt: '2027-01-02T09:00:00+09:00', idempotencyKey: 'allowance-2027-01' };
  expect(await admin.call('addCredits', customer.id, topUp)).toEqual({ balance: 5 });
  harness.clock.advance(DAY * 1000);
  expect(await admin.call('addCredits', customer.id, topUp)).toEqual({ balance: 0 });
});

test('an account holds a limited number of grants, all of which can expire at once', async () => {
  const { harness, admin, customer, grant, inDays, startJob, expectCleanAudit } = await createBillingFixture({
    credits: 1,
  });
  for (let day = 1; day <= limits.liveGrants; day++) await grant(1, inDays(day));
  await grant(1, inDays(1));
  expect((await admin.try('addCredits', customer.id, { amount: 1, expiresAt: inDays(99) })).body.code).toBe(
    'too_many_grants',
  );
  harness.clock.advance(60 * DAY * 1000);
  await startJob();
  expect(await customer.balance()).toBe(0);
  await expectCleanAudit();
});

test('concurrent confirms spend each grant exactly, and get consecutive sequence numbers', async () => {
  const { harness, admin, customer, grant, inDays, listEntries, getAccount, expectCleanAudit } =
    await createBillingFixture({ credits: 7 });
  await grant(5, inDays(1));
  await grant(8, inDays(2));
  const { expiringCredits } = await getAccount();
  const orders = await runConcurrently(24, () => harness.createUploadedOrder(customer));
  await harness.ingest();
  const responses = await Promise.all(orders.map(({ id }) => customer.try('confirmOrder', id)));
  expect(countValues(responses.map(({ status }) => status))).toEqual({ 200: 20, 402: 4 });
  const charges = (await listEntries()).slice(3).map(({ sequence, balanceAfter }) => [sequence, balanceAfter]);
  expect(charges).toEqual(Array.from({ length: 20 }, (_, index) => [index + 4, 19 - index]));
  for (const { id } of orders) await admin.try('failOrder', id);
  expect(await getAccount()).toMatchObject({ balance: 20, expiringCredits });
  await expectCleanAudit();
});

test('signup credits are granted once under concurrent first requests, and not again after an erasure', async () => {
  const { harness, login } = await createIssuerFixture();
  await redeploy(harness, { signupCredits: 25, signupCreditDays: 14 });
  await runConcurrently(5, async (index) => (await login({ index })).call('getCaller'));
  const { getAccount, summarizeLedger, inDays, expectCleanAudit } = addBillingHelpers(harness, { id: 'auth0|42' });
  expect((await getAccount()).expiringCredits).toEqual([{ amount: 25, expiresAt: inDays(14) }]);
  const earlierLogin = await login({ iat: harness.clock.now() / 1000 });
  await harness.admin.call('eraseAccount', 'auth0|42');
  const draft = { draft: true, files: [] };
  expect((await earlierLogin.try('createOrder', draft)).body.code).toBe('account_erased');
  await (await login({ iat: harness.clock.now() / 1000 })).call('createOrder', draft);
  expect(await summarizeLedger()).toEqual(['1 grant 25 = 25']);
  await expectCleanAudit();
});

test.each([undefined, 30])(
  'one sweep refunds every overdue job of an account (credit expires in %s days)',
  async (days) => {
    const { harness, grant, inDays, startJob, getAccount, expectCleanAudit } = await createBillingFixture();
    await grant(15, days && inDays(days));
    const { expiringCredits } = await getAccount();
    await runConcurrently(12, () => startJob());
    await harness.advanceAndSweep(7 * DAY + 60);
    expect(await getAccount()).toMatchObject({ balance: 15, expiringCredits });
    await expectCleanAudit();
  },
);
