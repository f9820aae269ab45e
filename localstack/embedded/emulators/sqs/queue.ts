import { randomUUID } from 'node:crypto';
import type { Store } from '../store.ts';

export interface QueueSettings {
  name: string;
  attributes: Record<string, string>;
}

export interface Message {
  id: string;
  queue: string;
  body: string;
  sentAt: number;
  visibleAt: number;
  receiveCount: number;
  firstReceivedAt?: number;
}

/**
 * An injected clock advances without notification, so long polls check it at this interval while messages are hidden.
 */
const CLOCK_CHECK_MS = 20;

/** One queue's messages: held in memory, with every change written to the store. */
export class Queue {
  readonly settings: QueueSettings;
  readonly #store: Store;
  readonly #now: () => number;
  readonly #visible = new Map<string, Message>();
  readonly #hidden = new Map<string, Message>();
  readonly #waiters = new Set<() => void>();
  #nextVisibleAt = Infinity;

  constructor(settings: QueueSettings, store: Store, now: () => number) {
    this.settings = settings;
    this.#store = store;
    this.#now = now;
  }

  send(body: string, delaySeconds: number): Message {
    const sentAt = this.#now();
    const message = { id: randomUUID(), queue: this.settings.name, body, sentAt, visibleAt: sentAt, receiveCount: 0 };
    this.setVisibilityTimeout(message, delaySeconds);
    return message;
  }

  /** Stores the message in this queue, invisible for `seconds`. */
  setVisibilityTimeout(message: Message, seconds: number): void {
    message.queue = this.settings.name;
    message.visibleAt = this.#now() + seconds * 1000;
    this.#store.set(`message/${message.id}`, message);
    this.addMessage(message);
  }

  addMessage(message: Message): void {
    const isVisible = message.visibleAt <= this.#now();
    (isVisible ? this.#hidden : this.#visible).delete(message.id);
    (isVisible ? this.#visible : this.#hidden).set(message.id, message);
    if (!isVisible) this.#nextVisibleAt = Math.min(this.#nextVisibleAt, message.visibleAt);
    for (const notify of this.#waiters) notify();
  }

  find(id: string): Message | undefined {
    return this.#hidden.get(id) ?? this.#visible.get(id);
  }

  delete(id: string): void {
    if (this.#hidden.delete(id) || this.#visible.delete(id)) this.#store.set(`message/${id}`, undefined);
  }

  purge(): void {
    for (const id of [...this.#visible.keys(), ...this.#hidden.keys()]) this.delete(id);
  }

  peekVisible(): Message | undefined {
    this.#releaseDueMessages();
    return this.#visible.values().next().value;
  }

  getMessageCounts(): { visible: number; inFlight: number; delayed: number } {
    this.#releaseDueMessages();
    const delayed = [...this.#hidden.values()].filter((message) => message.receiveCount === 0).length;
    return { visible: this.#visible.size, inFlight: this.#hidden.size - delayed, delayed };
  }

  /** Resolves when a message may have become visible, or after `timeoutMs`. */
  waitForChange(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const notify = (): void => {
        clearTimeout(timer);
        this.#waiters.delete(notify);
        resolve();
      };
      const timer = setTimeout(notify, this.#hidden.size > 0 ? Math.min(timeoutMs, CLOCK_CHECK_MS) : timeoutMs).unref();
      this.#waiters.add(notify);
    });
  }

  #releaseDueMessages(): void {
    const now = this.#now();
    if (now < this.#nextVisibleAt) return;
    this.#nextVisibleAt = Infinity;
    for (const message of this.#hidden.values()) {
      if (message.visibleAt <= now) this.addMessage(message);
      else this.#nextVisibleAt = Math.min(this.#nextVisibleAt, message.visibleAt);
    }
  }
}
