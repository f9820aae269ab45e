import type { Order } from '../../contract/types/orders.ts';
import type { CallOptions, Calls } from '../api/calls.ts';
import { hasCode } from '../errors.ts';
import type { ResumeEntry } from './resume.ts';

/** Returns `undefined` if the entry's key never created an order, or if the order has been deleted. */
export async function findOrder(
  api: Calls,
  { key, orderId }: Pick<ResumeEntry, 'key' | 'orderId'>,
  accountId: string | undefined,
  options: CallOptions,
): Promise<Order | undefined> {
  try {
    if (orderId) return await api.getOrder(orderId, options);
    // An empty file list creates nothing: the server rejects it, and names the order if the key has one.
    return await api.createOrder({ ...options, accountId, files: [], idempotencyKey: key });
  } catch (error) {
    if (hasCode(error, 'not_found', 'order_closed', 'invalid_input')) return undefined;
    if (!hasCode(error, 'idempotency_mismatch') || !error.orderId) throw error;
    return findOrder(api, { key, orderId: error.orderId }, accountId, options);
  }
}

/** Returns the order's resulting state, which is not CANCELLED if it was confirmed or had expired first. */
export async function cancelIfWaiting(api: Calls, order: Order, options: CallOptions): Promise<Order> {
  if (order.status !== 'WAITING') return order;
  try {
    return await api.cancelOrder(order.id, { ...options, onlyIfWaiting: true });
  } catch (error) {
    if (!hasCode(error, 'wrong_state', 'order_closed')) throw error;
    return api.getOrder(order.id, options);
  }
}
