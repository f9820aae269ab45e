import { expect, test } from 'vitest';
import { runRandomOrders } from './random-orders.ts';

// This runs first, so that any lazy initialisation affects only one of its two runs.
test('a seed produces the same trace twice', async () => {
  const [first, second] = [await runRandomOrders(3), await runRandomOrders(3)];
  expect(first.failure).toBeUndefined();
  expect(first.trace.length).toBeGreaterThan(1000);
  expect(second.trace.find((line, index) => line !== first.trace[index])).toBeUndefined();
  expect(second.trace).toHaveLength(first.trace.length);
});

// Seed 3 corrupts objects, and seed 4 restores the table.
test.for([3, 4])('the guarantees hold under the faults of seed %i', async (seed) => {
  const { failure, counters, outcomes } = await runRandomOrders(seed);
  expect(failure).toBeUndefined();
  expect(Object.keys(counters).length).toBeGreaterThan(8);
  expect(Object.keys(outcomes).length).toBeGreaterThan(1);
});
