import { expect, onTestFinished, test } from 'vitest';
import { declareFile, putUpload } from '../support/bytes.ts';
import { createCaller, createCustomer, createHttpTransport } from '../support/caller.ts';
import { backend } from '../support/servers.ts';
import { startTestStack } from '../support/stack.ts';

// On the emulators, `test/e2e` covers this.
test.runIf(backend === 'independent')('the runner provisions external servers, and runs an order on them', async () => {
  const stack = await startTestStack();
  onTestFinished(() => stack.stop());
  const transport = createHttpTransport(stack.url);
  const admin = createCaller(transport, stack.adminKey);
  const customer = await createCustomer(transport, admin);
  const { id, files } = await customer.call('createOrder', { files: [declareFile('a.txt', 'a')], autoConfirm: true });
  await putUpload(files[0].upload, 'a');
  await expect
    .poll(() => admin.call('getOrder', id), { timeout: 30_000 })
    .toMatchObject({ status: 'PROCESSING', files: [{ replication: { status: 'REPLICATED' } }] });
});
