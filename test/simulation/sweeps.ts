import { queues } from '../../contract/topology.ts';
import { HOUR, MINUTE, SECOND } from './engine/scheduler.ts';

const MAX_ROUNDS = 24;

export async function runSweep(sim) {
  if (sim.tryInjectFault('missed sweep')) return;
  const overlappingSweep = sim.tryInjectFault('overlapping sweeps') && sim.lambda.invoke('sweep', {});
  await Promise.all([sim.lambda.invoke('sweep', {}), overlappingSweep]);
}

/** A pending change, and a journal's backfill, are due without a `dueAt`. */
function getDueAt({ pk, sk, dueAt = Infinity, backfill, backfillAgainAt = Infinity, awaitedRestore }) {
  if (pk.startsWith('JOURNAL#')) return 0;
  if (sk === 'JOURNAL' && !awaitedRestore) return backfill ? 0 : backfillAgainAt;
  return dueAt;
}

const isBusy = (sim, actors) =>
  actors.activeJobCount + sim.pendingEventCount > 0 ||
  sim.lambda.invocations.some(({ ended }) => !ended) ||
  Object.keys(queues).some((name) => sim.sqs.countMessages(name) > 0);

/**
 * Advances virtual time until no row that matches `filterRow` has a `dueAt` and, with `drain`, no work is in flight.
 * The sweep interval doubles each round, and a sweep that would find nothing due is skipped.
 */
export async function runUntilIdle(sim, actors, { filterRow = () => true, drain = true } = {}) {
  const { scheduler } = sim;
  const getEarliestDueAt = () => Math.min(...sim.dynamodb.listRows().filter(filterRow).map(getDueAt));
  for (let round = 0; round < MAX_ROUNDS; round++) {
    await scheduler.sleep(30 * SECOND);
    const dueAt = getEarliestDueAt();
    if (dueAt === Infinity && !(drain && isBusy(sim, actors))) return;
    const intervalMs = Math.min(2 ** round * MINUTE, 6 * HOUR);
    await scheduler.sleep(dueAt === Infinity ? intervalMs : Math.max(intervalMs, dueAt - scheduler.now));
    if (getEarliestDueAt() <= scheduler.now) await runSweep(sim);
  }
}
