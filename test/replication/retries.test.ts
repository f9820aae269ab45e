import { describe, expect, test } from 'vitest';
import { createAwsError } from '../support/faults.ts';
import {
  buildFileContents,
  COPY_MODES,
  filterCalls,
  getFileKey,
  HOUR,
  isObjectWrite,
  isProbe,
  isReplicaCall,
  useReplicationHarness,
} from './fixture.ts';

const accessDenied = createAwsError('AccessDenied', 403);
const isReplicaFileCall = (call) => isReplicaCall(call) && !isProbe(call);
const ONE_ATTEMPT = { settings: { replication: { maxAttempts: 1 } } };

describe.each(COPY_MODES)('$mode', ({ relay }) => {
  test('a failing file backs off exponentially from 10 s to an hour, and is FAILED after 15 attempts', async () => {
    const harness = await useReplicationHarness({ relay });
    const listEvents = await harness.subscribeToEvent('replication.failed');
    const removeFault = harness.injectError(isReplicaFileCall, accessDenied);
    const order = await harness.uploadOrder();
    await harness.ingest();
    const jitters = [];
    for (let attempt = 1; attempt < 15; attempt++) {
      const calls = await harness.recordCalls(() => harness.deliverBatch('replication'));
      expect(filterCalls(calls, 'SendMessageBatch')).toEqual([]);
      const [{ input }] = filterCalls(calls, 'ChangeMessageVisibility');
      jitters.push(input.VisibilityTimeout / Math.min(10 * 2 ** (attempt - 1), HOUR));
      const nextRetryAt = new Date(harness.clock.now() + input.VisibilityTimeout * 1000).toISOString();
      expect(await harness.getReplicationState(order)).toMatchObject({
        status: 'RETRYING',
        attempts: attempt,
        nextRetryAt,
      });
      harness.clock.advance((input.VisibilityTimeout - 1) * 1000);
      expect(await harness.deliverBatch('replication')).toBe(0);
      harness.clock.advance(1000);
    }
    expect(Math.min(...jitters)).toBeGreaterThanOrEqual(1);
    expect(Math.max(...jitters)).toBeLessThanOrEqual(1.2);
    expect(Math.max(...jitters)).toBeGreaterThan(1.05);

    await harness.drainQueues();
    await harness.advanceAndSweep(2 * HOUR);
    const lastError = { type: 'AccessDenied', message: 'HTTP 403: Injected AccessDenied' };
    expect(await harness.getReplicationState(order)).toEqual({ status: 'FAILED', attempts: 15, lastError });
    expect(await listEvents()).toMatchObject([{ data: { fileId: order.files[0].id, error: lastError } }]);
    expect(await harness.getHealth()).toMatchObject({ failed: 1, backlog: 0, breaker: { state: 'CLOSED' } });
    expect(harness.takeErrors()).toEqual(['A file could not be replicated']);

    removeFault();
    await harness.admin.call('retryReplication', {});
    await harness.drainQueues();
    expect(await harness.getReplicationState(order)).toEqual({
      status: 'REPLICATED',
      attempts: 1,
      replicatedAt: expect.any(String),
    });
  });
});

test('only the failing message of a batch is redelivered', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder(buildFileContents(5));
  const removeFault = harness.injectError(({ input }) => input.Key === getFileKey(order, 2), accessDenied);
  await harness.drainQueues();
  expect(await harness.listStatuses(order)).toEqual([
    'REPLICATED',
    'REPLICATED',
    'RETRYING',
    'REPLICATED',
    'REPLICATED',
  ]);
  removeFault();
  harness.clock.advance(HOUR * 1000);
  expect(await harness.takeMessages('replication')).toMatchObject([{ sk: `FILE#${order.files[2].id}` }]);
});

test('duplicate, early, stale and malformed messages do not count as attempts', async () => {
  const harness = await useReplicationHarness();
  harness.injectError(isReplicaFileCall, accessDenied);
  const order = await harness.uploadOrder();
  await harness.ingest();
  const [message] = await harness.takeMessages('replication');
  await harness.enqueueMessages([message, message, message]);
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ attempts: 1 });

  await harness.enqueueMessages([
    message,
    { ...message, generation: 0 },
    { ...message, sk: 'FILE#none' },
    null,
    'text',
  ]);
  const calls = await harness.recordCalls(harness.drainQueues);
  expect(calls.filter(({ service }) => service === 's3')).toEqual([]);
  harness.clock.advance(12_000);
  await harness.drainQueues();
  expect(await harness.getReplicationState(order)).toMatchObject({ attempts: 2 });
});

