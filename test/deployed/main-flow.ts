import { expect } from 'vitest';
import { declareFile, fetchBytes, putUpload } from '../support/bytes.ts';
import { createCaller, createCustomer, createHttpTransport } from '../support/caller.ts';
import { listenForWebhooks } from '../support/receiver.ts';
import { MOTO_ACCOUNT } from './assembly.ts';
import type { Deployment } from './deployment.ts';

const TEXT = 'one two three';

/** Runs one order from upload to purge. A failure is named by its step. No sweep runs before the last, to mask it. */
export async function runMainFlow(deployment: Deployment, timeout: number) {
  const runStep = <Result>(name: string, step: () => Promise<Result>) =>
    step().catch((cause) => {
      throw new Error(`Step "${name}" failed: ${cause.message}`, { cause });
    });
  const poll = (read) => expect.poll(read, { timeout, interval: 250 });
  const transport = createHttpTransport(deployment.url);
  const admin = createCaller(transport, deployment.adminKey);
  using receiver = await listenForWebhooks();

  await runStep('serve the console', async () => {
    const origin = `https://${MOTO_ACCOUNT}.example.com`;
    const page = await fetch(deployment.url, { headers: { origin } });
    expect([page.status, page.headers.get('access-control-allow-origin')]).toEqual([200, origin]);
  });
  const { customer, webhook } = await runStep('use the admin key', async () => ({
    customer: await createCustomer(transport, admin),
    webhook: await admin.call('createWebhook', { url: receiver.url, events: ['order.completed'] }),
  }));
  const { id, files } = await customer.call('createOrder', { kind: 'text', files: [declareFile('a.txt', TEXT)] });
  const getOrder = () => customer.call('getOrder', id);
  await runStep('ingest', async () => {
    await putUpload(files[0].upload, TEXT);
    await poll(getOrder).toMatchObject({ files: [{ status: 'STORED' }] });
  });
  await runStep('inspect', () =>
    poll(getOrder).toMatchObject({ inspection: { status: 'PASSED' }, units: 3, price: 4 }),
  );
  await runStep('confirm', async () => {
    const { version } = await getOrder();
    expect(await admin.call('confirmOrder', id, { expectedVersion: version })).toMatchObject({ status: 'PROCESSING' });
    expect(await customer.balance()).toBe(6);
  });
  await runStep('run the job', () => poll(getOrder).toMatchObject({ status: 'COMPLETED', result: { wordCount: 3 } }));
  await runStep('deliver the webhook', async () => {
    await poll(() => receiver.events).toMatchObject([{ data: { orderId: id } }]);
    await admin.call('deleteWebhook', webhook.id);
  });
  await runStep('replicate', async () => {
    const replicated = [{ replication: { status: 'REPLICATED' } }];
    await poll(() => admin.call('getOrder', id)).toMatchObject({ files: replicated, results: replicated });
    const { source, url } = await customer.call('getDownload', id, files[0].id, { prefer: 'replica' });
    expect([source, String(await fetchBytes(url))]).toEqual(['replica', TEXT]);
    expect(url).toContain(`/${deployment.aws.replicaBucket}/`);
  });
  await runStep('write the journal', async () => {
    const listKeys = async () => {
      const { Contents = [] } = await deployment.minio.listObjectsV2({ Bucket: deployment.aws.replicaBucket });
      return Contents.map(({ Key }) => Key);
    };
    await poll(listKeys).toContainEqual(expect.stringMatching(/^journal\/.*\/segments\//));
  });
  await runStep('list orders', async () => {
    expect((await customer.call('listOrders')).items).toMatchObject([{ id }]);
    expect((await admin.call('listOrders', { status: 'COMPLETED' })).items).toMatchObject([{ id }]);
  });
  await runStep('purge', async () => {
    const { url } = await customer.call('getDownload', id, files[0].id);
    await customer.call('deleteOrder', id);
    await poll(async () => (await fetch(url)).status).toBe(404);
  });
  await runStep('sweep', async () => {
    await deployment.scheduledFunction.invoke({});
    await poll(deployment.readLog).toContain('"SweepCompleted":1');
    expect(deployment.readLog()).not.toMatch(/"level":"(WARN|ERROR)"/);
  });
}
