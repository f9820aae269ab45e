import { EventEmitter } from 'node:events';
import { LockManager } from './locks.ts';

function createLocalStorage() {
  const items = new Map<string, string>();
  return {
    getItem: (name: string) => items.get(name) ?? null,
    setItem: (name: string, value: string) => void items.set(name, String(value)),
    removeItem: (name: string) => void items.delete(name),
  };
}

export const createBrowser = () => ({ localStorage: createLocalStorage(), locks: new LockManager() });

function defineXmlHttpRequest(tab) {
  return class {
    upload = {};
    #request = { headers: {} };
    #controller = new AbortController();

    open(method: string, url: string) {
      Object.assign(this.#request, { method, url });
    }

    setRequestHeader(name: string, value: string) {
      this.#request.headers[name] = value;
    }

    abort() {
      this.#controller.abort();
    }

    async send(blob: Blob) {
      const { signal } = this.#controller;
      try {
        const { status, text } = await tab.sendRequest({ ...this.#request, body: await blob.bytes(), signal });
        Object.assign(this, { status, responseText: text });
        this.upload.onprogress({ loaded: blob.size });
        this.onload();
      } catch {
        this[signal.aborted ? 'onabort' : 'onerror']();
      }
      this.onloadend();
    }
  };
}

/** One page load, with its own instance of the SDK. After `close`, none of its timers or responses is delivered. */
export class Tab extends EventEmitter {
  closed = false;
  /** While true, requests still reach the server, and every response is lost. */
  dropsResponses = false;
  /** The attempt to which the model attributes this tab's requests. */
  attempt?: object;

  constructor(context, name: string, browser = createBrowser(), { isSecureContext = true } = {}) {
    super();
    Object.assign(this, { context, name, browser });
    const locks = {
      request: (...args) => browser.locks.request(this, ...args),
      query: () => browser.locks.query(),
    };
    this.sdk = context.loadClient({
      isSecureContext,
      crypto,
      localStorage: browser.localStorage,
      navigator: { onLine: true, locks: isSecureContext ? locks : undefined },
      XMLHttpRequest: defineXmlHttpRequest(this),
      setTimeout: (callback, delayMs) => setTimeout(() => this.closed || callback(), delayMs),
      setInterval: (callback, delayMs) => {
        const timer = setInterval(() => (this.closed ? clearInterval(timer) : callback()), delayMs);
        return timer;
      },
      fetch: async (url, init) => {
        const { status, text, headers } = await this.sendRequest({ ...init, url });
        return new Response(text || null, { status, headers });
      },
    });
  }

  /** A request that is aborted after it was sent still reaches the server. */
  sendRequest({ signal, ...init }) {
    return new Promise((resolve, reject) => {
      if (this.closed) return;
      signal?.throwIfAborted();
      signal?.addEventListener('abort', () => this.closed || reject(signal.reason));
      const request = this.context.http.createRequest({ ...init, sender: this.name, attempt: this.attempt });
      this.context.http.transmitRequest(request, (response) => {
        if (this.closed) return;
        if (response && !this.dropsResponses) resolve(response);
        else reject(new TypeError('Failed to fetch'));
      });
      this.emit(request.route);
    });
  }

  close() {
    this.closed = true;
    this.browser.locks.releaseAll(this);
    this.emit('close');
  }
}
