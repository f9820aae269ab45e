import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { addBillingHelpers } from '../handlers/billing-fixture.ts';
import { DAY, useHarness } from '../handlers/fixture.ts';
import { assertProperty } from './assert-property.ts';

const DAY_MS = DAY * 1000;
const KIND = { price: 1, pricePerUnit: 2, processingSeconds: 365 * DAY, cancelBeforeClaim: true };

const [order, amount] = [fc.nat(2), fc.integer({ min: 1, max: 9 })];
const action = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({ type: fc.constant('grant'), amount, days: fc.constantFrom(1, 2, 3, 9, undefined) }),
  },
  { weight: 3, arbitrary: fc.record({ type: fc.constant('confirm'), units: fc.nat(4) }) },
  { weight: 2, arbitrary: fc.record({ type: fc.constant('wait'), days: fc.constantFrom(1, 2, 7) }) },
  { weight: 2, arbitrary: fc.record({ type: fc.constant('refund'), order, amount: fc.integer({ min: 1, max: 4 }) }) },
  fc.record({ type: fc.constant('adjust'), amount }),
  fc.record({ type: fc.constant('complete'), order, units: fc.nat(5) }),
  fc.record({ type: fc.constantFrom('fail', 'cancel'), order }),
);

/** Represents each single credit by its expiry time, and shares no arithmetic with the server. */
function createModel(now: number) {
  const model = { now, credits: [], jobs: [], amounts: [] };
  const take = (count: number) => model.credits.sort((a, b) => (a < b ? -1 : 1)).splice(0, count);
  function refund(job, count: number) {
    for (let index = 0; index < count; index++) {
      const expiry = job.paid.pop();
      model.credits.push(expiry > model.now ? expiry : model.now + 7 * DAY_MS);
    }
    if (count > 0) model.amounts.push(count);
  }
  function end(job, getCount: () => number) {
    if (!job?.isRunning) return;
    job.isRunning = false;
    refund(job, Math.min(job.paid.length, getCount()));
  }
  function spend(count: number) {
    if (count > model.credits.length) return undefined;
    model.amounts.push(-count);
    return take(count);
  }
  const actions = {
    grant({ amount, days = Infinity }) {
      model.credits.push(...Array(amount).fill(model.now + days * DAY_MS));
      model.amounts.push(amount);
    },
    adjust: ({ amount }) => spend(amount),
    confirm({ units }) {
      const paid = spend(1 + 2 * units);
      if (paid) model.jobs.push({ paid, units, isRunning: true });
    },
    wait({ days }) {
      model.now += days * DAY_MS;
      const expired = take(model.credits.filter((expiry) => expiry <= model.now).length);
      model.amounts.push(...[...Map.groupBy(expired, (expiry) => expiry).values()].map(({ length }) => -length));
    },
    refund: ({ amount }, job) => amount <= job?.paid.length && refund(job, amount),
    complete: ({ units }, job) => end(job, () => 2 * (job.units - units)),
    fail: (_, job) => end(job, () => Infinity),
    cancel: (_, job) => end(job, () => Infinity),
  };
  return { model, apply: (step) => actions[step.type](step, model.jobs.at(-1 - step.order)) };
}

function createDriver({ harness, admin, customer, grant, inDays }) {
  const ids = [];
  const actions = {
    grant: ({ amount, days }) => grant(amount, days && inDays(days)),
    adjust: ({ amount }) => admin.try('addCredits', customer.id, { amount: -amount }),
    async confirm({ units }) {
      const { id } = await harness.createUploadedOrder(customer, undefined, { units });
      if ((await customer.try('confirmOrder', id)).status === 200) ids.push(id);
    },
    wait: ({ days }) => harness.clock.advance(days * DAY_MS),
    refund: ({ amount }, id) => id && admin.try('refundOrder', id, { amount }),
    complete: ({ units }, id) => id && admin.try('completeOrder', id, { units }),
    fail: (_, id) => id && admin.try('failOrder', id),
    cancel: (_, id) => id && customer.try('cancelOrder', id),
  };
  return (step) => actions[step.type](step, ids.at(-1 - step.order));
}

test('the ledger and the expiring credit match a model of single credits', async () => {
  const harness = await useHarness({ settings: { kinds: { default: KIND } } });
  const property = fc.property(fc.array(action, { minLength: 20, maxLength: 30 }), async (steps) => {
    const fixture = addBillingHelpers(harness, await harness.createCustomer({ credits: 0 }));
    const [runStep, { model, apply }] = [createDriver(fixture), createModel(harness.clock.now())];
    for (const step of steps) {
      await runStep(step);
      apply(step);
    }
    const { balance, expiringCredits } = await fixture.getAccount();
    const expiries = expiringCredits.flatMap(({ amount, expiresAt }) => Array(amount).fill(Date.parse(expiresAt)));
    expect([balance, expiries]).toEqual([model.credits.length, model.credits.filter(Number.isFinite).sort()]);
    expect((await fixture.listEntries()).map(({ amount }) => amount)).toEqual(model.amounts);
    await fixture.expectCleanAudit();
  });
  await assertProperty(12, property);
});
