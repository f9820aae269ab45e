import { createActors } from './actors/actors.ts';
import { runOrderPlan } from './actors/customer.ts';
import { SETTINGS } from './actors/plans.ts';
import { CRASH } from './aws/network.ts';
import { MINUTE } from './engine/scheduler.ts';
import { runErasure } from './erasure.ts';
import { buildHistory } from './model/history.ts';
import { checkGuarantees, checkReplicationOutcomes, findViolations, type Invariant } from './model/invariants.ts';
import { createSimulation } from './simulation.ts';

/** A scripted order lifecycle, with no random faults. */
export interface Flow {
  /** The functions and routes whose calls are crashed. */
  crashTargets: string[];
  /** Limits the crashes to calls with a matching target. */
  crashTargetPattern?: RegExp;
  /** The expected final status of each order, joined by commas. */
  expectedStatus: string;
  plan?: object;
  job?: object;
  openingBalance?: number;
  hasExternalReplica?: boolean;
  stores?: object;
  /** Overrides `SETTINGS` in the first deployment. */
  settings?: object;
  /** Delivery faults that are injected every time. */
  deliveryFaults?: string[];
  /** Returns a `RequestFault` for a request. It applies until `setFaultInjector` is called or no copy is pending. */
  injectFault?: (call) => object | undefined;
  maxFaultCount?: number;
  /** The table is backed up at the first call of this route. */
  backupBefore?: string;
  /** Runs after the order's plan. */
  steps?: (context: { sim; actors; owner; order; getBackup; setFaultInjector }) => Promise<unknown>;
  /** Replaces the check of the guarantees. */
  check?: typeof checkGuarantees;
  /** Erases the account after the guarantees have been checked. */
  erasesAccount?: boolean;
  /** Checked against the run's history, in addition to the guarantees. */
  invariants?: Invariant[];
}

export const SMALL_FILE = { size: 20, checksum: 'sha256' };
/** Its upload URL accepts any bytes of the right length. */
export const FILE_WITHOUT_CHECKSUM = { size: 20 };
export const MULTIPART_FILE = { size: 20, checksum: 'crc32', multipart: true };

export async function stopFaultsAfterDelay({ sim, setFaultInjector }) {
  await sim.scheduler.sleep(MINUTE);
  setFaultInjector(undefined);
}

async function runSteps(sim, flow: Flow, controls: { getBackup; setFaultInjector }) {
  const job = { prefer: 'primary', outcomes: ['completeOrder'], ...flow.job };
  const actors = await createActors(sim, [flow.openingBalance ?? 100], () => job);
  const { actorLog, admin } = actors;
  const [owner] = actors.customers;
  await runOrderPlan(
    sim,
    actorLog,
    { owner, admin },
    { kind: 'default', files: [SMALL_FILE], race: ['confirm'], ...flow.plan },
  );
  const [order] = actorLog.orders.values();
  await flow.steps?.({ sim, actors, owner, order, ...controls });
  const replicationViolations = flow.injectFault
    ? await checkReplicationOutcomes(sim, actors, () => controls.setFaultInjector(undefined))
    : [];
  const { violations, statuses } = await (flow.check ?? checkGuarantees)(sim, actors);
  const flowViolations = flow.invariants ? findViolations(flow.invariants, buildHistory(sim, actors)) : [];
  const erasureViolations = flow.erasesAccount ? await runErasure(sim, actors) : [];
  return {
    violations: [...replicationViolations, ...violations, ...flowViolations, ...erasureViolations],
    status: statuses.join(),
  };
}

/**
 * Runs `flow` in a fresh deployment of `product`. With `crash`, the invocation that makes the call at `crash.index`
 * crashes before or after that call.
 */
export async function runFlow(
  flow: Flow,
  { crash, product }: { crash?: { index: number; timing: 'failBefore' | 'failAfter' }; product?: object } = {},
) {
  const { hasExternalReplica, stores, maxFaultCount = Infinity } = flow;
  const settings = { ...SETTINGS, replication: { maxAttempts: 2 }, ...flow.settings };
  const sim = await createSimulation({ seed: 1, hasExternalReplica, stores, settings, product });
  const calls = [];
  let { injectFault } = flow;
  let faultCount = 0;
  let backup: object | undefined;

  function getScriptedFault(call) {
    const fault = faultCount < maxFaultCount ? injectFault?.(call) : undefined;
    if (fault) faultCount++;
    return fault && { name: 'scripted fault', ...fault };
  }

  sim.shouldInjectFault = (fault: string) => flow.deliveryFaults?.includes(fault);
  sim.getRequestFault = (call) => {
    const purpose = call.invocation?.purpose;
    if (purpose && purpose === flow.backupBefore) backup ??= sim.dynamodb.createBackup();
    const isUnderTest = flow.crashTargets.includes(purpose) && (flow.crashTargetPattern?.test(call.target) ?? true);
    const index = isUnderTest ? calls.push(call) - 1 : NaN;
    return index === crash?.index ? { name: 'crash', [crash.timing]: CRASH } : getScriptedFault(call);
  };
  const setFaultInjector = (next: Flow['injectFault']) => {
    injectFault = next;
  };
  const outcome = await sim.runScenario(() => runSteps(sim, flow, { getBackup: () => backup, setFaultInjector }));
  return { ...outcome, calls, faultCount, trace: sim.trace, crashCount: sim.counters.crash ?? 0 };
}
