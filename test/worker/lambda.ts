import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { createLambdaHandler, PermanentError } from 'tollgate-uploads/lambda';
import { expect, vi } from 'vitest';
import { buildProblem, type WorkerTest, waitForAbort } from './fixture.ts';

const buildRecord = (orderId: string, type = 'order.confirmed', messageId = orderId) => ({
  messageId,
  body: JSON.stringify({ type, data: { orderId } }),
});

const buildContext = (remainingMs = 300_000) => ({ getRemainingTimeInMillis: () => remainingMs });

export function defineLambdaTests(test: WorkerTest) {
  test('reports as failed only the messages that the server will not send again', async (fixture) => {
    const { proxy, admin, key, workerOptions } = fixture;
    const ids = {};
    for (const name of ['valid', 'permanent', 'transient', 'leased', 'refused']) {
      ids[name] = (await fixture.submitOrder([[name, name]])).id;
    }
    await admin.claimJob(ids.leased);
    proxy.rules.push(({ path }) => (path.includes(ids.refused) ? buildProblem(403, 'forbidden') : undefined));
    const handledNames = [];
    const lambdaHandler = createLambdaHandler({
      ...{ url: proxy.url, key, ...workerOptions },
      handler({ inputs: [{ name }] }) {
        handledNames.push(name);
        if (name === 'permanent') throw new PermanentError('Invalid.');
        if (name === 'transient') throw new Error('Unavailable.');
      },
    });
    const Records = [
      { messageId: 'malformed', body: '{' },
      ...Object.values(ids).map((id) => buildRecord(id)),
      buildRecord(ids.valid, 'order.confirmed', 'duplicate'),
      buildRecord('ord_deleted'),
      buildRecord(ids.valid, 'order.inspection_requested', 'no-inspect'),
    ];
    expect(await lambdaHandler({ Records }, buildContext())).toEqual({
      batchItemFailures: ['malformed', ids.refused, 'no-inspect'].map((itemIdentifier) => ({ itemIdentifier })),
    });
    expect(handledNames).toEqual(['valid', 'permanent', 'transient']);
    expect(await Promise.all(handledNames.map((name) => admin.getOrder(ids[name])))).toMatchObject([
      { status: 'COMPLETED' },
      { status: 'FAILED', reason: 'Invalid.' },
      { status: 'PROCESSING', diagnostics: expect.stringContaining('Unavailable.') },
    ]);
  });

  test("releases a job before the function's timeout, and leaves the rest of the batch unclaimed", async (fixture) => {
    const { proxy, key, workerOptions } = fixture;
    const [slow, unstarted] = [await fixture.submitOrder(), await fixture.submitOrder([['b', 'b']])];
    const handler = ({ signal }) => waitForAbort(signal);
    const lambdaHandler = createLambdaHandler({ url: proxy.url, key, ...workerOptions, handler });
    const Records = [buildRecord(slow.id), buildRecord(unstarted.id)];
    const { batchItemFailures } = await lambdaHandler({ Records }, buildContext(8000));
    expect(batchItemFailures).toContainEqual({ itemIdentifier: unstarted.id });
    expect(proxy.filterRequests('claimJob')).toHaveLength(1);
    expect(await fixture.waitForOrder(slow.id, ({ diagnostics }) => diagnostics)).toMatchObject({
      attempt: 1,
      diagnostics: expect.stringContaining('timeout is about to expire'),
    });
  });

  test(
    'inspects with the key from Secrets Manager, which it reads again after a rotation',
    async (fixture) => {
      const secretValues = ['revoked', fixture.key];
      const secretIds = [];
      const server = createServer(async (request, response) => {
        secretIds.push((await json(request)).SecretId);
        response.end(JSON.stringify({ SecretString: secretValues.shift() }));
      });
      await once(fixture.resources.use(server).listen(0, '127.0.0.1'), 'listening');
      const env = {
        ...{ TOLLGATE_URL: `${fixture.stack.url}/`, TOLLGATE_KEY: undefined, TOLLGATE_KEY_SECRET: 'worker-key' },
        ...{ AWS_REGION: 'us-east-1', AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test' },
        AWS_ENDPOINT_URL: `http://127.0.0.1:${server.address().port}`,
      };
      for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
      fixture.resources.defer(() => void vi.unstubAllEnvs());
      const { id } = await fixture.submitOrder(undefined, { confirm: false });
      await fixture.waitForOrder(id, ({ inspection }) => inspection.status === 'PENDING');
      const lambdaHandler = createLambdaHandler({ ...fixture.workerOptions, inspect: () => ({ units: 3 }) });
      const Records = [buildRecord(id, 'order.inspection_requested')];
      expect(await lambdaHandler({ Records }, buildContext())).toEqual({ batchItemFailures: [] });
      expect(await fixture.admin.getOrder(id)).toMatchObject({ units: 3, inspection: { status: 'PASSED' } });
      expect(secretIds).toEqual(['worker-key', 'worker-key']);
    },
    { inspect: true },
  );
}
