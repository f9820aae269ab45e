import type { Page } from '../../contract/types/api.ts';
import type { JobProgress, Order } from '../../contract/types/orders.ts';
import { DEFAULT_STALL_MS, type SendText } from '../http.ts';
import { getBackoffMs, sleep } from '../retry.ts';
import {
  buildCall,
  type CallOptions,
  type ListItem,
  type ListName,
  type RouteArguments,
  RouteMethods,
} from './calls.ts';
import { type ConfirmOptions, confirmOrder } from './confirm.ts';
import { type Connection, normalizeBaseUrl, sendCall } from './send-call.ts';

export interface ApiOptions {
  /** The API's base URL, with its stage path if it has one. */
  url: string;
  /** An API key, an order token or a JWT. A function is called before every request. */
  key?: string | (() => string | Promise<string>);
  /** Maximum retries of one call, after a connection error, a 429 or a 5xx. @default 5 */
  retries?: number;
  /** Idle timeout, after which a request is retried. @default 35000 */
  stallMs?: number;
}

export interface WaitOptions extends CallOptions {
  /** Called after each poll that finds a worker's progress on the order. */
  onProgress?: (progress: JobProgress) => void;
}

function isInProgress({ status }: Order): boolean {
  switch (status) {
    case 'WAITING':
    case 'PROCESSING':
      return true;
    case 'COMPLETED':
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED':
      return false;
  }
}

export class ApiClient extends RouteMethods {
  protected readonly connection: Connection;

  constructor({ url, key, retries = 5, stallMs = DEFAULT_STALL_MS }: ApiOptions, send: SendText) {
    const getCredential = typeof key === 'function' ? key : () => key;
    const connection = { baseUrl: normalizeBaseUrl(url), getCredential, retries, stallMs, send };
    super((call) => sendCall(connection, call));
    this.connection = connection;
  }

  get url(): string {
    return this.connection.baseUrl;
  }

  /**
   * Yields the items of every page of a list.
   * @example for await (const order of tollgate.paginate('listOrders', { status: 'WAITING' })) console.log(order.id);
   */
  async *paginate<Name extends ListName>(name: Name, ...args: RouteArguments<Name>): AsyncGenerator<ListItem<Name>> {
    const call = buildCall(name, args);
    do {
      const page = (await sendCall(this.connection, call)) as Page<ListItem<Name>>;
      yield* page.items;
      call.input.cursor = page.cursor;
    } while (call.input.cursor);
  }

  /**
   * Confirms one version of the order, and polls while files are missing or being inspected. After an abort, either
   * nothing is charged or the call resolves to the confirmed order.
   */
  confirm(orderId: string, options: ConfirmOptions = {}): Promise<Order> {
    return confirmOrder(this, orderId, options);
  }

  /** Resolves once the order is COMPLETED, FAILED, CANCELLED or EXPIRED. Retries are unlimited by default. */
  async waitFor(orderId: string, { retries = Infinity, onProgress, ...options }: WaitOptions = {}): Promise<Order> {
    for (let pollCount = 0; ; pollCount++) {
      const order = await this.getOrder(orderId, { ...options, retries });
      if (!isInProgress(order)) return order;
      if (order.progress) onProgress?.(order.progress);
      await sleep(getBackoffMs(pollCount / 2), options.signal);
    }
  }
}
