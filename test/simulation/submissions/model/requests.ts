import { SECOND } from '../../engine/scheduler.ts';
import { getFileNumber } from '../../model/history.ts';

const REVOCATION_DELAY_MS = 10 * SECOND;

/** What a response creates or reveals. The other fields describe the current state, and may differ in a repeat. */
function serializeIdentity({ id, key, token, secret, lease, job } = {}) {
  return JSON.stringify([id, key, token, secret, lease?.token, job?.lease.token]);
}

/** An `autoConfirm` order is paid, or marked unpaid, by whichever invocation finds that due. */
const isAutomaticPayment = ({ sk, before, after }) =>
  sk === '#ORDER' &&
  before?.autoConfirm &&
  (after.charged !== before.charged || (after.paymentRequiredAt && !before.paymentRequiredAt));

/** Requests under one `Idempotency-Key` commit at most once, and a late repeat commits nothing. */
export function* checkRepeatsChangeNothing({ commits }) {
  const firstWriters = new Map();
  // Any request may record a file's arrival, or finish a payment task.
  const isStateChange = ({ sk }) => !/^(FILE#|PAYMENTS)/.test(sk);
  for (const { invocation, changes } of commits) {
    const { request, label } = invocation;
    if (!request || !changes.some(isStateChange) || changes.some(isAutomaticPayment)) continue;
    const changedKeys = changes.map(({ pk, sk }) => `${pk} ${sk}`).join(', ');
    if (request.repeatOf) yield `${label}, a repeat of ${request.repeatOf.invocation.label}, changed ${changedKeys}`;
    const key = request.headers['idempotency-key'];
    const firstWriter = key && firstWriters.getOrInsert(`${request.path} ${key}`, label);
    if (firstWriter && firstWriter !== label) yield `${label}, a retry of ${firstWriter}, changed ${changedKeys}`;
  }
}

/** A repeated `completeUpload` returns the file's current state, which an erased file no longer has. */
function isRejectionOfErasedFile(orders, { route, resourceId, status, respondedAt, repeatOf }) {
  if (route !== 'completeUpload' || ![404, 409].includes(status)) return false;
  const { row } = orders.get(resourceId).versions.findLast(({ at }) => at <= respondedAt);
  const fileId = repeatOf.output.id;
  const number = getFileNumber(fileId);
  const isRemoved = fileId.startsWith('res_') ? number <= row.droppedResults : row.removedInputs.includes(number);
  return isRemoved || row.purgedAt !== undefined;
}

export function* checkRepeatedResponses({ requests, orders }) {
  for (const request of requests) {
    const { repeatOf: original, status, output, invocation } = request;
    // A token may have been revoked in between.
    if (!original || status >= 500 || status === 401 || isRejectionOfErasedFile(orders, request)) continue;
    const [expected, actual] = [
      `${original.status} ${serializeIdentity(original.output)}`,
      `${status} ${serializeIdentity(output)}`,
    ];
    if (actual !== expected)
      yield `${invocation.label} repeated ${original.invocation.label}: expected ${expected}, got ${actual}`;
  }
}

export function* checkRevokedTokens({ requests }) {
  const tokens = requests.filter(({ route, status }) => route === 'createOrderToken' && status === 201);
  for (const { path, respondedAt } of requests.filter(
    ({ route, status }) => route === 'revokeOrderToken' && status === 204,
  )) {
    const { token } = tokens.find(({ output }) => path.endsWith(output.id)).output;
    for (const { headers, receivedAt, status, invocation } of requests) {
      const isLate = headers.authorization === `Bearer ${token}` && receivedAt > respondedAt + REVOCATION_DELAY_MS;
      if (isLate && status !== 401 && status < 500)
        yield `${invocation.label} returned ${status} for a revoked token; expected 401`;
    }
  }
}
