import { addCredits, refundOrder } from './actors/billing.ts';
import { runOrderPlan } from './actors/customer.ts';
import { MINUTE, SECOND } from './engine/scheduler.ts';
import { checkErasedAccount } from './erasure.ts';
import { type Flow, SMALL_FILE } from './flow.ts';
import { runUntilIdle } from './sweeps.ts';

/** Costs 9, of which settlement returns 6. */
const METERED = { kind: 'metered', units: 4, usedUnits: 1 };

const refundConcurrently =
  (...amounts: number[]) =>
  async ({ sim, actors, order }) => {
    for (const amount of amounts) await refundOrder(sim, actors.admin, order, amount);
  };

/** The order spends two grants, and fails once the first has expired. The last top-up follows the second's expiry. */
async function spendExpiringCredits({ sim, actors: { admin, worker }, owner, order }) {
  await addCredits(sim, admin, order.accountId, 2, { lifetimeMs: 10 * SECOND });
  await addCredits(sim, admin, order.accountId, 5, { lifetimeMs: 5 * MINUTE });
  await addCredits(sim, admin, order.accountId, 4, { lifetimeMs: SECOND });
  await sim.scheduler.sleep(2 * SECOND);
  await owner.callWithRetries('confirmOrder', order.id);
  await sim.scheduler.sleep(MINUTE);
  await worker.callWithRetries('failOrder', order.id, {});
  await sim.scheduler.sleep(5 * MINUTE);
  await addCredits(sim, admin, order.accountId, 1);
}

export const BILLING_FLOWS: Record<string, Flow> = {
  'settle a metered order': { crashTargets: ['completeOrder'], plan: METERED, expectedStatus: 'COMPLETED' },
  'refund more than the charge, and settle': {
    crashTargets: ['refundOrder'],
    plan: METERED,
    steps: refundConcurrently(5, 5),
    expectedStatus: 'COMPLETED',
  },
  'refund in part, and fail': {
    crashTargets: [],
    job: { outcomes: [] },
    steps: refundConcurrently(1),
    expectedStatus: 'FAILED',
  },
  'spend, refund and expire credit': {
    crashTargets: ['confirmOrder', 'failOrder', 'addCredits'],
    plan: { race: [] },
    job: { outcomes: [] },
    steps: spendExpiringCredits,
    expectedStatus: 'FAILED',
  },
  'top up concurrently': {
    crashTargets: [],
    // Each transaction arrives after every request has read the account, and after the previous one has ended.
    injectFault: ({ input }) => {
      const amount = input?.TransactItems?.find(({ Put }) => Put?.Item.type?.S === 'grant')?.Put.Item.amount.N;
      return amount && { delayMs: amount * 100 };
    },
    steps: ({ sim, actors, order }) =>
      Promise.all([1, 2, 3].map((amount) => addCredits(sim, actors.admin, order.accountId, amount))),
    expectedStatus: 'COMPLETED',
  },
  'cancel a paid job': {
    crashTargets: ['cancelOrder'],
    plan: { ...METERED, after: ['cancel'] },
    job: { outcomes: [] },
    expectedStatus: 'CANCELLED',
  },
  'try to cancel a claimed job': {
    crashTargets: [],
    plan: { ...METERED, after: ['waitForJob', 'cancel'] },
    job: { claims: true, outcomes: [] },
    expectedStatus: 'FAILED',
  },
  'delete an order after deleteAfterDays': {
    crashTargets: ['sweep'],
    crashTargetPattern: /#ORDER/,
    plan: { kind: 'transient' },
    expectedStatus: 'COMPLETED',
  },
  'erase an account': { crashTargets: ['eraseAccount'], erasesAccount: true, expectedStatus: 'COMPLETED' },
  'erase an account whose last order the index omits': {
    crashTargets: [],
    async check(sim, actors) {
      await runUntilIdle(sim, actors);
      sim.dynamodb.indexesFrozenUntil = sim.scheduler.now + 10 * MINUTE;
      const plan = { kind: 'default', files: [SMALL_FILE], race: ['confirm'], after: ['waitForJob'] };
      await runOrderPlan(sim, actors.actorLog, { owner: actors.customers[0] }, plan);
      await actors.admin.callWithRetries('eraseAccount', actors.actorLog.accounts[0]);
      return { violations: await checkErasedAccount(sim, actors), statuses: [] };
    },
    expectedStatus: '',
  },
};
