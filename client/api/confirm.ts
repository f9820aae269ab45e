import type { JobProgress, Order } from '../../contract/types/orders.ts';
import { hasCode, TollgateError } from '../errors.ts';
import { createChildSignal, getBackoffMs, sleep } from '../retry.ts';
import type { CallOptions, Calls } from './calls.ts';

/** Bounds how long an abort waits for the server, also while a browser is offline. */
const ABORT_TIMEOUT_MS = 15_000;
const UPLOAD_TIMEOUT_MS = 60_000;
/** Limits the interval between confirm polls to 4 s. */
const MAX_POLL_EXPONENT = 4;

export interface InspectionOptions {
  /**
   * Asked if the price is above the order's `maxPrice` or, without one, above its price before inspection. `signal`
   * aborts when the answer is no longer needed. @default the call fails with `order_changed`
   */
  acceptPrice?: (order: Order, signal: AbortSignal) => boolean | Promise<boolean>;
  /** Called after each poll that finds the inspection pending, with the worker's progress if it has reported any. */
  onInspection?: (progress?: JobProgress) => void;
}

export interface ConfirmOptions extends CallOptions, InspectionOptions {
  /** How long to poll. @default 60000 while files are missing; an inspection is awaited until it stalls */
  timeoutMs?: number;
  /** The `version` of the order whose price was shown. @default the version when the call starts */
  expectedVersion?: number;
}

/**
 * Whether the order's job is running or completed, so that another order would duplicate it. `refunded` is irrelevant:
 * unused units or a manual refund may return the whole charge of a job that still delivers its result.
 */
export function isPaid({ status }: Order): boolean {
  switch (status) {
    case 'PROCESSING':
    case 'COMPLETED':
      return true;
    case 'WAITING':
    case 'FAILED':
    case 'CANCELLED':
    case 'EXPIRED':
      return false;
  }
}

/** Confirming such an order at its current `version` is the acceptance. Before a verdict, no version accepts a price. */
export const awaitsAcceptance = ({ priceAcceptanceRequired, inspection }: Order): boolean =>
  !!priceAcceptanceRequired && (!inspection || inspection.status === 'PASSED');

/** Must precede every confirm with a `version` that the SDK has read itself. */
export async function requireAcceptedPrice(order: Order, { acceptPrice, signal }: ConfirmOptions): Promise<void> {
  if (!awaitsAcceptance(order) || (await acceptPrice?.(order, createChildSignal(signal))) === true) return;
  const message = `The price of order ${order.id} is ${order.price}, which was not accepted`;
  throw new TollgateError('order_changed', message, { orderId: order.id, order });
}

/** Calls `confirmOrder` until the order has left WAITING, whether through this call or an earlier one. */
export async function pollConfirmation(
  api: Calls,
  orderId: string,
  { timeoutMs, expectedVersion, onInspection, acceptPrice: _, ...options }: ConfirmOptions,
): Promise<Order> {
  const startedAtMs = Date.now();
  for (let pollCount = 0; ; pollCount++) {
    const response = await api.confirmOrder(orderId, { ...options, expectedVersion });
    switch (response.status) {
      case 'PROCESSING':
        return response.order;
      case 'ALREADY_DONE':
        return api.getOrder(orderId, options);
      case 'WAITING':
        break;
      default:
        response satisfies never;
    }
    const { reason, missing, progress } = response;
    const isInspecting = reason === 'inspection_pending';
    const isTimedOut = Date.now() - startedAtMs >= (timeoutMs ?? (reason ? Infinity : UPLOAD_TIMEOUT_MS));
    if (isTimedOut || (reason && !isInspecting)) {
      const state = reason ? `has no verdict: ${reason}` : `is still missing ${missing.length} of its files`;
      throw new TollgateError(reason ?? 'upload_incomplete', `Order ${orderId} ${state}`, { orderId });
    }
    if (isInspecting) onInspection?.(progress);
    await sleep(getBackoffMs(Math.min(pollCount / 2, MAX_POLL_EXPONENT)), options.signal);
  }
}

/** Confirms `expectedVersion` or else the current version, and then a measured price that the caller accepts. */
export async function confirmOrder(api: Calls, orderId: string, options: ConfirmOptions): Promise<Order> {
  const { signal, retries, onRetry } = options;
  const readOrder = (): Promise<Order> => api.getOrder(orderId, { signal, retries, onRetry });
  const confirmVersion = async (order?: Order): Promise<Order> => {
    if (order) await requireAcceptedPrice(order, options);
    signal?.throwIfAborted();
    try {
      const expectedVersion = order?.version ?? options.expectedVersion;
      return await pollConfirmation(api, orderId, { ...options, expectedVersion });
    } catch (error) {
      const confirmed = signal?.aborted && (await preventCharge(api, orderId));
      if (confirmed) return confirmed;
      const current = hasCode(error, 'order_changed') && (await readOrder());
      if (!current || !awaitsAcceptance(current) || current.version === order?.version) throw error;
      return confirmVersion(current);
    }
  };
  return confirmVersion(options.expectedVersion === undefined ? await readOrder() : undefined);
}

/**
 * Called after an abort, which cannot cancel a request in flight. The update turns `autoConfirm` off and
 * invalidates the `expectedVersion` of any confirm in flight. Returns the order if it was confirmed first.
 */
export async function preventCharge(api: Calls, orderId: string): Promise<Order | undefined> {
  const signal = AbortSignal.timeout(ABORT_TIMEOUT_MS);
  try {
    return await api.updateOrder(orderId, { autoConfirm: false, signal }).then(
      () => undefined,
      (error: unknown) => {
        if (hasCode(error, 'order_closed', 'not_found')) return undefined;
        if (hasCode(error, 'wrong_state')) return api.getOrder(orderId, { signal });
        throw error;
      },
    );
  } catch (cause) {
    const message = `The abort did not reach the server, so order ${orderId} may still be charged`;
    throw new TollgateError('abort_failed', message, { orderId, cause });
  }
}
