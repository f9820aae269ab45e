import { CreateQueueCommand, GetQueueAttributesCommand, SendMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { startSqs } from '../../localstack/embedded/emulators/index.ts';
import { createObjectTrigger, runSchedule } from '../../localstack/embedded/runner/async-triggers.ts';
import { runQueueTrigger } from '../../localstack/embedded/runner/queue-trigger.ts';
import { ResourceScope } from '../../localstack/embedded/runner/resource-scope.ts';
import { credentials, region } from '../support/servers.ts';
import { createTemporaryDirectory, waitUntil } from './helpers.ts';

describe('a queue trigger', () => {
  async function startTrigger(messageCount: number, invoke, { batchSize = 10, maxConcurrency = 5 } = {}) {
    const scope = new ResourceScope();
    const server = scope.adopt(await startSqs({ dir: createTemporaryDirectory() }));
    onTestFinished(() => scope[Symbol.asyncDispose]());
    const sqs = new SQSClient({ endpoint: server.url, region, credentials });
    const { QueueUrl = '' } = await sqs.send(new CreateQueueCommand({ QueueName: 'work' }));
    for (let index = 0; index < messageCount; index++)
      await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: `m${index}` }));
    const queue = { url: QueueUrl, arn: 'arn:work' };
    const onError = (error) => expect.soft(error).toBeUndefined();
    void runQueueTrigger({ sqs, queue, consumer: { invoke }, batchSize, maxConcurrency, scope, onError });
    return async () => {
      const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
      return {
        visible: Number(Attributes?.ApproximateNumberOfMessages),
        inFlight: Number(Attributes?.ApproximateNumberOfMessagesNotVisible),
      };
    };
  }

  test('respects batchSize and maxConcurrency, and deletes processed messages', async () => {
    const { promise: released, resolve: release } = Promise.withResolvers<void>();
    const invoke = vi.fn((_event) => released);
    const getMessageCounts = await startTrigger(20, invoke, { batchSize: 3, maxConcurrency: 2 });
    await waitUntil(() => expect(invoke).toHaveBeenCalledTimes(2));
    expect(await getMessageCounts()).toEqual({ visible: 14, inFlight: 6 });
    expect(invoke.mock.calls[0][0].Records[0]).toMatchObject({
      body: 'm0',
      eventSource: 'aws:sqs',
      eventSourceARN: 'arn:work',
      attributes: { ApproximateReceiveCount: '1' },
    });
    release();
    await waitUntil(async () => expect(await getMessageCounts()).toEqual({ visible: 0, inFlight: 0 }));
    expect(invoke).toHaveBeenCalledTimes(7);
  });

  test('keeps only the message that is reported as failed', async () => {
    const getMessageCounts = await startTrigger(3, async ({ Records }) => ({
      batchItemFailures: Records.filter(({ body }) => body === 'm1').map((record) => ({
        itemIdentifier: record.messageId,
      })),
    }));
    await waitUntil(async () => expect(await getMessageCounts()).toEqual({ visible: 0, inFlight: 1 }));
  });

  test.each([
    ['throws', () => Promise.reject(new Error('no'))],
    ['names an unknown message', async () => ({ batchItemFailures: [{ itemIdentifier: 'unknown' }] })],
  ])('keeps the whole batch when the function %s', async (_, fail) => {
    const invoke = vi.fn(({ Records }) => (Records[0].body === 'm0' ? fail() : Promise.resolve(null)));
    const getMessageCounts = await startTrigger(3, invoke, { batchSize: 2, maxConcurrency: 1 });
    await waitUntil(() => expect(invoke.mock.calls.length).toBeGreaterThan(1));
    await waitUntil(async () => expect(await getMessageCounts()).toEqual({ visible: 0, inFlight: 2 }));
  });
});

describe('asynchronous triggers', () => {
  const buildRecord = (key: string) => ({ s3: { object: { key } } }) as never;
  const createInstantScheduler = () => ({ signal: new AbortController().signal, sleep: vi.fn(async (_ms) => {}) });

  test('each object under the prefix is one invocation', async () => {
    const invoke = vi.fn().mockResolvedValue(null);
    await createObjectTrigger(
      { invoke },
      createInstantScheduler(),
    )(['orders/a/1', 'health/probe', 'orders/a/2'].map(buildRecord));
    expect(invoke.mock.calls).toEqual([
      [{ Records: [buildRecord('orders/a/1')] }],
      [{ Records: [buildRecord('orders/a/2')] }],
    ]);
  });

  test('a backlog of objects is batched, with each object delivered once', async () => {
    const invoke = vi.fn().mockResolvedValue(null);
    const records = Array.from({ length: 70 }, (_, index) => buildRecord(`orders/a/${index}`));
    await createObjectTrigger({ invoke }, createInstantScheduler())(records);
    expect(invoke.mock.calls).toEqual([[{ Records: records.slice(0, 50) }], [{ Records: records.slice(50) }]]);
  });

  test('a failed object event is retried twice, then dropped', async () => {
    const invoke = vi.fn().mockRejectedValue(new Error('no'));
    const scheduler = createInstantScheduler();
    await createObjectTrigger({ invoke }, scheduler)([buildRecord('orders/a/1')]);
    expect(invoke).toHaveBeenCalledTimes(3);
    expect(scheduler.sleep.mock.calls).toEqual([[60_000], [120_000]]);
  });

  test('the schedule runs immediately and continues after a failure', async () => {
    const abortController = new AbortController();
    const scheduler = { ...createInstantScheduler(), signal: abortController.signal };
    const invoke = vi.fn().mockRejectedValueOnce(new Error('no'));
    invoke.mockImplementation(async () => abortController.abort());
    const running = runSchedule({ invoke }, 7, scheduler);
    expect(invoke).toHaveBeenCalledExactlyOnceWith(expect.objectContaining({ 'detail-type': 'Scheduled Event' }));
    await running;
    expect(scheduler.sleep.mock.calls).toEqual([[7000], [7000]]);
  });
});
