import { expect, test } from 'vitest';
import { startSqs } from '../../localstack/embedded/emulators/index.ts';
import { createSqsClient } from '../conformance/clients.ts';
import { closeAfterTest, createTempDirectory } from './fixtures.ts';

test('visibility and receive counts survive a restart, and follow the injected clock', async () => {
  let now = 0;
  const options = { dir: createTempDirectory(), now: () => now };
  const first = await closeAfterTest(startSqs(options));
  let sqs = createSqsClient(first.url);
  const { QueueUrl } = await sqs.createQueue({ QueueName: 'work' });
  await sqs.sendMessage({ QueueUrl, MessageBody: 'job' });
  const [{ ReceiptHandle }] = (await sqs.receiveMessage({ QueueUrl, VisibilityTimeout: 3600 })).Messages ?? [];
  const pollRejection = expect(sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20 })).rejects.toThrow();
  await sqs.getQueueUrl({ QueueName: 'work' });
  await first.close();
  await pollRejection;

  sqs = createSqsClient((await closeAfterTest(startSqs(options))).url);
  const longPoll = sqs.receiveMessage({ QueueUrl, WaitTimeSeconds: 20 });
  now = 3_599_999;
  expect((await sqs.receiveMessage({ QueueUrl })).Messages).toBeUndefined();
  now += 1;
  expect((await longPoll).Messages).toMatchObject([{ Body: 'job', Attributes: { ApproximateReceiveCount: '2' } }]);
  const stale = sqs.changeMessageVisibility({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 });
  await expect(stale).rejects.toMatchObject({ name: 'MessageNotInflight' });
});

test('a second server on the same directory is refused', async () => {
  const dir = createTempDirectory();
  await closeAfterTest(startSqs({ dir }));
  await expect(startSqs({ dir })).rejects.toMatchObject({ cause: { code: 'LEVEL_LOCKED' } });
});
