import { ServiceError } from '../errors.ts';
import type { Store } from '../store.ts';
import { type Message, Queue, type QueueSettings } from './queue.ts';

const DEFAULT_ATTRIBUTES = { VisibilityTimeout: '30', DelaySeconds: '0', ReceiveMessageWaitTimeSeconds: '0' };

/** Holds all queues, and moves messages to dead-letter queues. */
export class Broker {
  readonly now: () => number;
  readonly #store: Store;
  readonly #queues = new Map<string, Queue>();

  constructor(store: Store, now: () => number) {
    this.#store = store;
    this.now = now;
  }

  async restore(): Promise<void> {
    for await (const settings of this.#store.listByPrefix<QueueSettings>('queue/')) this.#addQueue(settings);
    const messages: Message[] = [];
    for await (const message of this.#store.listByPrefix<Message>('message/')) messages.push(message);
    for (const message of messages.sort((a, b) => a.visibleAt - b.visibleAt))
      this.getQueue(message.queue).addMessage(message);
  }

  create({ name, attributes }: QueueSettings): void {
    const existing = this.#queues.get(name)?.settings;
    if (!existing) {
      const settings = { name, attributes: { ...DEFAULT_ATTRIBUTES, ...attributes } };
      this.#store.set(`queue/${name}`, settings);
      this.#addQueue(settings);
    } else if (Object.entries(attributes).some(([attribute, value]) => existing.attributes[attribute] !== value)) {
      throw new ServiceError(400, 'QueueNameExists', 'A queue of this name exists with other attributes.');
    }
  }

  /** Uses only the last segment of a URL or ARN, so URLs stay valid when the port changes. */
  getQueue(nameUrlOrArn = ''): Queue {
    const queue = this.#queues.get(nameUrlOrArn.split(/[/:]/).pop() ?? '');
    if (!queue) throw new ServiceError(400, 'QueueDoesNotExist', 'The specified queue does not exist.');
    return queue;
  }

  receive(queue: Queue, maxMessages: number, visibilitySeconds: number): Message[] {
    const received: Message[] = [];
    while (received.length < maxMessages) {
      const message = queue.peekVisible();
      if (!message || received.includes(message)) break;
      if (this.#tryMoveToDeadLetterQueue(queue, message)) continue;
      message.receiveCount += 1;
      message.firstReceivedAt ??= this.now();
      queue.setVisibilityTimeout(message, visibilitySeconds);
      received.push(message);
    }
    return received;
  }

  #tryMoveToDeadLetterQueue(queue: Queue, message: Message): boolean {
    const { maxReceiveCount = Infinity, deadLetterTargetArn } = JSON.parse(
      queue.settings.attributes.RedrivePolicy ?? '{}',
    );
    if (message.receiveCount < Number(maxReceiveCount)) return false;
    const target = this.getQueue(deadLetterTargetArn);
    queue.delete(message.id);
    target.setVisibilityTimeout(message, 0);
    return true;
  }

  #addQueue(settings: QueueSettings): void {
    this.#queues.set(settings.name, new Queue(settings, this.#store, this.now));
  }
}
