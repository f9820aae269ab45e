import { expect } from 'vitest';
import { GiB, MiB, splitIntoParts } from '../../contract/limits.ts';
import { getObjectKey } from '../../contract/object-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import { MAX_RECEIVE_COUNT } from '../../contract/topology.ts';
import { JOURNAL_KEY } from '../../lambda/model/journal.ts';
import { FLUSH_MESSAGE } from '../../lambda/model/pending-change.ts';
import { runRestore } from '../journal/fixture.ts';
import { declareFile } from '../support/bytes.ts';
import { createAwsError } from '../support/faults.ts';
import type { AwsCall, Harness } from '../support/harness.ts';

/* Scenarios that the end-to-end suite cannot trigger through the API. Each asserts that it reached its code path. */

type CallMatcher = (call: AwsCall) => boolean;

async function runWithFault(harness: Harness, matches: CallMatcher, action: () => Promise<unknown>) {
  const stop = harness.intercept((call, send) =>
    matches(call) ? Promise.reject(createAwsError('InternalError', 500)) : send(),
  );
  return action().finally(stop);
}

/** Runs `concurrentAction` once, just before the first matching call. */
function runBeforeCall(harness: Harness, matches: CallMatcher, concurrentAction: () => Promise<unknown>) {
  const stop = harness.intercept(async (call, send) => {
    if (!matches(call)) return send();
    stop();
    await concurrentAction();
    return send();
  });
}

const matchCall =
  (name: string, expectedOperation: string): CallMatcher =>
  ({ from, operation }) =>
    from === name && operation === expectedOperation;
const getOrder = (harness: Harness, { id }) => harness.admin.call('getOrder', id);
const getReplicationState = async (harness: Harness, order) => (await getOrder(harness, order)).files[0].replication;
const signFirstPart = (customer, { id, files }) =>
  customer.call('signUploads', id, { files: [{ id: files[0].id, parts: [1], crc32s: ['00000000'] }] });

async function exerciseRaces(harness: Harness, customer) {
  const racedOrder = await harness.createUploadedOrder(customer);
  runBeforeCall(harness, matchCall('confirm', 'UpdateItem'), () => harness.ingest());
  expect(await customer.call('confirmOrder', racedOrder.id)).toMatchObject({ status: 'PROCESSING' });

  const editedOrder = await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  runBeforeCall(harness, matchCall('ingest', 'Query'), async () => {
    const isOrderQuery: CallMatcher = (call) => matchCall('ingest', 'Query')(call) && call.input.Limit === undefined;
    runBeforeCall(harness, isOrderQuery, () =>
      customer.call('editFiles', editedOrder.id, { add: [declareFile('late', 'late')] }),
    );
  });
  await harness.ingest();
  expect(await getOrder(harness, editedOrder)).toMatchObject({ status: 'WAITING', fileCount: 2 });
  await customer.call('cancelOrder', editedOrder.id);
}

async function exerciseLostMessages(harness: Harness, customer, receiver) {
  const webhook = await harness.admin.call('createWebhook', { url: receiver.url });
  const order = await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  harness.s3Events.length = 0;
  await runWithFault(
    harness,
    ({ operation }) => operation === 'SendMessageBatch',
    () => harness.advanceAndSweep(61),
  );
  await harness.advanceAndSweep(300);
  await harness.advanceAndSweep(300);
  expect(receiver.events.filter(({ data }) => data.orderId === order.id).map(({ type }) => type)).toEqual(
    expect.arrayContaining(['order.confirmed', 'order.replicated']),
  );
  await harness.admin.call('replayDelivery', webhook.id, receiver.events[0].id);
  await harness.drainQueues();
  await harness.admin.call('deleteWebhook', webhook.id);
}

/** The suite covers this too, but there the sweep may confirm the order first. */
async function exerciseAutoConfirm(harness: Harness, customer, receiver) {
  const webhook = await harness.admin.call('createWebhook', { url: receiver.url, events: ['order.confirmed'] });
  await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  await harness.drainQueues();
  expect(receiver.events).toHaveLength(1);
  await harness.admin.call('deleteWebhook', webhook.id);
}

async function exerciseListReconciliation(harness: Harness, customer) {
  const contents = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`${index}.txt`, 'a']));
  expect(await harness.createConfirmedOrder(customer, contents)).toMatchObject({ status: 'PROCESSING' });
}

