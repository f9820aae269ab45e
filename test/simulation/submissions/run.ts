import { bundleHandlers, type SourceEdit } from '../engine/bundle.ts';
import { createSeededRandom } from '../engine/random.ts';
import { MINUTE, SECOND } from '../engine/scheduler.ts';
import { startFaults } from '../faults.ts';
import { createSimulation } from '../simulation.ts';
import { runSweep } from '../sweeps.ts';
import { createServiceClient, runOperator } from './actors/operator.ts';
import { createReceiver, RECEIVER_URL } from './actors/receiver.ts';
import { scheduleRepeat } from './actors/repeater.ts';
import { runUser } from './actors/user.ts';
import { startWorker } from './actors/worker.ts';
import { bundleClient } from './browser/bundle.ts';
import { recordCommits } from './environment/commits.ts';
import { installWebGlobals } from './environment/globals.ts';
import { createHttp } from './environment/http.ts';
import { createIdentityProvider, JWT_SETTINGS } from './environment/identity-provider.ts';
import { checkInvariants } from './model/invariants.ts';
import { DEFAULT_PROFILE, type Profile } from './profile.ts';

const INITIAL_PRICES = { price: 2, pricePerFile: 1 };
/** The delays before the last sweeps. Together they exceed the longest delay of a PUT or an S3 event. */
const DRAIN_MINUTES = [1, 5, 20, 100, 10];

/** Runs the sweep at growing intervals until `work` has ended. */
async function sweepDuring(sim, work: Promise<unknown>) {
  const ended = work.then(() => true);
  for (let count = 0; ; count++) {
    if (await Promise.race([ended, sim.scheduler.sleep(Math.min(count + 1, 10) * MINUTE)])) return;
    sim.scheduler.spawn(0, () => runSweep(sim));
  }
}

async function runActors(context) {
  const { profile, receiver, pendingRepeats } = context;
  await receiver.register();
  await Promise.all([...Array.from({ length: profile.userCount }, () => runUser(context)), runOperator(context)]);
  await Promise.all(pendingRepeats);
}

/** Returns when the faults have ended, and the sweep has completed the work that they interrupted. */
async function runActorsUnderFaults(context) {
  const { sim, http } = context;
  const faults = startFaults(sim, 30 * SECOND);
  http.faultRate = sim.random.pickItem([0.005, 0.02, 0.05]);
  await sweepDuring(sim, runActors(context));
  await faults.stopTransientFaults().then(faults.stopAllFaults);
  http.faultRate = 0;
  for (const minutes of DRAIN_MINUTES) await sim.scheduler.sleep(minutes * MINUTE).then(() => runSweep(sim));
}

async function runScenario(context) {
  const { scheduler } = context.sim;
  context.admin = await createServiceClient(context, 'admin');
  startWorker(context, await createServiceClient(context, 'worker'));
  await (context.profile.injectsFaults ? runActorsUnderFaults : runActors)(context);
  await scheduler.sleep(MINUTE);
  await context.receiver.replayFailedDeliveries();
  await scheduler.sleep(MINUTE);
  return checkInvariants(context);
}

/** Builds the code under test, with `edits` applied to `client/` and `lambda/`. */
export async function buildProduct(edits: SourceEdit[] = []) {
  const editsServer = edits.some(({ file }) => file.startsWith('lambda/'));
  return { loadClient: await bundleClient(edits), server: editsServer ? await bundleHandlers(edits) : undefined };
}

/** Simulates a few users, with everything determined by `seed`. `overrides` replaces fields of the default profile. */
export async function runSubmissions(seed: number, { loadClient, server }, overrides: Partial<Profile> = {}) {
  const profile = { ...DEFAULT_PROFILE, ...overrides };
  const settings = {
    kinds: { default: INITIAL_PRICES },
    jwt: JWT_SETTINGS,
    maxUnfundedBytes: createSeededRandom(seed).pickItem(profile.maxUnfundedBytes),
  };
  const sim = await createSimulation({ seed, settings, product: server });
  const context = {
    ...{ sim, profile, settings, loadClient, users: [], submissions: [], pendingRepeats: [] },
    priceLists: [{ ...INITIAL_PRICES, since: 0 }],
    commits: recordCommits(sim),
    identityProvider: createIdentityProvider(sim),
  };
  context.http = createHttp(sim, (request) => scheduleRepeat(context, request));
  context.receiver = createReceiver(context);
  using _globals = installWebGlobals(
    sim,
    new Map([
      [JWT_SETTINGS.jwksUrl, context.identityProvider.serveKeySet],
      [RECEIVER_URL, context.receiver.handleRequest],
    ]),
  );
  const result = await sim
    .runScenario(() => runScenario(context))
    .catch((error) => ({ violations: [{ invariant: 'exception', detail: error.stack }] }));
  return { ...result, failure: formatFailure(seed, result.violations), counters: sim.counters, trace: sim.trace };
}

function formatFailure(seed: number, violations) {
  if (violations.length === 0) return undefined;
  const lines = violations.map(({ invariant, detail }) => `${invariant}: ${detail}`);
  return [...lines, `Replay with: npm run simulate -- --seed ${seed} --submissions 1 --trace`].join('\n');
}
