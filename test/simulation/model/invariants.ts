import { readLedgers } from '../actors/billing.ts';
import { verifyAndRepair } from '../storage/repair.ts';
import { runUntilIdle } from '../sweeps.ts';
import { checkCredits, checkJobDelivery } from './credits.ts';
import { checkConfirmedBytesAreServed, checkFilesAreReplicated, checkUploadsAreDurable } from './files.ts';
import { buildHistory } from './history.ts';
import { checkChargesAreInspected, checkMeasuredPriceIsAccepted } from './inspection.ts';
import { checkIsolationAndDeletion } from './isolation.ts';
import { checkSegmentsHoldNoPrivateData } from './journal.ts';
import { checkLedger } from './ledger.ts';
import { checkRefunds } from './refunds.ts';
import { captureSnapshot } from './snapshot.ts';
import * as storage from './storage.ts';

export interface Violation {
  /** As numbered in docs/guarantees.md. */
  guarantee: number;
  /** The name of the check that failed. */
  invariant: string;
  detail: string;
}

/** A guarantee's number, and a function that yields one message per violation. */
export type Invariant = [number, (...input) => Iterable<string>];

/** These compare the actor log with the final table, so they do not apply after a restore. */
const ACTOR_LOG_INVARIANTS: Invariant[] = [
  [1, checkUploadsAreDurable],
  [2, checkFilesAreReplicated],
  [3, checkCredits],
  [3, checkRefunds],
  [3, checkChargesAreInspected],
  [3, checkMeasuredPriceIsAccepted],
  [4, checkConfirmedBytesAreServed],
  [5, checkJobDelivery],
  [6, checkIsolationAndDeletion],
];

const HISTORY_INVARIANTS: Invariant[] = [
  [2, storage.checkReplicatedIsTrue],
  [4, storage.checkLastCopySurvives],
  [4, storage.checkObjectKeysAreUnique],
  [4, storage.checkStoredMatchesDeclaration],
  [4, storage.checkIntactCopyIsServed],
  [6, storage.checkDeploymentsAreIsolated],
  [6, checkSegmentsHoldNoPrivateData],
];

function* checkBlockedOrdersAreListed(orders, blockedOrders) {
  for (const { id, status } of orders) {
    if (['WAITING', 'PROCESSING'].includes(status) && !blockedOrders.some((order) => order.id === id))
      yield `${id} is still ${status}, and is not listed with expiryBlocked`;
  }
}

export const findViolations = (invariants: Invariant[], ...input): Violation[] =>
  invariants.flatMap(([guarantee, check]) =>
    [...new Set(check(...input))].map((detail) => ({ guarantee, invariant: check.name, detail })),
  );

/** Waits until no copy is pending, and checks that each file is REPLICATED or listed as FAILED. Then retries those. */
export async function checkReplicationOutcomes(sim, actors, stopReplicaFaults: () => void): Promise<Violation[]> {
  await runUntilIdle(sim, actors, { filterRow: ({ sk }) => /^(FILE|#ORDER)/.test(sk), drain: false });
  const failed = (await actors.admin.callWithRetries('listReplication', { status: 'FAILED', limit: 200 })).body.items;
  const snapshot = await captureSnapshot(sim, actors);
  stopReplicaFaults();
  await actors.admin.callWithRetries('retryReplication', {});
  return sim.dynamodb.lastRestore ? [] : findViolations([[2, checkFilesAreReplicated]], snapshot, failed);
}

async function checkRestoredTable(sim, actors) {
  const history = buildHistory(sim, actors);
  const orders = history.rows.filter(({ sk, deletedAt }) => sk === '#ORDER' && !deletedAt);
  const { body } = await actors.admin.callWithRetries('listOrders', { expiryBlocked: true, limit: 200 });
  const finalInvariants = [storage.checkManifestsAreComplete, storage.checkRestoredFilesAreReplicated];
  return [
    ...findViolations([[4, checkBlockedOrdersAreListed]], orders, body.items),
    ...findViolations([...HISTORY_INVARIANTS, ...finalInvariants.map((check) => [2, check])], history),
  ];
}

async function checkAllInvariants(sim, actors, snapshot) {
  let history = buildHistory(sim, actors);
  const violations = [
    ...findViolations(ACTOR_LOG_INVARIANTS, snapshot),
    ...findViolations(
      [
        [2, storage.checkManifestsAreComplete],
        [3, checkLedger],
      ],
      history,
    ),
  ];
  // The repair follows those checks, so that it cannot hide a copy or a manifest that was never written.
  if (history.objectChanges.some(({ key, fault }) => fault && history.isSilentlyCorrupted(key))) {
    await verifyAndRepair(sim, actors.admin);
    await runUntilIdle(sim, actors);
    history = buildHistory(sim, actors);
    violations.push(...findViolations([[2, storage.checkRepairIsComplete]], history));
  }
  return [...violations, ...findViolations([...HISTORY_INVARIANTS, [6, storage.checkVersionsArePurged]], history)];
}

/** Waits until the deployment is idle, and checks every guarantee. */
export async function checkGuarantees(sim, actors) {
  await runUntilIdle(sim, actors);
  await readLedgers(actors);
  const snapshot = await captureSnapshot(sim, actors);
  const violations = await (sim.dynamodb.lastRestore ? checkRestoredTable : checkAllInvariants)(sim, actors, snapshot);
  return { violations, statuses: snapshot.orders.map(({ status = 'lost by a restore' }) => status) };
}

export const describeViolation = ({ guarantee, invariant, detail }: Violation) =>
  `Guarantee ${guarantee} is violated (${invariant}): ${detail}`;
