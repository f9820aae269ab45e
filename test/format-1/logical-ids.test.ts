import { expect, test } from 'vitest';
import deployments from './fixtures/logical-ids.json' with { type: 'json' };
import { getStatefulLogicalIds } from './logical-ids.ts';

test.each(deployments)('stateful resources keep their logical ids with context $context', async ({ context, ids }) => {
  expect(await getStatefulLogicalIds(process.cwd(), context)).toMatchObject(ids);
});