async function exerciseJobsQueueOutage(harness: Harness, customer) {
  const { id } = await harness.createConfirmedOrder(customer);
  await runWithFault(harness, matchCall('deliver', 'SendMessageBatch'), () => harness.drainQueues());
  await harness.advanceAndSweep(10);
  expect((await harness.takeMessages('jobs')).map(({ data }) => data.orderId)).toContain(id);
}

/** `deliver` announces an inspection, and so does `sweep` if the outbox message is lost. */
async function exerciseInspection(harness: Harness, customer) {
  const { admin } = harness;
  const { id } = await harness.createUploadedOrder(customer, undefined, { kind: 'inspected', autoConfirm: true });
  await harness.drainQueues();
  const { job } = await admin.call('claimNextInspection');
  await admin.call('releaseLease', id, { leaseToken: job.lease.token, cause: 'shutdown' });
  await harness.takeMessages('events');
  await harness.advanceAndSweep(harness.settings.kinds.inspected.inspectionSeconds);
  expect(await harness.takeMessages('inspections')).toHaveLength(3);
  expect((await admin.call('listOrders', { inspectionStalled: true })).items).toMatchObject([{ id }]);
  const { lease } = await admin.call('claimInspection', id);
  expect(await admin.call('reportInspection', id, { leaseToken: lease.token })).toMatchObject({ status: 'PROCESSING' });
}

async function exerciseAbandonedUpload(harness: Harness, customer) {
  const order = await customer.call('createOrder', { files: [declareFile('a', 'a', { multipart: true })] });
  await signFirstPart(customer, order);
  await harness.advanceAndSweep(harness.settings.orderExpirySeconds + 1);
  expect(await getOrder(harness, order)).toMatchObject({ status: 'EXPIRED' });
}

async function exerciseDeadLetter(harness: Harness, customer) {
  const order = await harness.createUploadedOrder(customer);
  await harness.ingest();
  const MessageBody = JSON.stringify({ ...rowKeys.file(order.id, order.files[0].id), generation: 1 });
  await harness.sqs.sendMessage({ QueueUrl: harness.queues.replication.deadLetters.url, MessageBody });
  await harness.advanceAndSweep(0);
  expect(await getReplicationState(harness, order)).toMatchObject({ status: 'FAILED' });

  await harness.admin.call('retryReplication');
  await runWithFault(
    harness,
    ({ input }) => input.Bucket === 'replica' && input.Key?.startsWith('orders/'),
    async () => {
      await harness.drainQueues();
      expect(await getReplicationState(harness, order)).toMatchObject({ status: 'RETRYING' });
      await harness.advanceAndSweep(20);
    },
  );
  expect(await getReplicationState(harness, order)).toMatchObject({ status: 'FAILED', attempts: 2 });
}

async function exerciseReplicaOutage(harness: Harness, customer) {
  const order = await harness.createConfirmedOrder(customer);
  await runWithFault(
    harness,
    ({ input }) => input.Bucket === 'replica',
    () => harness.drainQueues(),
  );
  expect(await harness.admin.call('getReplicationHealth')).toMatchObject({ breaker: { state: 'OPEN' } });
  await harness.advanceAndSweep(60);
  await harness.advanceAndSweep(60);
  const { items } = await harness.admin.call('verifyReplication', { urls: true });
  expect(items.find(({ orderId }) => orderId === order.id)).toMatchObject({ replica: 'ok', manifest: 'ok' });
}

async function exercisePrimaryOutage(harness: Harness, customer) {
  const order = await harness.createConfirmedOrder(customer);
  await runWithFault(
    harness,
    ({ input }) => input.Bucket === 'primary',
    () => harness.drainQueues(),
  );
  expect(await harness.admin.call('getReplicationHealth')).toMatchObject({ primaryBreaker: { state: 'OPEN' } });
  await harness.advanceAndSweep(60);
  expect(await getReplicationState(harness, order)).toMatchObject({ status: 'REPLICATED' });
}

