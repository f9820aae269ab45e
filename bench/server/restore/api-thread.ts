import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { getHeapStatistics } from 'node:v8';
import { type MessagePort, parentPort, workerData } from 'node:worker_threads';
import { buildServices, toGatewayEvent } from '../../../test/simulation/aws/lambda.ts';
import { removeUnusedMiddleware } from '../../../test/simulation/aws/network.ts';
import * as product from '../../../test/simulation/aws/product.ts';
import { createSeededRandom } from '../../../test/simulation/engine/random.ts';
import { createCaller } from '../../../test/support/caller.ts';

// The `api` function and the calls of `tollgate restore --yes`. The parent thread serves its AWS requests, so this
// thread's heap and processor time are the function's own.

const port = parentPort as MessagePort;
const pendingRequests = new Map<number, (response: { body: Uint8Array }) => void>();
let requestCount = 0;
port.on('message', ({ id, response }) => {
  pendingRequests.get(id)?.(response);
  pendingRequests.delete(id);
});

function instrumentClient(client: { config: object }, service: string): void {
  removeUnusedMiddleware(client);
  async function handle(request: object): Promise<object> {
    const { promise, resolve } = Promise.withResolvers<{ body: Uint8Array }>();
    pendingRequests.set(++requestCount, resolve);
    port.postMessage({ id: requestCount, service, request: { ...request } });
    const response = await promise;
    const bytes = Buffer.from(response.body);
    return {
      response: { ...response, body: service === 's3' ? Readable.from([bytes], { objectMode: false }) : bytes },
    };
  }
  Object.assign(client.config, { requestHandler: { handle } });
}

const scheduler = {
  sleep,
  get now(): number {
    return Math.floor(workerData.now + performance.now());
  },
};
const environment = {
  scheduler,
  random: createSeededRandom(2),
  network: { instrumentClient },
  logTrace: console.error,
};
const { api } = product.createHandlers(buildServices(environment, { product, replicaBucket: 'replica' }));
const admin = createCaller(async (request) => {
  const { statusCode, headers, body } = await api(toGatewayEvent(request));
  return { status: statusCode, headers, text: body };
}, workerData.adminKey);

let peakHeapBytes = 0;
const sampler = setInterval(() => {
  peakHeapBytes = Math.max(peakHeapBytes, getHeapStatistics().used_heap_size);
}, 20);
const startUsage = process.threadCpuUsage();
const { defaultId } = await admin.call('listJournals');
let restore = await admin.call('startRestore', defaultId);
while (restore.status !== 'DONE') restore = await admin.call('continueRestore', defaultId, { apply: true });
clearInterval(sampler);
const { user, system } = process.threadCpuUsage(startUsage);
port.postMessage({ result: { restore, requestCount, peakHeapBytes, cpuSeconds: (user + system) / 1e6 } });
