import { KINDS } from '../actors/plans.ts';
import { indexObjectHistory } from './object-history.ts';

export const getObjectKey = (order, file) => `orders/${order.id}/${file.id}`;
export const listSuccessfulExchanges = (order, route: string) =>
  order.exchanges.filter((exchange) => exchange.route === route && exchange.status < 300);
export const wasRequested = (order, route: string) =>
  order.exchanges.some((exchange) => exchange.route === route && !exchange.isCrossAccount);

function createLookup<Item>(items: Item[], getKey: (item: Item) => string) {
  const groups = Map.groupBy(items, getKey);
  return (key: string) => groups.get(key) ?? [];
}

/** A 404 for a retried DELETE means that an earlier attempt succeeded. */
const findDeletion = (order) =>
  order.exchanges.find(
    ({ route, status, wasRetried }) => route === 'deleteOrder' && (status === 204 || (status === 404 && wasRetried)),
  );

/** An order from before a change of replica may have manifests that Tollgate can no longer read. */
function getReplicaChangeEffects(row, rows) {
  const formerTargets = rows.find(({ pk, sk }) => pk === 'REPLICA' && sk === 'TARGETS')?.former ?? [];
  const wasReplacedAfter = (time?: number) => formerTargets.some(({ replacedAt }) => replacedAt > time);
  return {
    mayStayWaiting: row?.expiryBlockedAt !== undefined && wasReplacedAfter(row.createdAt),
    mayKeepDroppedResults: wasReplacedAfter(row?.confirmedAt),
  };
}

function addFinalState(order, row, view) {
  const hasEnded = ['COMPLETED', 'FAILED'].includes(row?.status);
  const { retentionDays, deleteAfterDays, cancelBeforeClaim = false } = KINDS[order.plan.kind];
  const isPaidCancellation = cancelBeforeClaim && row?.status === 'CANCELLED' && row.confirmedAt !== undefined;
  const expectsDeletion = deleteAfterDays !== undefined && row?.endedAt !== undefined;
  const deletedAt = findDeletion(order)?.respondedAt ?? (expectsDeletion ? (row.deletedAt ?? Infinity) : undefined);
  const isErased =
    deletedAt !== undefined || ['CANCELLED', 'EXPIRED'].includes(row?.status) || (hasEnded && retentionDays === 0);
  const files = [...order.files.values()];
  const inputs = files.filter(({ set, removedAt }) => set === 'inputs' && !removedAt);
  // Any lease's results may be retained, unless `completeOrder` succeeded for one lease.
  const winningLease = listSuccessfulExchanges(order, 'completeOrder').find(({ args }) => args[1].leaseToken)?.args[1]
    .leaseToken;
  const isRetained = ({ id, set, leaseToken }) =>
    set === 'results' &&
    row?.status === 'COMPLETED' &&
    (leaseToken === winningLease || view?.results.some((result) => result.id === id));
  const retainedFiles = isErased ? [] : [...inputs, ...files.filter(isRetained)];
  const getFileView = (file) => view?.[file.set === 'inputs' ? 'files' : 'results'].find(({ id }) => id === file.id);
  const times = { endedAt: row?.endedAt ?? Infinity, erasedAt: isErased ? (row?.purgedAt ?? Infinity) : Infinity };
  return {
    ...order,
    ...times,
    status: row?.status,
    view,
    deletedAt,
    isErased,
    isPaidCancellation,
    inputs,
    retainedFiles,
    getFileView,
  };
}

/** Combines the actor log, the current table and stores, and the API's current view of each order. */
export async function captureSnapshot(sim, { actorLog, admin }) {
  const responses = await Promise.all([...actorLog.orders.keys()].map((id) => admin.callWithRetries('getOrder', id)));
  const rows = sim.dynamodb.listRows();
  const listPartition = createLookup(rows, ({ pk }) => pk);
  const orders = [...actorLog.orders.values()].map((order, index) => {
    const row = listPartition(`ORDER#${order.id}`).find(({ sk }) => sk === '#ORDER');
    const view = responses[index].status === 200 ? responses[index].body : undefined;
    return { ...addFinalState(order, row, view), ...getReplicaChangeEffects(row, rows) };
  });
  const ledger = rows.filter(({ pk }) => pk.startsWith('LEDGER#'));
  const listWrites = createLookup(
    sim.s3.history.filter(({ bytes }) => bytes),
    ({ bucket, key }) => `${bucket}/${key}`,
  );
  return {
    ...{ actorLog, orders, rows, listPartition },
    listLedgerEntries: createLookup(ledger, ({ type, orderId }) => `${type} ${orderId}`),
    listJobMessages: createLookup(actorLog.jobs, ({ body }) => JSON.parse(body).data.orderId),
    listObjectWrites: (bucket: string, key: string) => listWrites(`${bucket}/${key}`),
    isSilentlyCorrupted: indexObjectHistory(sim.s3.history).isSilentlyCorrupted,
    replicaBucket: sim.lambda.replicaBucket,
    primary: sim.s3.getContents('primary'),
    replica: sim.s3.getContents(sim.lambda.replicaBucket),
    invocations: sim.lambda.invocations,
    lowestBalance: sim.dynamodb.lowestBalance,
  };
}