/** The parts are copied from one small object, which uses no extra disk space in the emulator. */
async function createLargeOrder(harness: Harness, customer, size: number) {
  const order = await customer.call('createOrder', { files: [{ name: 'large', size, multipart: true }] });
  const [{ id: fileId, partSizeBytes }] = order.files;
  const [presignedUpload] = (await signFirstPart(customer, order)).files;
  const { bucket: Bucket } = harness.names;
  const upload = {
    Bucket,
    Key: getObjectKey(order.id, fileId),
    UploadId: new URL(presignedUpload.partUrls[1]).searchParams.get('uploadId'),
  };
  await harness.s3.putObject({ Bucket, Key: 'filler', Body: Buffer.alloc(partSizeBytes) });
  for (const { number, sizeBytes } of splitIntoParts(size, partSizeBytes)) {
    const source = { CopySource: `${Bucket}/filler`, CopySourceRange: `bytes=0-${sizeBytes - 1}` };
    await harness.s3.uploadPartCopy({ ...upload, ...source, PartNumber: number });
  }
  await customer.call('completeUpload', order.id, fileId);
  return order;
}

async function exerciseMultipartCopies(harness: Harness, customer) {
  const order = await createLargeOrder(harness, customer, harness.settings.replica.endpoint ? 16 * MiB + 1 : GiB + 1);
  await harness.drainQueues();
  async function deleteAndRepair(Bucket: string) {
    const [{ id: fileId }] = order.files;
    await harness.s3.deleteObject({ Bucket, Key: getObjectKey(order.id, fileId) });
    await harness.admin.call('repairReplication', { files: [{ orderId: order.id, fileId }] });
  }
  await deleteAndRepair('primary');
  await harness.drainQueues();
  expect(await getReplicationState(harness, order)).toMatchObject({ status: 'REPLICATED' });

  await deleteAndRepair('replica');
  await runWithFault(
    harness,
    ({ operation }) => operation.startsWith('UploadPart'),
    () => harness.drainQueues(),
  );
  const listOpenUploads = async () => (await harness.s3.listMultipartUploads({ Bucket: 'replica' })).Uploads ?? [];
  expect(await listOpenUploads()).toHaveLength(1);
  await customer.call('deleteOrder', order.id);
  await harness.drainQueues();
  expect(await listOpenUploads()).toEqual([]);
}

async function exerciseConcurrentUploadCreation(harness: Harness, customer) {
  const order = await customer.call('createOrder', { files: [declareFile('a', 'a', { multipart: true })] });
  runBeforeCall(harness, matchCall('api', 'UpdateItem'), () => signFirstPart(customer, order));
  await signFirstPart(customer, order);
  expect(
    (await harness.s3.listMultipartUploads({ Bucket: 'primary', Prefix: `orders/${order.id}` })).Uploads,
  ).toHaveLength(1);
}

/** Creates an account with no credit, and an uploaded `autoConfirm` order whose S3 event is still pending. */
async function createUnpaidOrder(harness: Harness) {
  const customer = await harness.createCustomer({ credits: 1 });
  const job = await harness.createConfirmedOrder(customer);
  await harness.drainQueues();
  const order = await harness.createUploadedOrder(customer, undefined, { autoConfirm: true });
  // Unlike a top-up, a refund leaves the payment task to `deliver`.
  return { customer, order, refund: () => harness.admin.call('failOrder', job.id) };
}

/** Each function that confirms an unpaid order also deletes its row from the payment queue. */
async function exercisePaymentQueue(harness: Harness) {
  for (const from of ['confirm', 'ingest', 'deliver']) {
    const { customer, order, refund } = await createUnpaidOrder(harness);
    async function enqueueAndRefund() {
      expect((await customer.try('confirmOrder', order.id)).status).toBe(402);
      await refund();
    }

    const calls = await harness.recordCalls(async () => {
      // `ingest` skips an order that is already queued, so it reaches one only in a race.
      if (from === 'ingest') runBeforeCall(harness, matchCall('ingest', 'Query'), enqueueAndRefund);
      else await enqueueAndRefund();
      if (from === 'confirm') await customer.call('confirmOrder', order.id);
      await harness.drainQueues();
    });
    const queueDeletions = calls.filter(({ input }) =>
      input.TransactItems?.some(({ Delete }) => Delete?.Key.pk.startsWith('UNPAID#')),
    );
    expect(queueDeletions.map((call) => call.from)).toEqual([from]);
  }
}

