import { expect, test } from 'vitest';
import { enumerateCrashes } from './crashes.ts';
import { FLOWS } from './flows.ts';

/** Selects the first write of each function or route. `npm run simulate -- --crashes` covers every call. */
function createFirstWriteFilter() {
  const purposes = new Set();
  return ({ isWrite, invocation }) => isWrite && purposes.size < purposes.add(invocation.purpose).size;
}

test.for(Object.entries(FLOWS))('no guarantee is violated, with or without a crash: %s', async ([, flow]) => {
  const { crashCount, problems } = await enumerateCrashes(flow, createFirstWriteFilter());
  expect(problems).toEqual([]);
  expect(crashCount).toBeGreaterThanOrEqual(Math.min(flow.crashTargets.length, 1));
});
