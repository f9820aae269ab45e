import { readFile, truncate, writeFile } from 'node:fs/promises';
import { join, relative } from 'node:path';
import { expect } from 'vitest';
import { PermanentError, Tollgate } from '../../client/node/index.ts';
import { limits } from '../../contract/limits.ts';
import { buildStoreError } from '../support/fault-proxy.ts';
import { buildProblem, type WorkerTest, waitForAbort, waitUntil } from './fixture.ts';

export function defineSdkTests(test: WorkerTest) {
  test('fetches inputs on demand, reports progress, uploads results and completes with units', async (fixture) => {
    const { customer, proxy } = fixture;
    const { id } = await fixture.submitOrder([
      ['scan.stl', 'unused'],
      ['scan.stl', 'second'],
    ]);
    const progressSeen = Promise.withResolvers();
    const contexts = [];
    const worker = fixture.startWorker({
      async handler(context) {
        contexts.push(context);
        const [path] = await Promise.all([context.inputs[1].download(), context.inputs[1].download()]);
        context.reportProgress(7, 'x'.repeat(500));
        await progressSeen.promise;
        await writeFile(join(context.outputDirectory, 'copy.stl'), await readFile(path));
        const files = [{ name: 'log.txt', data: Buffer.from('done') }];
        return { result: relative(context.inputDirectory, path), units: 2, files };
      },
    });
    const order = await customer.waitFor(id, { onProgress: progressSeen.resolve });
    expect(await progressSeen.promise).toEqual({ fraction: 1, message: 'x'.repeat(limits.progressMessageChars) });
    expect(order).toMatchObject({ status: 'COMPLETED', result: 'scan (2).stl', usedUnits: 2, refunded: 3 });
    expect(proxy.filterRequests('GET')).toHaveLength(1);
    await worker.stop();
    expect([contexts.map(({ signal }) => signal.aborted), fixture.listTemporaryFiles()]).toEqual([[true], []]);

    const files = await customer.download(id, { directory: join(fixture.directory, 'out'), results: true });
    expect(await Promise.all(files.map(async ({ name, path }) => [name, await readFile(path, 'utf8')]))).toEqual([
      ['copy.stl', 'second'],
      ['log.txt', 'done'],
    ]);
  });

  test('retries an error after a backoff, and fails at once on a PermanentError', async (fixture) => {
    const { id } = await fixture.submitOrder();
    const retriedOrders = [];
    fixture.startWorker({
      handler({ order }) {
        if (order.attempt === 1) throw new Error('database password rejected');
        retriedOrders.push(order);
        throw new PermanentError('The scan is empty.', { cause: new Error('parser offset 12') });
      },
    });
    expect(await fixture.waitForOrder(id)).toMatchObject({
      ...{ status: 'FAILED', attempt: 2, refunded: 6, reason: 'The scan is empty.' },
      diagnostics: expect.stringContaining('parser offset 12'),
    });
    expect(retriedOrders).toMatchObject([{ diagnostics: expect.stringContaining('database password rejected') }]);
    expect(JSON.stringify(await fixture.customer.getOrder(id))).not.toMatch(/password|parser/);
  });

  test('fails an undeliverable outcome on the first attempt, and attaches nothing', async (fixture) => {
    const files = [{ name: 'valid.txt', data: Buffer.from('a') }];
    const cases = [
      [/at most 200 results/, () => ({ files: Array(limits.resultsPerOrder + 1).fill(files[0]) })],
      [/result is 16386 bytes/, () => ({ files, result: 'x'.repeat(limits.resultBytes) })],
      [/units must be an integer .* got 1.5/, () => ({ files, units: 1.5 })],
      [/unknown field 'unit'/, () => ({ files, unit: 1 })],
      [
        /must be at most 536870912000 bytes/,
        async ({ outputDirectory }) => {
          await writeFile(join(outputDirectory, 'sparse'), '');
          await truncate(join(outputDirectory, 'sparse'), limits.fileBytes + 1);
          return { files };
        },
      ],
    ] as const;
    const orders = [];
    for (const index of cases.keys()) orders.push(await fixture.submitOrder(undefined, { metadata: { index } }));
    fixture.startWorker({ handler: (context) => cases[context.order.metadata.index][1](context) });
    for (const [index, { id }] of orders.entries()) {
      const order = await fixture.waitForOrder(id);
      expect(order).toMatchObject({ status: 'FAILED', attempt: 1, refunded: 6 });
      expect([order.reason, order.diagnostics]).toEqual([undefined, expect.stringMatching(cases[index][0])]);
    }
    expect(fixture.proxy.filterRequests('addResults').filter(({ status }) => status === 200)).toEqual([]);
  });

  test('runs the handler once through lost responses and failures of the API and the store', async (fixture) => {
    const { proxy } = fixture;
    const { id } = await fixture.submitOrder();
    for (const name of ['claimNextJob', 'listDownloads', 'addResults', 'PUT', 'completeOrder']) {
      proxy.fail(name, 'lose-response');
      proxy.fail(name, { status: 503 });
    }
    proxy.fail('heartbeat', 'cut');
    proxy.fail('GET', buildStoreError(503, 'SlowDown'));
    proxy.fail('GET', 'damage');
    let callCount = 0;
    fixture.startWorker({
      async handler({ downloadInputs }) {
        callCount++;
        return { files: await downloadInputs() };
      },
    });
    await fixture.waitForLog(/^Completed/);
    expect([callCount, (await fixture.admin.getOrder(id)).attempt]).toEqual([1, 1]);
    expect(await fixture.readResults(id)).toEqual({ 'a.txt': 'a' });
  });

  test('rejects an invalid configuration, but outlasts a later refusal', async (fixture) => {
    const { proxy, stack } = fixture;
    const handler = () => undefined;
    const customer = new Tollgate({ url: stack.url, key: stack.demoKey });
    await expect(customer.work({ handler })).rejects.toMatchObject({ code: 'forbidden' });
    await expect(customer.work({})).rejects.toThrow('handler, inspect or both must be functions');
    await expect(customer.work({ handler, concurrency: 0 })).rejects.toThrow('concurrency must be an integer from 1');

    const { id } = await fixture.submitOrder();
    const { finished } = fixture.startWorker({ handler, temporaryDirectory: join(fixture.directory, 'absent') });
    await expect(finished).rejects.toMatchObject({ code: 'ENOENT' });
    fixture.startWorker({ handler: () => proxy.fail('claimNextJob', buildProblem(401, 'unauthenticated')) });
    expect(await fixture.waitForOrder(id)).toMatchObject({ status: 'COMPLETED', attempt: 1 });
    await fixture.waitForLog(/Injected unauthenticated/);
    proxy.reset();
    await waitUntil(() => proxy.filterRequests('claimNextJob').length);
  });

  test('aborts a handler whose job an admin ends, and abandons it if it ignores the signal', async (fixture) => {
    const [first, second] = [await fixture.submitOrder(), await fixture.submitOrder([['b', 'b']])];
    let abortReason: unknown;
    fixture.startWorker({
      async handler({ order, signal, reportProgress }) {
        if (order.id !== first.id) return;
        await fixture.admin.failOrder(order.id);
        reportProgress(0.5);
        await waitForAbort(signal);
        abortReason = signal.reason;
        await new Promise(() => undefined);
      },
    });
    await fixture.waitForLog(/abandoned/);
    expect(abortReason).toMatchObject({ status: 409 });
    expect(await fixture.waitForOrder(second.id)).toMatchObject({ status: 'COMPLETED' });
    await waitUntil(() => fixture.listTemporaryFiles().length === 0);
  });

  test('aborts a handler when heartbeats fail for a whole lease, and ignores what it returns', async (fixture) => {
    const { id } = await fixture.submitOrder();
    fixture.proxy.rules.push(({ name }) => (name === 'heartbeat' ? { status: 503 } : undefined));
    fixture.startWorker({
      leaseSeconds: 1,
      async handler({ order, signal }) {
        if (order.attempt > 1) return { result: 'whole' };
        await waitForAbort(signal);
        fixture.proxy.reset();
        return { result: 'partial' };
      },
    });
    await fixture.waitForLog(/No heartbeat succeeded within leaseSeconds \(1\)/);
    expect(await fixture.waitForOrder(id)).toMatchObject({ status: 'COMPLETED', result: 'whole' });
  });

  test('stops uploading results when the lease is lost', async (fixture) => {
    const { id } = await fixture.submitOrder();
    fixture.proxy.rules.push(async ({ name }) => {
      if (name === 'PUT') return fixture.admin.failOrder(id).then(() => 'stall' as const);
    });
    fixture.startWorker({ leaseSeconds: 6, handler: () => ({ files: [{ name: 'a', data: Buffer.from('a') }] }) });
    await fixture.waitForLog(/^Lost the lease/);
    expect(fixture.proxy.filterRequests('completeOrder')).toEqual([]);
  });

  test('keeps to `concurrency`, and on shutdown finishes or releases its jobs and claims no more', async (fixture) => {
    const orders = [];
    for (const name of ['a', 'b', 'c']) orders.push(await fixture.submitOrder([[name, name]]));
    const startedIds = [];
    const canFinish = Promise.withResolvers();
    const worker = fixture.startWorker({
      concurrency: 2,
      shutdownSeconds: Infinity,
      async handler({ order, signal }) {
        await (startedIds.push(order.id) === 1 ? canFinish.promise : waitForAbort(signal));
      },
    });
    await waitUntil(() => startedIds.length === 2);
    void worker.stop();
    canFinish.resolve();
    await fixture.waitForLog(/^Completed/);
    await worker.release();
    expect(startedIds).toHaveLength(2);

    const attempts = [];
    const nextWorker = fixture.startWorker({
      concurrency: 2,
      shutdownSeconds: 0,
      handler: ({ order, signal }) => attempts.push(order.attempt) && waitForAbort(signal),
    });
    await waitUntil(() => attempts.length === 2);
    await nextWorker.stop();
    expect(attempts).toEqual([1, 1]);
    expect(await fixture.admin.claimJob(startedIds[1])).toMatchObject({ order: { attempt: 1 } });
  });

  test('releases a job that a claim returns during the shutdown', async (fixture) => {
    const { id } = await fixture.submitOrder();
    fixture.proxy.rules.push(() => void worker.stop());
    const worker = fixture.startWorker({ handler: () => undefined });
    await worker.finished;
    expect(fixture.proxy.requests.map(({ name }) => name)).toEqual(['claimNextJob', 'releaseLease']);
    expect(await fixture.admin.claimJob(id)).toMatchObject({ order: { attempt: 1 } });
  });

  test(
    'inspects while every job slot is taken, and retries an invalid verdict',
    async (fixture) => {
      fixture.startWorker({
        inspect({ order, inputs }) {
          if (inputs[0].name === 'bad') throw new PermanentError('Not a scan.');
          return { units: order.attempt === 1 ? Number.NaN : 2 };
        },
        handler: ({ signal }) => waitForAbort(signal),
      });
      expect(await fixture.submitOrder()).toMatchObject({ status: 'PROCESSING', units: 2, charged: 3 });
      await fixture.waitForLog(/units must be an integer .* got NaN/);
      await fixture.waitForLog(/^Started the job/);
      const { id, files } = await fixture.submitOrder([['bad', 'x']], { confirm: false });
      const { inspection } = await fixture.waitForOrder(id, (order) => order.inspection.status === 'REJECTED');
      expect(inspection.rejected).toEqual([{ fileId: files[0].id, reason: 'Not a scan.' }]);
    },
    { inspect: true },
  );
}
