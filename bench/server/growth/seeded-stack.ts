import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Order } from '../../../contract/types/orders.ts';
import { type Stack, startStack } from '../../../localstack/embedded/testing.ts';
import { putUpload } from '../../../test/support/bytes.ts';
import {
  type Caller,
  createCaller,
  createCustomer,
  createHttpTransport,
  runConcurrently,
} from '../../../test/support/caller.ts';
import type { BenchmarkContext } from '../../lib/context.ts';
import { waitUntil } from '../../lib/processes.ts';
import { waitUntilReplicated } from '../../uploads/environment.ts';
import { upload } from '../harness.ts';

export const FILE_CONTENT = 'solid';

/** A local stack that holds `size` each of accounts, keys, orders, ledger entries and deliveries. */
export interface SeededStack {
  /** Also the number of files in every order that is measured. */
  size: number;
  stack: Stack;
  admin: Caller;
  customer: Caller & { id: string };
  webhook: { id: string; url: string };
  /** An order that is uploaded and replicated. */
  createStoredOrder(): Promise<Order>;
}

/** Runs `step` and records its duration under `name`. */
export type MeasureStep = <Result>(name: string, step: () => Promise<Result>) => Promise<Result>;

export const store = {
  put: async (...args: Parameters<typeof putUpload>): Promise<number> => (await putUpload(...args)).status,
};

async function startReceiver(context: BenchmarkContext): Promise<string> {
  const server = createServer((request, response) => request.resume().on('end', () => response.end()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  context.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

export async function startSeededStack(context: BenchmarkContext, size: number): Promise<SeededStack> {
  const stack = await startStack();
  const url = await startReceiver(context);
  context.defer(stack.stop);
  const transport = createHttpTransport(stack.url);
  const admin = createCaller(transport, stack.adminKey);
  const webhook = await admin.call('createWebhook', { url, events: ['order.confirmed'] });
  await runConcurrently(size, () => createCustomer(transport, admin));
  const demo = createCaller(transport, stack.demoKey);
  const customer = { ...demo, id: (await demo.call('getCaller')).accountId };
  await admin.call('addCredits', customer.id, { amount: 10_000 });
  await runConcurrently(size, async () => customer.call('confirmOrder', (await upload(store, customer, 1)).id));

  async function createStoredOrder(): Promise<Order> {
    const order = await upload(store, customer, size, FILE_CONTENT);
    const isStored = async (): Promise<boolean> =>
      ((await customer.call('getOrder', order.id)) as Order).files.every(({ status }) => status === 'STORED');
    await waitUntil(isStored, 'the files are recorded');
    await waitUntilReplicated(stack);
    return order;
  }

  await waitUntilReplicated(stack);
  return { size, stack, admin, customer, webhook, createStoredOrder };
}
