import type { SQS } from '@aws-sdk/client-sqs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { backend, type Servers, startServers } from '../support/servers.ts';
import { createSqsClient, generateName } from './clients.ts';

let servers: Servers;
let sqs: SQS;

beforeAll(async () => {
  servers = await startServers(backend);
  sqs = createSqsClient(servers.sqs);
});
afterAll(() => servers.close());

async function createQueue(Attributes = {}) {
  const { QueueUrl } = await sqs.createQueue({ QueueName: generateName(), Attributes });
  const getAttributes = async () =>
    (await sqs.getQueueAttributes({ QueueUrl, AttributeNames: ['All'] })).Attributes ?? {};
  return {
    QueueUrl,
    getAttributes,
    sendMessage: (MessageBody: string, overrides = {}) => sqs.sendMessage({ QueueUrl, MessageBody, ...overrides }),
    receiveMessages: async (overrides = {}) =>
      (await sqs.receiveMessage({ QueueUrl, MessageSystemAttributeNames: ['All'], ...overrides })).Messages ?? [],
    getMessageCounts: async () => {
      const attributes = await getAttributes();
      return ['', 'NotVisible', 'Delayed'].map((state) => Number(attributes[`ApproximateNumberOfMessages${state}`]));
    },
  };
}

test('creating a queue twice gives one queue, unless the attributes differ', async () => {
  const queue = { QueueName: generateName(), Attributes: { VisibilityTimeout: '7' } };
  await expect(sqs.getQueueUrl(queue)).rejects.toMatchObject({ name: 'QueueDoesNotExist' });
  const { QueueUrl } = await sqs.createQueue(queue);
  expect((await sqs.createQueue(queue)).QueueUrl).toBe(QueueUrl);
  expect((await sqs.getQueueUrl(queue)).QueueUrl).toBe(QueueUrl);
  const changed = sqs.createQueue({ ...queue, Attributes: { VisibilityTimeout: '8' } });
  await expect(changed).rejects.toMatchObject({ name: 'QueueNameExists' });
});

test('a received message is hidden until it is released or deleted', async () => {
  const { QueueUrl, sendMessage, receiveMessages, getMessageCounts } = await createQueue();
  const { MessageId } = await sendMessage('héllo ✓');
  const [first] = await receiveMessages();
  expect(first).toMatchObject({ MessageId, Body: 'héllo ✓', Attributes: { ApproximateReceiveCount: '1' } });
  expect(await receiveMessages()).toEqual([]);
  expect(await getMessageCounts()).toEqual([0, 1, 0]);
  await sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle: first.ReceiptHandle, VisibilityTimeout: 0 });
  const [second] = await receiveMessages({ WaitTimeSeconds: 20 });
  expect(second).toMatchObject({ MessageId, Attributes: { ApproximateReceiveCount: '2' } });
  await sqs.deleteMessage({ QueueUrl, ReceiptHandle: second.ReceiptHandle });
  expect(await getMessageCounts()).toEqual([0, 0, 0]);
});

test('a long poll gets a message sent later, and one whose visibility timeout expires', async () => {
  const { sendMessage, receiveMessages } = await createQueue();
  const longPoll = receiveMessages({ WaitTimeSeconds: 20, VisibilityTimeout: 1 });
  await sendMessage('later');
  expect(await longPoll).toMatchObject([{ Body: 'later' }]);
  expect(await receiveMessages({ WaitTimeSeconds: 20 })).toMatchObject([{ Body: 'later' }]);
});

test('batches are sent, delayed, deleted and purged', async () => {
  const { QueueUrl, receiveMessages, getMessageCounts } = await createQueue();
  const buildEntry = (Id: string, DelaySeconds = 0) => ({ Id, MessageBody: Id, DelaySeconds });
  await sqs.sendMessageBatch({ QueueUrl, Entries: [buildEntry('a'), buildEntry('b'), buildEntry('c', 900)] });
  expect(await getMessageCounts()).toEqual([2, 0, 1]);
  const messages = await receiveMessages({ MaxNumberOfMessages: 10 });
  const Entries = messages.map(({ Body, ReceiptHandle }) => ({ Id: Body, ReceiptHandle }));
  const deleted = await sqs.deleteMessageBatch({ QueueUrl, Entries: [...Entries, { Id: 'x', ReceiptHandle: 'bad' }] });
  expect(deleted.Successful?.map(({ Id }) => Id).sort()).toEqual(['a', 'b']);
  expect(deleted.Failed).toMatchObject([{ Id: 'x', Code: 'ReceiptHandleIsInvalid' }]);
  await sqs.purgeQueue({ QueueUrl });
  expect(await getMessageCounts()).toEqual([0, 0, 0]);
});

test('limits are enforced', async () => {
  const { QueueUrl, sendMessage, receiveMessages } = await createQueue();
  const Entries = Array.from({ length: 11 }, (_, index) => ({ Id: `m${index}`, MessageBody: 'x' }));
  await expect(sqs.sendMessageBatch({ QueueUrl, Entries })).rejects.toMatchObject({
    name: 'TooManyEntriesInBatchRequest',
  });
  await expect(sendMessage('x', { DelaySeconds: 901 })).rejects.toMatchObject({ name: 'InvalidParameterValue' });
  await expect(receiveMessages({ MaxNumberOfMessages: 11 })).rejects.toMatchObject({ name: 'InvalidParameterValue' });
});

test('a message received too often moves to the dead-letter queue', async () => {
  const deadLetterQueue = await createQueue();
  const policy = { deadLetterTargetArn: (await deadLetterQueue.getAttributes()).QueueArn, maxReceiveCount: 2 };
  const { sendMessage, receiveMessages } = await createQueue({
    RedrivePolicy: JSON.stringify(policy),
    VisibilityTimeout: '0',
  });
  const { MessageId } = await sendMessage('poison');
  expect(await receiveMessages({ WaitTimeSeconds: 20 })).toHaveLength(1);
  expect(await receiveMessages({ WaitTimeSeconds: 20 })).toHaveLength(1);
  expect(await receiveMessages({ WaitTimeSeconds: 1 })).toEqual([]);
  expect(await deadLetterQueue.receiveMessages({ WaitTimeSeconds: 20 })).toMatchObject([{ MessageId, Body: 'poison' }]);
});
