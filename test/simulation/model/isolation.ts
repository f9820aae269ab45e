import { PRIVATE_TEXT } from '../actors/uploads.ts';
import { getObjectKey, listSuccessfulExchanges } from './snapshot.ts';

function* checkAccountIsolation({ actorLog }) {
  for (const { isCrossAccount, role, accountId, status, body, invocation } of actorLog.exchanges) {
    if (isCrossAccount && status !== 404 && status < 500)
      yield `${invocation.label} returned ${status} for another account's id; expected 404`;
    if (isCrossAccount && invocation.calls.some(({ isWrite }) => isWrite))
      yield `${invocation.label} made a write for another account's id`;
    const returnedItems = role === 'account' && status < 300 ? (body?.items ?? [body?.order ?? body]) : [];
    if (returnedItems.some((item) => item?.accountId && item.accountId !== accountId))
      yield `${invocation.label} showed another account's order`;
  }
}

function* checkDeletedOrderIsHidden({ actorLog, listPartition, replica }, { id, deletedAt }) {
  for (const { requestedAt, status, args, body, invocation } of actorLog.exchanges) {
    const isNamed = [args[0], body?.id, body?.job?.order.id, ...(body?.items ?? []).map((item) => item.id)].includes(
      id,
    );
    if (requestedAt > deletedAt && status < 300 && isNamed) yield `${invocation.label} found ${id} after its deletion`;
  }
  if (JSON.stringify(listPartition(`ORDER#${id}`)).includes(PRIVATE_TEXT))
    yield `the table still holds text of the deleted ${id}`;
  for (const key of replica.objects.keys())
    if (key.startsWith(`journal/orders/${id}/`)) yield `the replica still holds ${key} of a deleted order`;
}

function* checkRemovedFilesAreNotReadded(order) {
  for (const { body, invocation } of listSuccessfulExchanges(order, 'editFiles')) {
    if (body.added.some(({ id }) => !order.files.has(id)))
      yield `${invocation.label} added a removed file to ${order.id} again`;
  }
}

function* checkOnlyRetainedFilesRemain(snapshot) {
  const retainedKeys = new Set(
    snapshot.orders.flatMap((order) => order.retainedFiles.map((file) => getObjectKey(order, file))),
  );
  const retainedOrders = new Map(snapshot.orders.filter(({ isErased }) => !isErased).map((order) => [order.id, order]));

  function mayRemain(key: string) {
    if (retainedKeys.has(key) || key.startsWith('health/')) return true;
    if (key.startsWith('journal/')) return true;
    const [prefix, orderId, name] = key.split('/');
    const order = retainedOrders.get(orderId);
    const isManifest = prefix === 'manifests' || name.startsWith('manifest-');
    return order !== undefined && (isManifest || (name.startsWith('res_') && order.mayKeepDroppedResults));
  }

  for (const bucket of ['primary', 'replica']) {
    const { objects, openUploads } = snapshot[bucket];
    for (const key of objects.keys()) if (!mayRemain(key)) yield `the ${bucket} still holds ${key}`;
    for (const key of openUploads) if (!mayRemain(key)) yield `the ${bucket} still holds an open upload of ${key}`;
  }
  for (const { sk, orderId, id } of snapshot.rows) {
    if (sk.startsWith('FILE#') && !retainedKeys.has(`orders/${orderId}/${id}`))
      yield `the table still holds ${orderId}/${id}`;
  }
}

export function* checkIsolationAndDeletion(snapshot) {
  yield* checkAccountIsolation(snapshot);
  for (const order of snapshot.orders) {
    yield* checkRemovedFilesAreNotReadded(order);
    if (order.deletedAt) yield* checkDeletedOrderIsHidden(snapshot, order);
  }
  yield* checkOnlyRetainedFilesRemain(snapshot);
}