test('a lost message is resent, but not while the queue has a backlog', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  await harness.ingest();
  await harness.takeMessages('replication');
  await harness.enqueueMessages(Array(100).fill('filler'));
  await harness.runSweepAfter(HOUR);
  expect(await harness.takeMessages('replication')).toHaveLength(100);
  await harness.advanceAndSweep(60);
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'REPLICATED', attempts: 1 });
});

test('a queued purge is not superseded while the queue has a backlog', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  await harness.customer.call('cancelOrder', order.id);
  await harness.enqueueMessages(Array(100).fill('filler'));
  await harness.runSweepAfter(600);
  await harness.deliverBatch('replication');
  expect(await harness.listKeys('primary')).toEqual([]);
});

test('a file becomes FAILED if all of its messages are lost', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder();
  await harness.ingest();
  for (let round = 0; round < 15; round++) {
    expect(await harness.takeMessages('replication')).toHaveLength(1);
    await harness.runSweepAfter(1.1 * HOUR);
  }
  expect(await harness.getReplicationState(order)).toMatchObject({ status: 'FAILED', lastError: { type: 'Stalled' } });
  expect(harness.takeErrors()).toHaveLength(1);
});

test('a dead letter makes its file FAILED, unless it is stale', async () => {
  const harness = await useReplicationHarness();
  const order = await harness.uploadOrder(buildFileContents(2));
  await harness.ingest();
  const [first, second] = (await harness.takeMessages('replication')).sort((a, b) => a.sk.localeCompare(b.sk));
  const QueueUrl = harness.queues.replication.deadLetters.url;
  await harness.enqueueMessages([first, { ...second, generation: 0 }, 'text'], QueueUrl);
  await harness.runSweepAfter(1);
  expect(await harness.listReplicationStates(order)).toMatchObject([
    { status: 'FAILED', lastError: { type: 'DeadLettered' } },
    { status: 'PENDING' },
  ]);
  harness.clock.advance(HOUR * 1000);
  expect((await harness.sqs.receiveMessage({ QueueUrl })).Messages ?? []).toEqual([]);
  expect(harness.takeErrors()).toHaveLength(1);
});

test('retryReplication can target one file or one order', async () => {
  const harness = await useReplicationHarness(ONE_ATTEMPT);
  const removeFault = harness.injectError(isReplicaFileCall, accessDenied);
  const [order, other] = [await harness.uploadOrder(buildFileContents(3)), await harness.uploadOrder()];
  await harness.drainQueues();
  removeFault();
  const retryReplication = (body) => harness.admin.call('retryReplication', body).finally(harness.drainQueues);
  expect(await retryReplication({ orderId: order.id, fileId: order.files[1].id })).toEqual({ retried: 1, more: false });
  expect(await harness.listStatuses(order)).toEqual(['FAILED', 'REPLICATED', 'FAILED']);
  expect(await retryReplication({ orderId: order.id })).toEqual({ retried: 2, more: false });
  const failed = await harness.admin.call('listReplication', { status: 'FAILED' });
  expect(failed.items).toMatchObject([{ orderId: other.id, replication: { lastError: { type: 'AccessDenied' } } }]);
  expect(harness.takeErrors()).toHaveLength(4);
});

test('the sweep continues a retry of all files beyond one page, as queue capacity allows', async () => {
  const harness = await useReplicationHarness(ONE_ATTEMPT);
  harness.injectError((call) => isReplicaFileCall(call) && isObjectWrite(call), accessDenied);
  await harness.uploadOrder();
  await harness.drainQueues();
  harness.takeErrors();
  await harness.cloneFileRow(510);

  expect(await harness.admin.call('retryReplication', {})).toEqual({ retried: 500, more: true });
  harness.stubQueueDepth(20_000);
  await harness.runSweepAfter(1);
  expect(await harness.getHealth()).toMatchObject({ failed: 11, backlog: 500 });
  await harness.runSweepAfter(1);
  expect(await harness.getHealth()).toMatchObject({ failed: 0, backlog: 511 });
});
