import type { Harness } from '../support/harness.ts';

/** Polls the queue with concurrent instances of `replicate`, as Lambda does, until no message is visible. */
export async function drainConcurrently(harness: Harness, instanceCount: number) {
  const QueueUrl = harness.queues.replication.url;
  async function pollQueue(handler) {
    const { Messages } = await harness.sqs.receiveMessage({ QueueUrl, MaxNumberOfMessages: 10 });
    if (!Messages?.length) return;
    const Records = Messages.map(({ MessageId: messageId, ReceiptHandle: receiptHandle, Body: body }) => ({
      ...{ messageId, receiptHandle, body },
      attributes: { ApproximateReceiveCount: '1' },
    }));
    // The visibility timeout exceeds any test's duration, so processed messages need not be deleted.
    await handler({ Records }, { getRemainingTimeInMillis: () => 300_000 });
    await pollQueue(handler);
  }
  await Promise.all(Array.from({ length: instanceCount }, () => pollQueue(harness.coldStart('replicate'))));
}
