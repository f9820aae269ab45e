import { countValues } from '../support/caller.ts';
import { createActors } from './actors/actors.ts';
import { addCredits, addRandomExpiringCredits } from './actors/billing.ts';
import { runOrderPlan } from './actors/customer.ts';
import { createRandomJobPlan, createRandomOrderPlan, SETTINGS } from './actors/plans.ts';
import { claimAndProcessNextJob } from './actors/worker.ts';
import { MINUTE } from './engine/scheduler.ts';
import { runErasure } from './erasure.ts';
import { startFaults } from './faults.ts';
import { checkGuarantees, checkReplicationOutcomes, describeViolation } from './model/invariants.ts';
import { createSimulation } from './simulation.ts';
import { planStorage } from './storage/scenarios.ts';
import { runSweep } from './sweeps.ts';

export const ORDERS_PER_RUN = 40;
const SEEDS_PER_ERASURE = 3;
export const ARRIVAL_WINDOW_MS = 3 * MINUTE;
/** Delays between the sweeps that follow the last actor, so that faults also affect expiry, deadlines and purges. */
const FINAL_SWEEP_DELAYS_MINUTES = [2, 5, 10, 20, 40];

function listOperatorActions(sim, actors) {
  const { random } = sim;
  const { admin, actorLog } = actors;
  const pickAccount = () => random.pickItem(actorLog.accounts);
  const pickMethod = () => random.pickItem(['callWithRetries', 'callWithRetries', 'callOnce']);
  const topUpTwice = (accountId = pickAccount(), note = random.nextNonce()) =>
    Promise.all([1, 2].map(() => addCredits(sim, admin, accountId, 7, { note })));
  return [
    ...Array(3).fill(() => addCredits(sim, admin, pickAccount(), random.nextInt(1, 15), { method: pickMethod() })),
    ...Array(3).fill(() => addRandomExpiringCredits(sim, admin, pickAccount())),
    ...Array(2).fill(() => addCredits(sim, admin, pickAccount(), -random.nextInt(1, 10))),
    ...Array(2).fill(() =>
      admin.callWithRetries('putAccount', actorLog.accounts[0], { privileged: random.nextBoolean(0.5) }),
    ),
    ...Array(2).fill(() => claimAndProcessNextJob(sim, actors, createRandomJobPlan(random))),
    () => admin.callWithRetries('retryReplication', {}),
    topUpTwice,
  ];
}

export async function runActions(sim, actors, runScenario) {
  const { random, scheduler } = sim;
  const { actorLog, admin, customers } = actors;
  const customerActions = Array.from({ length: ORDERS_PER_RUN }, () => () => {
    const owner = random.pickItem(customers);
    const otherCustomer = random.pickItem(customers.filter((other) => other !== owner));
    return runOrderPlan(sim, actorLog, { owner, otherCustomer, admin }, createRandomOrderPlan(random));
  });
  // Actions start in bursts, so that they overlap.
  const burstTimesMs = Array.from({ length: random.nextInt(1, 6) }, () => random.nextInt(0, ARRIVAL_WINDOW_MS));
  const actions = [...customerActions, ...listOperatorActions(sim, actors)];
  let pendingCount = actions.length + 1;
  scheduler.spawn(random.pickItem(burstTimesMs), () => runScenario(sim, actors).then(() => pendingCount--));
  for (const action of actions) {
    scheduler.spawn(random.pickItem(burstTimesMs) + random.nextLogUniform(1, 5000), () =>
      action().then(() => pendingCount--),
    );
  }
  for (let sweepCount = 0; pendingCount > 0; sweepCount++) {
    // Some sweeps start during a burst.
    const nextBurstMs = Math.min(...burstTimesMs.map((ms) => ms - sweepCount * MINUTE).filter((ms) => ms >= 0));
    if (nextBurstMs < MINUTE) scheduler.spawn(nextBurstMs + random.nextLogUniform(1, 5000), () => runSweep(sim));
    else scheduler.spawn(0, () => runSweep(sim));
    await scheduler.sleep(sweepCount < 6 ? MINUTE : 3 * MINUTE);
  }
}

export async function createRandomActors(sim) {
  const { random } = sim;
  const balances = Array.from({ length: random.nextInt(2, 6) }, () => random.pickItem([5, 30, 200, 200]));
  const actors = await createActors(sim, balances, () => createRandomJobPlan(random));
  for (const accountId of actors.actorLog.accounts) await addRandomExpiringCredits(sim, actors.admin, accountId);
  return actors;
}

async function runActors(sim, runScenario, erasesAccount: boolean) {
  const actors = await createRandomActors(sim);
  const faults = startFaults(sim, ARRIVAL_WINDOW_MS);
  await runActions(sim, actors, runScenario);
  for (const minutes of FINAL_SWEEP_DELAYS_MINUTES)
    await sim.scheduler.sleep(minutes * MINUTE).then(() => runSweep(sim));
  await faults.stopTransientFaults();
  const replicationViolations = await checkReplicationOutcomes(sim, actors, faults.stopAllFaults);
  const { violations, statuses } = await checkGuarantees(sim, actors);
  const erasureViolations =
    erasesAccount && !sim.dynamodb.lastRestore ? await runErasure(sim, actors, { injectsFaults: true }) : [];
  return { violations: [...replicationViolations, ...violations, ...erasureViolations], statuses };
}

/** Runs `scenario` on `sim`, and summarizes the run. `replayArguments` select it on the command line. */
export async function reportRun(sim, scenario: () => Promise<object>, replayArguments: string) {
  const { violations = [], statuses = [], error } = await sim.runScenario(scenario).catch((error) => ({ error }));
  const problems = error ? [error.stack] : violations.map(describeViolation);
  const replayHint = `Replay with: npm run simulate -- ${replayArguments} --trace`;
  const counts = {
    orders: statuses.length,
    faults: Object.values(sim.counters).reduce((total, count) => total + count, 0),
    'AWS calls': sim.lambda.invocations.reduce((total, { calls }) => total + calls.length, 0),
  };
  const failure = problems.length > 0 ? [...problems, replayHint].join('\n') : undefined;
  return { failure, counts, outcomes: countValues(statuses), counters: sim.counters, trace: sim.trace };
}

/** Simulates `ORDERS_PER_RUN` orders under random faults. `seed` determines the whole run. */
export async function runRandomOrders(seed: number) {
  const { hasExternalReplica, stores, runScenario } = planStorage(seed);
  const sim = await createSimulation({ seed, hasExternalReplica, stores, settings: SETTINGS });
  const erasesAccount = seed % SEEDS_PER_ERASURE === 0;
  return reportRun(sim, () => runActors(sim, runScenario, erasesAccount), `--seed ${seed} --orders ${ORDERS_PER_RUN}`);
}
