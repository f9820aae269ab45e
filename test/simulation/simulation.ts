import { generateKey } from '../../contract/api-keys.ts';
import { DynamoDb } from './aws/dynamodb.ts';
import { deployFunctions } from './aws/lambda.ts';
import { createNetwork } from './aws/network.ts';
import { S3 } from './aws/s3.ts';
import { Sqs } from './aws/sqs.ts';
import { connectTriggers } from './aws/triggers.ts';
import { bundleHandlers } from './engine/bundle.ts';
import { withSeededGlobals } from './engine/globals.ts';
import { createSeededRandom } from './engine/random.ts';
import { Scheduler } from './engine/scheduler.ts';

const unmodifiedProduct = await bundleHandlers([]);

/**
 * Deploys Tollgate on a simulated AWS. A scenario injects faults by replacing `getRequestFault`, which is called for
 * every AWS request, or `shouldInjectFault`, which is called for every event, message and API response.
 *
 * With `hasExternalReplica`, the replica is configured by endpoint, so copies pass through Lambda. `stores` configures
 * `S3`. A second deployment passes the first one's `scheduler`.
 */
export async function createSimulation({
  seed,
  hasExternalReplica = false,
  settings = {},
  stores,
  product = unmodifiedProduct,
  scheduler = new Scheduler(),
}) {
  const startedAt = scheduler.now;
  const incrementCounter = (name: string) => {
    sim.counters[name] = (sim.counters[name] ?? 0) + 1;
  };
  const sim = {
    ...{
      scheduler,
      random: createSeededRandom(seed),
      incrementCounter,
      counters: {},
      trace: [],
      isScheduled: false,
      pendingEventCount: 0,
    },
    ...{ dynamodb: new DynamoDb(scheduler, incrementCounter), s3: new S3(scheduler, stores), sqs: new Sqs(scheduler) },
    product,
    getRequestFault: () => undefined,
    shouldInjectFault: () => false,
    onJob: async () => {},
    logTrace: (line: string) => sim.trace.push(`${(scheduler.now - startedAt) / 1000} ${line}`),
    tryInjectFault(fault: string) {
      if (!sim.shouldInjectFault(fault)) return false;
      incrementCounter(fault);
      sim.logTrace(fault);
      return true;
    },
  };
  await sim.dynamodb.createTable();
  sim.network = createNetwork(sim);
  sim.lambda = await deployFunctions(sim, { product, hasExternalReplica, settings });
  connectTriggers(sim);

  /** Writes a key row directly to the table, as a deployment does for its first admin key. */
  sim.issueKey = async (scope) => {
    const { key, row } = generateKey(scope, scheduler.now);
    await sim.lambda.services.table.write({ put: row });
    return key;
  };
  sim.runScenario = (scenario) => withSeededGlobals(scheduler, sim.random, () => scheduler.run(scenario));
  return sim;
}
