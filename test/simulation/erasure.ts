import { readLedgers } from './actors/billing.ts';
import { runOrderPlan } from './actors/customer.ts';
import { MINUTE, SECOND } from './engine/scheduler.ts';
import { startFaults } from './faults.ts';
import { checkErasure } from './model/erasure.ts';
import { buildHistory } from './model/history.ts';
import { findViolations } from './model/invariants.ts';
import { checkLedger } from './model/ledger.ts';
import { runSweep, runUntilIdle } from './sweeps.ts';

const PLAN = { kind: 'default', files: [{ size: 20 }] };
const MAX_ERASE_ATTEMPTS = 30;

/** A running job makes the request fail with 409, until the job ends or passes its deadline. */
async function eraseAccount(sim, admin, accountId: string) {
  for (let attemptIndex = 0; attemptIndex < MAX_ERASE_ATTEMPTS; attemptIndex++) {
    const { status } = await admin.callWithRetries('eraseAccount', accountId, { idempotencyKey: 'erasure' });
    if (status !== 409) return;
    await sim.scheduler.sleep(Math.min(2 ** attemptIndex * SECOND, 10 * MINUTE));
    await runSweep(sim);
  }
}

/** Waits until the deployment is idle, and checks what remains of the first account. */
export async function checkErasedAccount(sim, actors) {
  const [owner] = actors.customers;
  await runUntilIdle(sim, actors);
  const { status: ownerStatus } = await owner.callWithRetries('listOrders', {});
  await readLedgers(actors);
  const history = buildHistory(sim, actors);
  return [
    ...findViolations([[6, checkErasure]], history, owner.accountId, ownerStatus),
    ...findViolations([[3, checkLedger]], history),
  ];
}

/** Erases the first account while its owner confirms two new orders, and returns the violations. It ends a run. */
export async function runErasure(sim, actors, { injectsFaults = false } = {}) {
  const {
    actorLog,
    admin,
    customers: [owner],
  } = actors;
  const delayRandomly = () => sim.scheduler.sleep(sim.random.nextLogUniform(1, 100));
  await Promise.all([1, 2].map(() => runOrderPlan(sim, actorLog, { owner }, PLAN)));
  const faults = injectsFaults ? startFaults(sim, SECOND) : undefined;
  await Promise.all([
    delayRandomly().then(() => eraseAccount(sim, admin, owner.accountId)),
    ...[...actorLog.orders.keys()]
      .slice(-2)
      .map((id) => delayRandomly().then(() => owner.callOnce('confirmOrder', id))),
  ]);
  await faults?.stopTransientFaults().then(faults.stopAllFaults);
  return checkErasedAccount(sim, actors);
}
