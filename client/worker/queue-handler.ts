import type { EventType, TollgateEvent } from '../../contract/types/events.ts';
import { hasCode } from '../errors.ts';
import { parseJson } from '../json.ts';
import { mapConcurrently } from '../semaphore.ts';
import { Attempt } from './attempt.ts';
import { claimWork, type SendClaim } from './claim.ts';
import { getErrorMessage, isLeaseEnded } from './errors.ts';
import type { Worker, WorkerConfig } from './worker.ts';

/** The time before the function's timeout that is reserved for stopping the handlers and releasing their jobs. */
const MAX_RESERVE_MS = 10_000;
const MAX_RESERVE_FRACTION = 0.25;
/** About a minute. A message that is reported as failed returns only after the queue's visibility timeout. */
const CLAIM_RETRIES = 20;

/** The parts of Lambda's `SQSEvent`, `Context` and `SQSBatchResponse` that are used. */
export type QueueHandler = (
  event: { Records: { messageId: string; body: string }[] },
  context: { getRemainingTimeInMillis(): number },
) => Promise<{ batchItemFailures: { itemIdentifier: string }[] }>;

function buildClaimRequest({ api, handler, inspect, leaseSeconds }: Worker, body: string): SendClaim {
  const event = parseJson(body) as Partial<TollgateEvent> | undefined;
  const [type, orderId]: [EventType?, string?] = [event?.type, event?.data?.orderId];
  if (orderId && type === 'order.confirmed' && handler) {
    return async (options) => ({ job: await api.claimJob(orderId, { leaseSeconds, ...options }) });
  }
  if (orderId && type === 'order.inspection_requested' && inspect) {
    return async (options) => ({ inspection: await api.claimInspection(orderId, { leaseSeconds, ...options }) });
  }
  const expected = 'order.confirmed with `handler`, or order.inspection_requested with `inspect`';
  throw new Error(`The message's type is ${JSON.stringify(type)}; expected ${expected}`);
}

/** Resolves to whether the message may be deleted. The server sends a new one after a release or an expired lease. */
async function processMessage(worker: Worker, body: string): Promise<boolean> {
  const { interruptSignal } = worker;
  interruptSignal.throwIfAborted();
  try {
    const claimingWorker = { ...worker, stopSignal: interruptSignal };
    const claim = await claimWork(claimingWorker, buildClaimRequest(worker, body), CLAIM_RETRIES);
    return !claim || (await new Attempt(worker, claim).run());
  } catch (error) {
    if (isLeaseEnded(error) || hasCode(error, 'lease_held')) return true;
    throw error;
  }
}

export function createQueueHandler(api: Worker['api'], config: WorkerConfig): QueueHandler {
  return async ({ Records }, context) => {
    const remainingMs = context.getRemainingTimeInMillis();
    const reserveMs = Math.min(MAX_RESERVE_MS, remainingMs * MAX_RESERVE_FRACTION);
    const deadline = new AbortController();
    const timeoutError = new DOMException("The Lambda function's timeout is about to expire", 'TimeoutError');
    using _timer = setTimeout(() => deadline.abort(timeoutError), remainingMs - reserveMs);
    const failures = await mapConcurrently(config.concurrency, [...Records.entries()], async ([index, record]) => {
      // A job that had the whole invocation spends its attempt on a timeout. Otherwise it would be retried without end.
      const stopSignal = index < config.concurrency ? new AbortController().signal : deadline.signal;
      const worker = { ...config, api, stopSignal, interruptSignal: deadline.signal, graceMs: 0.4 * reserveMs };
      const isProcessed = await processMessage(worker, record.body).catch((error: unknown) => {
        config.log({ level: 'warn', message: `Message ${record.messageId} failed. ${getErrorMessage(error)}`, error });
        return false;
      });
      return isProcessed ? [] : [{ itemIdentifier: record.messageId }];
    });
    return { batchItemFailures: failures.flat() };
  };
}
