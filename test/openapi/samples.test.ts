import { execFile } from 'node:child_process';
import { mkdir, mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { buildOpenApiDocument } from '../../contract/openapi/document.ts';
import { useServedHarness } from '../handlers/served-harness.ts';
import { replaceJournal } from '../journal/fixture.ts';
import { hasProgram } from '../support/servers.ts';

const skip = !(hasProgram('curl') && hasProgram('bash')) && !process.env.TOLLGATE_TEST_EVERYTHING;
const document = buildOpenApiDocument();
const PRELUDE = 'curl() { command curl --silent --show-error --fail-with-body "$@"; }\n';

const runScript = (script: string, options: object) =>
  promisify(execFile)('bash', ['-euo', 'pipefail', '-c', PRELUDE + script], options);

test.skipIf(skip)('the quickstart pays for an order, as written', async () => {
  const { url, admin } = await useServedHarness();
  await using directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-quickstart-'));
  await mkdir(join(directory.path, '.tollgate'));
  await writeFile(join(directory.path, '.tollgate/dev.json'), JSON.stringify({ url, adminKey: admin.key }));
  await runScript(document['x-quickstart'].map(({ command }) => command).join('\n'), { cwd: directory.path });
  expect((await admin.call('listOrders')).items).toMatchObject([{ status: 'PROCESSING', charged: 1 }]);
});

/** Resolves to the variables of an operation's sample, for resources in the state that it needs. */
async function prepareVariables(harness, customer, { operationId, tags: [tag] }, source: string) {
  const { admin } = harness;
  const isInspection = tag === 'Inspections';
  const order = await harness.createUploadedOrder(customer, undefined, {
    kind: isInspection ? 'inspected' : 'default',
  });
  const variables = { ACCOUNT_ID: customer.id, ORDER_ID: order.id, FILE_ID: order.files[0].id };
  if (isInspection || /^(Jobs|Replication)$/.test(tag) || /refund|Download/.test(operationId))
    await customer.call('confirmOrder', order.id);
  const factories = {
    LEASE_TOKEN: async () => (await admin.call(isInspection ? 'claimInspection' : 'claimJob', order.id)).lease.token,
    KEY_ID: async () => (await admin.call('createKey', { role: 'worker' })).id,
    TOKEN_ID: async () => (await admin.call('createOrderToken', order.id)).id,
    JOURNAL_ID: () => replaceJournal(harness),
    WEBHOOK_ID: async () =>
      (await admin.call('createWebhook', { url: 'http://127.0.0.1:1/', events: ['order.refunded'] })).id,
    async EVENT_ID() {
      await customer.call('confirmOrder', order.id);
      await admin.call('refundOrder', order.id, { amount: 1 });
      while ((await harness.deliverBatch('events')) > 0);
      return (await admin.call('listDeliveries', variables.WEBHOOK_ID)).items[0].id;
    },
  };
  for (const [name, create] of Object.entries(factories)) if (source.includes(name)) variables[name] = await create();
  return variables;
}

// The webhooks queue is never delivered, so nothing is sent to any sample's URL.
test.skipIf(skip)("every operation's sample succeeds, as written", async () => {
  const harness = await useServedHarness({
    settings: { kinds: { default: { price: 1 }, inspected: { price: 1, inspect: true } } },
  });
  const sharedCustomer = await harness.createCustomer({ credits: 100 });
  const failures = [];
  for (const operation of Object.values(document.paths).flatMap((methods) => Object.values(methods))) {
    const [{ source }] = operation['x-codeSamples'];
    const customer = operation.operationId === 'eraseAccount' ? await harness.createCustomer() : sharedCustomer;
    const variables = await prepareVariables(harness, customer, operation, source);
    const env = { PATH: process.env.PATH, TOLLGATE_URL: harness.url, TOLLGATE_KEY: harness.admin.key, ...variables };
    await runScript(source, { env }).catch(({ stdout, stderr }) =>
      failures.push(`${operation.operationId}: ${stdout}${stderr}`),
    );
  }
  expect(failures).toEqual([]);
});
