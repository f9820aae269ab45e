import { isDeepStrictEqual } from 'node:util';
import { limits } from '../../../contract/limits.ts';
import { matchesChecksums } from '../storage/repair.ts';

// Invariants that only specific flows check. Each takes the result of `buildHistory`.

/** Holds only where every injected fault is an outage. */
export function* checkNoAttemptIsSpent({ rowWrites }) {
  for (const { row } of rowWrites) {
    if (['RETRYING', 'FAILED'].includes(row?.copyStatus)) yield `${row.orderId}/${row.id} became ${row.copyStatus}`;
  }
}

/** Holds only where the replica is healthy. */
export function* checkReplicaIsNotThrottled({ rowWrites }) {
  for (const { row } of rowWrites) {
    if (row?.pk === 'REPLICA' && row.sk === 'BREAKER') yield 'the breaker opened';
    if (row?.pk === 'REPLICA' && row.limit) yield `the concurrency limit fell to ${row.limit}`;
  }
}

/** A probe follows each failed operation. Holds only where the replica is healthy. */
export function* checkReplicaIsNotProbed({ objectChanges }) {
  for (const { key, invocation } of objectChanges) {
    if (key.startsWith('health/')) yield `${invocation.label} probed the replica`;
  }
}

/** Holds only where a reachable store has a copy. */
export function* checkDownloadsAreAvailable({ actorLog }) {
  for (const { route, body, status, invocation } of actorLog.exchanges) {
    if (route === 'listDownloads' && !body.items?.some(({ url }) => url))
      yield `${invocation.label} returned ${status} with no URL`;
  }
}

/** Holds only where a store has accepted the order's manifest before the table is restored. */
export function* checkNoPaidOrderExpires({ rowWrites, rows }) {
  for (const { id, status } of rows) {
    if (status === 'EXPIRED' && rowWrites.some(({ row }) => row?.type === 'charge' && row.orderId === id))
      yield `${id} was charged, and then expired`;
  }
}

/** Holds only where no request confirms the order, and `autoConfirm` is turned off in time. */
export function* checkNothingIsCharged({ rows }) {
  for (const { type, orderId } of rows) if (type === 'charge') yield `${orderId} was charged`;
}

/** Holds only where no later worker completes the job without results of its own. */
export function* checkCompletionKeepsResults({ rows }) {
  for (const { id, status, lastResult, droppedResults } of rows) {
    if (status === 'COMPLETED' && lastResult === droppedResults)
      yield `${id} is COMPLETED, and its results were dropped`;
  }
}

export function* checkWrongChecksumIsRejected({ actorLog }) {
  for (const { route, args, status, invocation } of actorLog.exchanges) {
    if (route !== 'completeUpload' || status !== 200) continue;
    const [orderId, fileId, checksums] = args;
    if (!matchesChecksums(checksums, actorLog.orders.get(orderId).files.get(fileId).bytes))
      yield `${invocation.label} accepted the wrong crc32 ${checksums.crc32}`;
  }
}

export function* checkWebhookLimit({ rows }) {
  const webhookCount = rows.filter(({ pk }) => pk === 'WEBHOOKS').length;
  if (webhookCount > limits.webhooks) yield `${webhookCount} webhooks exist; the maximum is ${limits.webhooks}`;
}

/** Yields each exchange whose idempotency key an earlier successful exchange used, with that original. */
function* listKeyReuses({ exchanges }) {
  const originalsByKey = new Map();
  for (const exchange of exchanges) {
    const key = exchange.args.at(-1)?.idempotencyKey;
    const original = originalsByKey.get(key);
    if (original) yield { ...exchange, original, isSameRequest: isDeepStrictEqual(exchange.args, original.args) };
    else if (key && exchange.status < 300) originalsByKey.set(key, exchange);
  }
}

export function* checkKeyReuseIsRejected({ actorLog }) {
  for (const { isSameRequest, status, invocation } of listKeyReuses(actorLog)) {
    if (!isSameRequest && status !== 422) yield `${invocation.label} returned ${status} for another body; expected 422`;
  }
}

/** Holds only where no order is deleted. */
export function* checkRepeatsAreReplayed({ actorLog }) {
  for (const { isSameRequest, status, original, invocation } of listKeyReuses(actorLog)) {
    if (isSameRequest && status !== original.status)
      yield `${invocation.label} returned ${status} for a repeat; expected ${original.status}`;
    if (isSameRequest && invocation.calls.some(({ isWrite }) => isWrite))
      yield `${invocation.label} wrote for a repeat`;
  }
}
