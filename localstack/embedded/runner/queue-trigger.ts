import {
  ChangeMessageVisibilityCommand,
  DeleteMessageBatchCommand,
  type Message,
  ReceiveMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import type { SQSBatchResponse, SQSRecord } from 'aws-lambda';
import type { Invocable } from './local-function.ts';
import type { ResourceScope } from './resource-scope.ts';
import type { Queue } from './resources.ts';
import { REGION } from './services.ts';

export interface QueueTrigger {
  sqs: SQSClient;
  queue: Queue;
  consumer: Invocable;
  batchSize: number;
  maxConcurrency: number;
  scope: ResourceScope;
  onError(error: unknown): void;
}

/** Short and extended by a heartbeat: with the queue's own timeout, a crash would hide a batch for 30 minutes. */
const VISIBILITY_SECONDS = 10;
const HEARTBEAT_INTERVAL_MS = 4000;
const POLL_RETRY_DELAY_MS = 1000;

/** Emulates Lambda's event source mapping, with one long poll at a time. Resolves on abort. */
export async function runQueueTrigger(trigger: QueueTrigger): Promise<void> {
  const { scope, maxConcurrency } = trigger;
  const running = new Set<Promise<void>>();
  const reportError = (error: unknown): void => {
    if (!scope.signal.aborted) trigger.onError(error);
  };
  while (!scope.signal.aborted) {
    try {
      const messages = await receiveMessages(trigger);
      if (messages.length === 0) continue;
      const batch = processBatch(trigger, messages).catch(reportError);
      running.add(batch);
      void batch.then(() => running.delete(batch));
      if (running.size >= maxConcurrency) await Promise.race(running);
    } catch (error) {
      reportError(error);
      await scope.sleep(POLL_RETRY_DELAY_MS);
    }
  }
}

async function receiveMessages({ sqs, queue, batchSize, scope }: QueueTrigger): Promise<Message[]> {
  const poll = new ReceiveMessageCommand({
    QueueUrl: queue.url,
    MaxNumberOfMessages: batchSize,
    WaitTimeSeconds: 20,
    VisibilityTimeout: VISIBILITY_SECONDS,
    MessageSystemAttributeNames: ['All'],
  });
  return (await sqs.send(poll, { abortSignal: scope.signal })).Messages ?? [];
}

async function processBatch(trigger: QueueTrigger, messages: Message[]): Promise<void> {
  const { sqs, queue, consumer } = trigger;
  const heartbeat = setInterval(() => void extendVisibility(trigger, messages), HEARTBEAT_INTERVAL_MS);
  const processed = await consumer
    .invoke<Partial<SQSBatchResponse> | null>({ Records: messages.map((message) => toSqsRecord(message, queue)) })
    .then((response) => filterProcessedMessages(messages, response?.batchItemFailures ?? []))
    .catch(() => []);
  clearInterval(heartbeat);
  if (processed.length === 0) return;
  const Entries = processed.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
  await sqs.send(new DeleteMessageBatchCommand({ QueueUrl: queue.url, Entries }));
}

async function extendVisibility({ sqs, queue }: QueueTrigger, messages: Message[]): Promise<void> {
  const input = { QueueUrl: queue.url, VisibilityTimeout: VISIBILITY_SECONDS };
  await Promise.allSettled(
    messages.map(({ ReceiptHandle }) => sqs.send(new ChangeMessageVisibilityCommand({ ...input, ReceiptHandle }))),
  );
}

/** As on AWS, an `itemIdentifier` that is not in the batch fails the whole batch. */
function filterProcessedMessages(messages: Message[], failures: SQSBatchResponse['batchItemFailures']): Message[] {
  const failed = new Set<string | undefined>(failures.map(({ itemIdentifier }) => itemIdentifier));
  const processed = messages.filter(({ MessageId }) => !failed.has(MessageId));
  return processed.length + failed.size === messages.length ? processed : [];
}

function toSqsRecord(message: Message, queue: Queue): SQSRecord {
  return {
    messageId: message.MessageId ?? '',
    receiptHandle: message.ReceiptHandle ?? '',
    body: message.Body ?? '',
    md5OfBody: message.MD5OfBody ?? '',
    attributes: message.Attributes as SQSRecord['attributes'],
    messageAttributes: {},
    eventSource: 'aws:sqs',
    eventSourceARN: queue.arn,
    awsRegion: REGION,
  };
}
