import * as fc from 'fast-check';

const { TOLLGATE_TEST_SEED = '1', TOLLGATE_TEST_EFFORT = '1' } = process.env;

/** Deterministic by default. TOLLGATE_TEST_SEED changes the seed, and TOLLGATE_TEST_EFFORT multiplies `runCount`. */
export const assertProperty = (runCount: number, property) =>
  fc.assert(property, { seed: Number(TOLLGATE_TEST_SEED), numRuns: runCount * Number(TOLLGATE_TEST_EFFORT) });
