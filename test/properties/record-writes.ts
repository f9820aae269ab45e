import type { Harness } from '../support/harness.ts';

const READ_OPERATIONS = /^(Get|BatchGet|Query|Head|List)/;

/** Resolves to the result of `action` and the names of the AWS write operations that succeeded while it ran. */
export async function recordWrites(harness: Harness, action: () => Promise<unknown>) {
  const writeOperations: string[] = [];
  const stop = harness.intercept(async ({ operation }, send) => {
    const output = await send();
    if (!READ_OPERATIONS.test(operation)) writeOperations.push(operation);
    return output;
  });
  return { result: await action().finally(stop), writeOperations };
}
