import { expect, test } from 'vitest';
import { buildProduct, runSubmissions } from './run.ts';

const product = await buildProduct();

// This runs first, so that any lazy initialisation affects only one of its two runs.
test('a seed produces the same trace twice', async () => {
  const [first, second] = [await runSubmissions(7, product), await runSubmissions(7, product)];
  expect(first.trace.length).toBeGreaterThan(1000);
  expect(second.trace.find((line, index) => line !== first.trace[index])).toBeUndefined();
  expect(second.trace).toHaveLength(first.trace.length);
});

// 820055 requests an Uppy upload just before a cancellation turns out to be too late.
// 820153 double-clicks after the order was edited in another tab.
test.for([1, 820_055, 820_153])('every submission is charged at most once, as shown, with seed %i', async (seed) => {
  const { failure, counts } = await runSubmissions(seed, product);
  expect(failure).toBeUndefined();
  expect(counts.charges).toBeGreaterThan(0);
});
