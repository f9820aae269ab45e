import { SETTINGS } from '../actors/plans.ts';
import { HOUR, MINUTE, SECOND } from '../engine/scheduler.ts';
import { startFaults } from '../faults.ts';
import { ARRIVAL_WINDOW_MS, createRandomActors, reportRun, runActions } from '../random-orders.ts';
import { createSimulation } from '../simulation.ts';
import { planStorage } from '../storage/scenarios.ts';
import { restoreTable, resumeWaitingOrders } from '../storage/table-restore.ts';
import { runSweep } from '../sweeps.ts';
import { loseRegion, readJournalLag } from './disaster.ts';
import { runRestore } from './operator.ts';
import { checkRecovery, repeatRequests } from './recovery.ts';

async function createAndRevokeKey({ scheduler, random }, { admin }) {
  const { body } = await admin.callWithRetries('createKey', { role: 'worker', idempotencyKey: random.nextNonce() });
  await scheduler.sleep(random.nextLogUniform(10, 10 * SECOND));
  await admin.callWithRetries('revokeKey', body.id);
}

/** Resolves at a random moment after a burst of orders has begun. The actors keep running. */
function startActions(sim, actors, onBurst = () => {}) {
  const { scheduler, random } = sim;
  const { promise, resolve } = Promise.withResolvers();
  const runScenario = async () => {
    scheduler.spawn(0, () => createAndRevokeKey(sim, actors));
    scheduler.spawn(random.nextLogUniform(100, 20 * SECOND), async () => onBurst());
    await scheduler.sleep(random.nextLogUniform(2 * SECOND, 10 * MINUTE));
    await readJournalLag(actors);
    resolve();
  };
  const finished = Promise.withResolvers();
  scheduler.spawn(0, () => runActions(sim, actors, runScenario).then(finished.resolve));
  return { lossMoment: promise, finished: finished.promise };
}

async function loseRegionAndRestore(sim, actors) {
  await startActions(sim, actors).lossMoment;
  await loseRegion(sim, actors, sim.random.nextLogUniform(SECOND, 3 * HOUR));
  sim.scheduler.spawn(sim.random.nextLogUniform(1, 10 * SECOND), () => runSweep(sim));
  await runRestore(sim, actors);
}

/** The actors go on, so the restore meets a table that has newer changes of its own. */
async function loseTableAndRestore(sim, actors) {
  let backup = sim.dynamodb.createBackup();
  let isLost = false;
  const { lossMoment, finished } = startActions(sim, actors, () => {
    if (!isLost) backup = sim.dynamodb.createBackup();
  });
  await lossMoment;
  isLost = true;
  restoreTable(sim, backup);
  await Promise.all([resumeWaitingOrders(sim, actors), sim.scheduler.sleep(sim.random.nextLogUniform(1, HOUR))]);
  await runRestore(sim, actors);
  await finished;
}

/** One seed in three keeps the region and restores its table from a backup. One in five injects no fault. */
export async function runRandomRestore(seed: number) {
  const [isRegionLost, isHealthy] = [seed % 3 !== 0, seed % 5 === 0];
  const { hasExternalReplica, stores } = planStorage(seed);
  const sim = await createSimulation({ seed, hasExternalReplica, stores, settings: SETTINGS });
  async function runScenario() {
    const actors = await createRandomActors(sim);
    const faults = isHealthy ? undefined : startFaults(sim, ARRIVAL_WINDOW_MS);
    await (isRegionLost ? loseRegionAndRestore : loseTableAndRestore)(sim, actors);
    await repeatRequests(sim, actors);
    await faults?.stopTransientFaults().then(faults.stopAllFaults);
    await actors.admin.callWithRetries('retryReplication', {});
    return checkRecovery(sim, actors, { isRegionLost, isHealthy });
  }
  return reportRun(sim, runScenario, `--seed ${seed} --restores 1`);
}
