import { MINUTE } from '../engine/scheduler.ts';

const MAX_STEPS = 500;

async function callSuccessfully(admin, route: string, ...args) {
  const { status, body } = await admin.callWithRetries(route, ...args);
  if (status >= 300) throw new Error(`Expected a 2xx from ${route}, got ${status}: ${body.detail}`);
  return body;
}

/**
 * Makes the API calls of `tollgate restore --yes`, and sometimes starts again as an interrupted command would. Resolves
 * to the report, or to `undefined` if the replica has no journal to restore from.
 */
export async function runRestore(sim, { admin }) {
  const { defaultId, items } = await callSuccessfully(admin, 'listJournals');
  if (!items.some(({ id, segmentCount }) => id === defaultId && segmentCount > 0)) return undefined;
  let restore = await callSuccessfully(admin, 'startRestore', defaultId);
  for (let stepCount = 0; restore.status !== 'DONE'; stepCount++) {
    if (stepCount === MAX_STEPS) throw new Error(`The restore is still ${restore.status} after ${MAX_STEPS} steps.`);
    if (sim.tryInjectFault('interrupted restore')) {
      await sim.scheduler.sleep(sim.random.nextLogUniform(1, MINUTE));
      await callSuccessfully(admin, 'startRestore', defaultId);
    }
    restore = await callSuccessfully(admin, 'continueRestore', defaultId, { apply: true });
  }
  return restore;
}

/** Reads every page of a route that reports problems. */
export async function listProblems(admin, route: string, ...ids: string[]) {
  const problems = [];
  let cursor: string | undefined;
  do {
    const page = await callSuccessfully(admin, route, ...ids, { cursor });
    problems.push(...page.items);
    cursor = page.cursor;
  } while (cursor);
  return problems;
}
