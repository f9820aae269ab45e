import { randomUUID } from 'node:crypto';
import { limits } from '../../../contract/limits.ts';
import type { RouteName } from '../../../contract/types/api.ts';
import type { OrderFile } from '../../../contract/types/orders.ts';
import type { Caller } from '../../../test/support/caller.ts';
import { declareFiles } from '../harness.ts';
import { FILE_CONTENT, type MeasureStep, type SeededStack, store } from './seeded-stack.ts';

type CallRoute = (name: RouteName, ...args: unknown[]) => ReturnType<Caller['call']>;

const MAX_PAGE_QUERY = { limit: limits.pageItems };

async function callAccountRoutes({ customer, size }: SeededStack, callRoute: CallRoute): Promise<void> {
  for (const name of ['health', 'getCaller', 'listKinds'] as const) await callRoute(name);
  await callRoute('quote', { files: declareFiles(size, FILE_CONTENT) });
  await callRoute('putAccount', customer.id, {});
  await callRoute('addCredits', customer.id, { amount: 1 });
  await callRoute('getAccount', customer.id);
  await callRoute('listLedger', customer.id, MAX_PAGE_QUERY);
  await callRoute('auditAccount', customer.id);
  await callRoute('revokeKey', (await callRoute('createKey', { role: 'worker' })).id);
  for (const name of ['listAccounts', 'listKeys', 'listOrders'] as const) await callRoute(name, MAX_PAGE_QUERY);
}

async function callWaitingOrderRoutes({ customer, size }: SeededStack, callRoute: CallRoute): Promise<void> {
  const files = declareFiles(size, FILE_CONTENT);
  const order = await callRoute('createOrder', { accountId: customer.id, files });
  await callRoute('signUploads', order.id, { files: order.files.map(({ id }: OrderFile) => ({ id })) });
  await callRoute('editFiles', order.id, { add: files });
  await callRoute('updateOrder', order.id, { autoConfirm: false });
  const token = await callRoute('createOrderToken', order.id);
  await callRoute('listOrderTokens', order.id);
  await callRoute('revokeOrderToken', order.id, token.id);
  for (const name of ['waiveOrder', 'cancelOrder'] as const) await callRoute(name, order.id);
  await callRoute('deleteOrder', order.id);
}

async function callMultipartRoutes({ customer }: SeededStack, callRoute: CallRoute): Promise<void> {
  const order = await customer.call('createOrder', {
    files: [{ name: 'a.stl', size: FILE_CONTENT.length, multipart: true }],
  });
  const { id } = order.files[0];
  const { files } = await customer.call('signUploads', order.id, { files: [{ id }] });
  await store.put({ url: files[0].partUrls[1] }, FILE_CONTENT);
  await callRoute('completeUpload', order.id, id);
}

async function callJobRoutes(seeded: SeededStack, callRoute: CallRoute): Promise<void> {
  const { id, files } = await seeded.createStoredOrder();
  for (const name of ['confirmOrder', 'getOrder', 'listDownloads'] as const) await callRoute(name, id);
  await callRoute('getDownload', id, files[0]?.id);
  const leaseToken = (await callRoute('claimJob', id)).lease.token;
  await callRoute('heartbeat', id, { leaseToken });
  const { added } = await callRoute('addResults', id, { leaseToken, files: declareFiles(seeded.size, FILE_CONTENT) });
  await Promise.all(added.map(({ upload }: Required<OrderFile>) => store.put(upload, FILE_CONTENT)));
  await callRoute('completeOrder', id, { leaseToken });
  await callRoute('refundOrder', id, { amount: 1 });
  await callRoute('listRetentionChanges', MAX_PAGE_QUERY);
  await callRoute('applyRetention', { orderIds: [id] });
  await callRoute('failOrder', (await callRoute('claimNextJob')).job.order.id);
  await callRoute('retryReplication', { orderId: id });
  await callRoute('repairReplication', {
    files: files.map((file) => ({ orderId: id, fileId: file.id, target: 'replica' })),
  });
}

async function callErasureRoute({ admin, size }: SeededStack, callRoute: CallRoute): Promise<void> {
  const accountId = `erased-${randomUUID()}`;
  await admin.call('putAccount', accountId, {});
  await admin.call('createOrder', { accountId, files: declareFiles(size, FILE_CONTENT) });
  await callRoute('eraseAccount', accountId);
}

async function callOperatorRoutes({ webhook, size }: SeededStack, callRoute: CallRoute): Promise<void> {
  await callRoute('getReplicationHealth');
  for (const name of ['listReplication', 'verifyReplication'] as const) await callRoute(name, { limit: size });
  const { id } = await callRoute('createWebhook', { url: webhook.url });
  await callRoute('listWebhooks');
  await callRoute('updateWebhook', id, { enabled: false });
  await callRoute('rotateWebhookSecret', id);
  await callRoute('deleteWebhook', id);
  const { items } = await callRoute('listDeliveries', webhook.id, MAX_PAGE_QUERY);
  await callRoute('replayDelivery', webhook.id, items[0].id);
}

export async function callEveryRoute(seeded: SeededStack, measureStep: MeasureStep): Promise<void> {
  const callRoute: CallRoute = (name, ...args) => measureStep(name, () => seeded.admin.call(name, ...args));
  for (const scenario of [
    callAccountRoutes,
    callOperatorRoutes,
    callWaitingOrderRoutes,
    callMultipartRoutes,
    callJobRoutes,
    callErasureRoute,
  ])
    await scenario(seeded, callRoute);
}
