import { BUCKETS } from '../aws/s3.ts';
import { createSeededRandom } from '../engine/random.ts';
import { MINUTE, SECOND } from '../engine/scheduler.ts';
import { corruptRandomObject } from './corruption.ts';
import { requestUnverifiedRepairs, verifyAndRepair } from './repair.ts';
import { runSecondDeployment } from './second-deployment.ts';
import { restoreTable, resumeWaitingOrders } from './table-restore.ts';

async function corruptAndRepair(sim, { admin }) {
  const { random, scheduler } = sim;
  for (let roundCount = random.nextInt(1, 3); roundCount > 0; roundCount--) {
    for (let objectCount = random.nextInt(1, 5); objectCount > 0; objectCount--) {
      await scheduler.sleep(random.nextLogUniform(100, MINUTE));
      await corruptRandomObject(sim);
    }
    await random.pickItem([verifyAndRepair, requestUnverifiedRepairs])(sim, admin);
  }
}

export async function changeReplicaTarget(sim) {
  await sim.lambda.redeploy({ replicaBucket: 'replica-2' });
  sim.incrementCounter('replica target changed');
}

async function changeTargetAfterDelay(sim) {
  await sim.scheduler.sleep(sim.random.nextLogUniform(100, 10 * MINUTE));
  await changeReplicaTarget(sim);
}

async function backUpAndRestore(sim, actors) {
  const { random, scheduler } = sim;
  await scheduler.sleep(random.nextLogUniform(100, 20 * SECOND));
  const backup = sim.dynamodb.createBackup();
  await scheduler.sleep(random.nextLogUniform(5 * SECOND, 10 * MINUTE));
  restoreTable(sim, backup);
  await resumeWaitingOrders(sim, actors);
}

/** Each starts with a burst of orders, and runs concurrently with the actors and the faults. */
const SCENARIOS = [
  (sim, actors) =>
    Promise.all([changeTargetAfterDelay(sim), sim.random.nextBoolean(0.5) && corruptAndRepair(sim, actors)]),
  async () => {},
  (sim, actors) => sim.scheduler.sleep(MINUTE).then(() => runSecondDeployment(sim, actors)),
  corruptAndRepair,
  backUpAndRestore,
];

/** Any ten consecutive seeds cover each scenario with both kinds of replica. */
export function planStorage(seed: number) {
  const random = createSeededRandom(`storage ${seed}`);
  const hasExternalReplica = seed % 2 === 0;
  const stores = {
    versionedBuckets: BUCKETS.filter(() => random.nextBoolean(0.4)),
    replicaDialect: hasExternalReplica ? random.pickItem(['s3', 'gcs', 'opaque']) : 's3',
  };
  return { hasExternalReplica, stores, runScenario: SCENARIOS[seed % SCENARIOS.length] };
}
