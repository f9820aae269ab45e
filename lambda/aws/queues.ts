import type { QueueAttributeName } from '@aws-sdk/client-sqs';
import { environmentNames, type QueueName } from '../../contract/topology.ts';
import { splitIntoChunks, sum } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import { type AwsContext, buildClientConfig, type Environment, instrumentClient, requireEnv } from './context.ts';
import type * as Sqs from './sqs-client.ts';

type AnyQueue = QueueName | 'replicationDeadLetters';

export interface Message {
  body: object;
  /** Turns on fair queuing, so that one group's backlog does not delay the others. */
  group?: string;
  delaySeconds?: number;
}

export interface ReceivedMessage {
  body: string;
  receiptHandle: string;
}

const BATCH_SIZE = 10;

export class Queues {
  readonly #env: Environment;
  readonly #connect: () => Promise<{ sdk: typeof Sqs; client: Sqs.SQSClient }>;

  constructor(aws: AwsContext) {
    this.#env = aws.env;
    this.#connect = memoizeAsync(aws.clock, async () => {
      const sdk = await import('./sqs-client.ts');
      const client = new sdk.SQSClient({ ...buildClientConfig(aws, 'sqs'), useQueueUrlAsEndpoint: false });
      return { sdk, client: instrumentClient(aws, 'sqs', client) };
    });
  }

  async send(queue: QueueName, messages: readonly Message[]): Promise<void> {
    await mapConcurrently(splitIntoChunks(messages, BATCH_SIZE), async (batch) => {
      const { sdk, client } = await this.#connect();
      const Entries = batch.map(({ body, group, delaySeconds }, index) => ({
        Id: String(index),
        MessageBody: JSON.stringify(body),
        MessageGroupId: group,
        DelaySeconds: delaySeconds,
      }));
      const command = new sdk.SendMessageBatchCommand({ ...this.#getQueueInput(queue), Entries });
      const { Successful = [], Failed = [] } = await client.send(command);
      if (Successful.length === batch.length) return;
      const reason = Failed[0]?.Code ?? 'no error code';
      throw new Error(`The ${queue} queue accepted ${Successful.length} of ${batch.length} messages: ${reason}`);
    });
  }

  async changeVisibility(queue: QueueName, ReceiptHandle: string, VisibilityTimeout: number): Promise<void> {
    const { sdk, client } = await this.#connect();
    await client.send(
      new sdk.ChangeMessageVisibilityCommand({ ...this.#getQueueInput(queue), ReceiptHandle, VisibilityTimeout }),
    );
  }

  /** Counts visible messages only, not those in flight or in backoff. */
  getDepth(queue: QueueName): Promise<number> {
    return this.#countMessages(queue, ['ApproximateNumberOfMessages']);
  }

  /** A message that a consumer has received, and not yet deleted, counts. */
  async isEmpty(queue: QueueName): Promise<boolean> {
    return (
      (await this.#countMessages(queue, ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'])) === 0
    );
  }

  async receive(queue: AnyQueue): Promise<ReceivedMessage[]> {
    const { sdk, client } = await this.#connect();
    const command = new sdk.ReceiveMessageCommand({ ...this.#getQueueInput(queue), MaxNumberOfMessages: BATCH_SIZE });
    const { Messages = [] } = await client.send(command);
    return Messages.map(({ Body = '', ReceiptHandle = '' }) => ({ body: Body, receiptHandle: ReceiptHandle }));
  }

  async delete(queue: AnyQueue, ReceiptHandle: string): Promise<void> {
    const { sdk, client } = await this.#connect();
    await client.send(new sdk.DeleteMessageCommand({ ...this.#getQueueInput(queue), ReceiptHandle }));
  }

  async #countMessages(queue: QueueName, AttributeNames: QueueAttributeName[]): Promise<number> {
    const { sdk, client } = await this.#connect();
    const { Attributes } = await client.send(
      new sdk.GetQueueAttributesCommand({ ...this.#getQueueInput(queue), AttributeNames }),
    );
    return sum(AttributeNames.map((name) => Number(Attributes?.[name] ?? 0)));
  }

  #getQueueInput(queue: AnyQueue): { QueueUrl: string } {
    return { QueueUrl: requireEnv(this.#env, environmentNames[queue]) };
  }
}
