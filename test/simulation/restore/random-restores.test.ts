import { expect, test } from 'vitest';
import { runRandomRestore } from './random-restores.ts';

// Seed 3 restores the table from a backup. Seed 8 loses the region.
test.for([3, 8])('a restore keeps its guarantee under the faults of seed %i', async (seed) => {
  const { failure, counters, outcomes } = await runRandomRestore(seed);
  expect(failure).toBeUndefined();
  expect(Object.keys(counters).length).toBeGreaterThan(8);
  expect(outcomes.COMPLETED).toBeGreaterThan(0);
});