/** Each function that can confirm an `autoConfirm` order first migrates the account's format 1 orders. */
async function exerciseFormat1Migration(harness: Harness) {
  const TableName = harness.names.table;
  const triggers = {
    confirm: ({ customer, order }) => customer.try('confirmOrder', order.id),
    ingest: () => harness.ingest(),
    deliver: ({ refund }) => refund().then(() => harness.deliverBatch('events')),
    sweep() {
      harness.clock.advance(61_000);
      return harness.invoke('sweep', {});
    },
  };
  for (const [from, trigger] of Object.entries(triggers)) {
    const fixture = await createUnpaidOrder(harness);
    await harness.table.update({
      TableName,
      Key: rowKeys.order(fixture.order.id),
      UpdateExpression: 'REMOVE termsVersion',
    });
    await harness.table.update({
      TableName,
      Key: rowKeys.account(fixture.customer.id),
      UpdateExpression: 'REMOVE trackedOrders, openCredits, chargeableBytes',
    });

    const calls = await harness.recordCalls(() => trigger(fixture));
    expect(calls.filter(({ input }) => input.IndexName === 'byOwner').map((call) => call.from)).toContain(from);
    await harness.drainQueues();
  }
}

async function exerciseRefundAndErasure(harness: Harness) {
  const { admin } = harness;
  const customer = await harness.createCustomer();
  const { id } = await harness.createConfirmedOrder(customer);
  await harness.createUploadedOrder(customer);
  await admin.call('completeOrder', id);
  expect(await admin.call('refundOrder', id, { amount: 1 })).toMatchObject({ refunded: 1 });
  await admin.call('listRetentionChanges');
  await admin.call('applyRetention', { orderIds: [id] });

  // The request fails to delete the orders and to enqueue the task, so the sweep resends it and `deliver` runs it.
  let transactionCount = 0;
  await runWithFault(
    harness,
    ({ operation }) =>
      operation === 'SendMessageBatch' || (operation === 'TransactWriteItems' && ++transactionCount > 1),
    () => admin.call('eraseAccount', customer.id),
  );
  expect(await admin.call('getAccount', customer.id)).toMatchObject({ erasure: 'running' });
  await harness.advanceAndSweep(300);
  expect(await admin.call('getAccount', customer.id)).toMatchObject({ erasure: 'done' });
}

/** Without its row, the deployment's journal counts as another's, which it can restore from. */
async function exerciseJournal(harness: Harness) {
  const { admin } = harness;
  const customer = await harness.createCustomer();
  const { id } = await harness.createConfirmedOrder(customer, undefined, { metadata: { a: 1 } });
  await runWithFault(harness, matchCall('replicate', 'BatchWriteItem'), async () => {
    harness.clock.advance(1000);
    await harness.deliverBatch('journal');
    const attributes = { ApproximateReceiveCount: String(MAX_RECEIVE_COUNT) };
    await harness.invoke('replicate', { Records: [{ body: JSON.stringify(FLUSH_MESSAGE), attributes }] });
  });
  await harness.flushJournal();
  const { journal } = await admin.call('getReplicationHealth');
  await admin.call('completeOrder', id);
  await admin.call('deleteOrder', id);
  await harness.table.delete({ TableName: harness.names.table, Key: JOURNAL_KEY });
  expect(await runRestore(harness, { journalId: journal.id })).toMatchObject({ status: 'DONE' });
}

export const scenarioSettings = {
  kinds: { default: { price: 1 }, inspected: { price: 1, inspect: true } },
  replication: { maxAttempts: 2 },
};

export async function exerciseRemainingCalls(harness: Harness, receiver) {
  const customer = await harness.createCustomer({ credits: 100 });
  const scenarios = [
    exerciseJournal,
    exerciseRaces,
    exerciseAutoConfirm,
    exerciseListReconciliation,
    exerciseLostMessages,
    exerciseJobsQueueOutage,
    exerciseInspection,
    exerciseAbandonedUpload,
    exerciseDeadLetter,
    exerciseReplicaOutage,
    exercisePrimaryOutage,
    exerciseMultipartCopies,
    exerciseConcurrentUploadCreation,
    exercisePaymentQueue,
    exerciseFormat1Migration,
    exerciseRefundAndErasure,
  ];
  for (const runScenario of scenarios) {
    receiver.events.length = 0;
    await runScenario(harness, customer, receiver);
    await harness.drainQueues();
  }
}
