import { hash } from 'node:crypto';
import type { Socket } from 'node:net';
import { createNotImplementedError, ServiceError, toServiceError } from '../errors.ts';
import type { Broker } from './broker.ts';
import type { Message, Queue } from './queue.ts';

export interface MessageInput {
  Id?: string;
  MessageBody?: string;
  MessageAttributes?: object;
  DelaySeconds?: number;
  ReceiptHandle?: string;
  VisibilityTimeout?: number;
  MaxNumberOfMessages?: number;
  WaitTimeSeconds?: number;
  Entries?: MessageInput[];
}

const MAX_VISIBILITY_SECONDS = 43_200;

function parseIntegerInRange(name: string, value: number | string | undefined, min: number, max: number): number {
  const number = Number(value);
  if (Number.isInteger(number) && number >= min && number <= max) return number;
  throw new ServiceError(400, 'InvalidParameterValue', `${name} must be from ${min} to ${max}, not ${value}.`);
}

export function sendMessage(queue: Queue, input: MessageInput): object {
  const { MessageBody: body = '', DelaySeconds: delay = queue.settings.attributes.DelaySeconds } = input;
  if (input.MessageAttributes) throw createNotImplementedError('message attributes');
  parseIntegerInRange('The size of MessageBody', Buffer.byteLength(body), 1, 1024 * 1024);
  const { id } = queue.send(body, parseIntegerInRange('DelaySeconds', delay, 0, 900));
  return { MessageId: id, MD5OfMessageBody: hash('md5', body) };
}

export async function receiveMessage(
  broker: Broker,
  queue: Queue,
  input: MessageInput,
  socket: Socket,
): Promise<object> {
  const { VisibilityTimeout, ReceiveMessageWaitTimeSeconds } = queue.settings.attributes;
  const max = parseIntegerInRange('MaxNumberOfMessages', input.MaxNumberOfMessages ?? 1, 1, 10);
  const seconds = parseIntegerInRange(
    'VisibilityTimeout',
    input.VisibilityTimeout ?? VisibilityTimeout,
    0,
    MAX_VISIBILITY_SECONDS,
  );
  const waitSeconds = parseIntegerInRange(
    'WaitTimeSeconds',
    input.WaitTimeSeconds ?? ReceiveMessageWaitTimeSeconds,
    0,
    20,
  );
  const deadline = performance.now() + waitSeconds * 1000;
  // A disconnected client must not receive a message.
  while (socket.writable) {
    const messages = broker.receive(queue, max, seconds);
    if (messages.length > 0) return { Messages: messages.map(toReceivedMessage) };
    if (performance.now() >= deadline) break;
    await queue.waitForChange(deadline - performance.now());
  }
  return {};
}

function toReceivedMessage(message: Message): object {
  return {
    MessageId: message.id,
    ReceiptHandle: `${message.id}#${message.receiveCount}`,
    Body: message.body,
    MD5OfBody: hash('md5', message.body),
    Attributes: {
      SenderId: 'emulator',
      SentTimestamp: String(message.sentAt),
      ApproximateReceiveCount: String(message.receiveCount),
      ApproximateFirstReceiveTimestamp: String(message.firstReceivedAt),
    },
  };
}

/** Returns undefined if the message was deleted, or was received again under a newer handle. */
function findByReceiptHandle(queue: Queue, handle = ''): Message | undefined {
  const [, id, receiveCount] = /^([\da-f-]{36})#(\d+)$/.exec(handle) ?? [];
  if (!id) throw new ServiceError(400, 'ReceiptHandleIsInvalid', 'The receipt handle is not valid.');
  const message = queue.find(id);
  return message?.receiveCount === Number(receiveCount) ? message : undefined;
}

export function deleteMessage(queue: Queue, input: MessageInput): object {
  const message = findByReceiptHandle(queue, input.ReceiptHandle);
  if (message) queue.delete(message.id);
  return {};
}

export function changeVisibility(queue: Queue, input: MessageInput, now: number): void {
  const seconds = parseIntegerInRange('VisibilityTimeout', input.VisibilityTimeout, 0, MAX_VISIBILITY_SECONDS);
  const message = findByReceiptHandle(queue, input.ReceiptHandle);
  if (!message || message.visibleAt <= now) {
    throw new ServiceError(400, 'MessageNotInflight', 'The message is not in flight under this receipt handle.');
  }
  queue.setVisibilityTimeout(message, seconds);
}

export function runBatch(queue: Queue, { Entries = [] }: MessageInput, run: typeof sendMessage): object {
  if (Entries.length === 0) throw new ServiceError(400, 'EmptyBatchRequest', 'The batch has no entries.');
  if (Entries.length > 10)
    throw new ServiceError(
      400,
      'TooManyEntriesInBatchRequest',
      `A batch may have at most 10 entries, got ${Entries.length}.`,
    );
  if (new Set(Entries.map(({ Id }) => Id)).size < Entries.length) {
    throw new ServiceError(400, 'BatchEntryIdsNotDistinct', 'Two entries have the same id.');
  }
  if (!Entries.every(({ Id = '' }) => /^[\w-]{1,80}$/.test(Id))) {
    throw new ServiceError(400, 'InvalidBatchEntryId', 'An id is 1 to 80 letters, digits, hyphens or underscores.');
  }
  const result = { Successful: [] as object[], Failed: [] as object[] };
  for (const entry of Entries) {
    try {
      result.Successful.push({ Id: entry.Id, ...run(queue, entry) });
    } catch (error) {
      const { code, message, status } = toServiceError(error);
      result.Failed.push({ Id: entry.Id, Code: code, Message: message, SenderFault: status < 500 });
    }
  }
  return result;
}
