import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { createNotImplementedError } from '../errors.ts';
import { createJsonProtocolHandler, type Emulator, type EmulatorOptions, startServer } from '../serve.ts';
import { Store } from '../store.ts';
import { Broker } from './broker.ts';
import {
  changeVisibility,
  deleteMessage,
  type MessageInput,
  receiveMessage,
  runBatch,
  sendMessage,
} from './messages.ts';
import type { Queue } from './queue.ts';

interface Input extends MessageInput {
  QueueName?: string;
  QueueUrl?: string;
  Attributes?: Record<string, string>;
  AttributeNames?: string[];
}

type Operation = (call: { broker: Broker; queue: Queue; input: Input; request: IncomingMessage }) => unknown;

const ACCOUNT_ID = '000000000000';

const getQueueUrl: Operation = ({ queue, request }) => ({
  QueueUrl: `http://${request.headers.host}/${ACCOUNT_ID}/${queue.settings.name}`,
});

const getQueueAttributes: Operation = ({ queue, input: { AttributeNames: names = [] }, request }) => {
  const { visible, inFlight, delayed } = queue.getMessageCounts();
  const region = request.headers.authorization?.split('/')[2] ?? 'us-east-1';
  const attributes = Object.entries({
    ...queue.settings.attributes,
    QueueArn: `arn:aws:sqs:${region}:${ACCOUNT_ID}:${queue.settings.name}`,
    ApproximateNumberOfMessages: String(visible),
    ApproximateNumberOfMessagesNotVisible: String(inFlight),
    ApproximateNumberOfMessagesDelayed: String(delayed),
  });
  return {
    Attributes: Object.fromEntries(attributes.filter(([name]) => names.includes('All') || names.includes(name))),
  };
};

const OPERATIONS: Record<string, Operation> = {
  CreateQueue: getQueueUrl,
  GetQueueUrl: getQueueUrl,
  GetQueueAttributes: getQueueAttributes,
  PurgeQueue: ({ queue }) => queue.purge(),
  SendMessage: ({ queue, input }) => sendMessage(queue, input),
  SendMessageBatch: ({ queue, input }) => runBatch(queue, input, sendMessage),
  ReceiveMessage: ({ broker, queue, input, request }) => receiveMessage(broker, queue, input, request.socket),
  ChangeMessageVisibility: ({ broker, queue, input }) => changeVisibility(queue, input, broker.now()),
  DeleteMessage: ({ queue, input }) => deleteMessage(queue, input),
  DeleteMessageBatch: ({ queue, input }) => runBatch(queue, input, deleteMessage),
};

function runOperation(broker: Broker, name: string, input: Input, request: IncomingMessage): unknown {
  const operation = OPERATIONS[name];
  if (!operation) throw createNotImplementedError(`SQS ${name}`);
  if (name === 'CreateQueue' && input.QueueName) {
    broker.create({ name: input.QueueName, attributes: input.Attributes ?? {} });
  }
  return operation({ broker, queue: broker.getQueue(input.QueueUrl ?? input.QueueName), input, request });
}

export async function startSqs({ dir, port, now = Date.now }: EmulatorOptions): Promise<Emulator> {
  const store = await Store.open(join(dir, 'queues'));
  const broker = new Broker(store, now);
  await broker.restore();
  const handler = createJsonProtocolHandler(store, (name, input, request) =>
    runOperation(broker, name, input as Input, request),
  );
  return startServer(store, port, handler);
}
