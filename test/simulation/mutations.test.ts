import { expect, test } from 'vitest';
import { applyEdits } from './engine/bundle.ts';
import { MUTATIONS } from './mutations/index.ts';
import { killMutant } from './mutations/mutation.ts';

const mutations = Object.entries(MUTATIONS);
/** One per invariant shows that each check can fail. `npm run simulate -- --mutations` runs all of them. */
const sampledMutations = Object.values(Object.groupBy(mutations, ([, { invariant }]) => invariant)).map(
  ([first]) => first,
);

test("every mutation's find string occurs in its file exactly once", async () => {
  const errors = [];
  for (const [guard, { edits }] of mutations)
    await applyEdits(edits).catch(({ message }) => errors.push(`${guard}: ${message}`));
  expect(errors.join('\n')).toBe('');
});

test.for(sampledMutations)('without %s, the model reports a violation', async ([, mutation]) => {
  await expect(killMutant(mutation)).resolves.toBeGreaterThan(0);
});
