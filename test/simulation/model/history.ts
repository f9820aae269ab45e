import { unmarshall } from '@aws-sdk/util-dynamodb';
import { KINDS } from '../actors/plans.ts';
import { HOUR } from '../engine/scheduler.ts';
import { indexObjectHistory } from './object-history.ts';
import { wasRequested } from './snapshot.ts';

export const getFileNumber = (fileId: string) => Number(fileId.slice(4, 10));

/** The file set that a write of an order row finalizes: the inputs at confirm, the results at completion. */
function getFinalizedSet({ previousRow, row }) {
  if (previousRow?.status === 'WAITING' && row.status === 'PROCESSING') return 'inputs';
  if (previousRow?.status === 'PROCESSING' && row.status === 'COMPLETED') return 'results';
}

function isInSet(order, set: string, { sk, id }) {
  if (set === 'inputs') return sk.startsWith('FILE#fil_') && !order.removedInputs.includes(getFileNumber(id));
  return sk.startsWith('FILE#res_') && getFileNumber(id) > order.droppedResults;
}

/** Replays the table's writes, so that a payment that a restore has undone is still found. */
function listPaidFiles(rowWrites) {
  const partitions = new Map();
  const paidFiles = [];
  for (const write of rowWrites) {
    const { previousRow, row, stepIndex, invocation } = write;
    const { pk, sk } = row ?? previousRow;
    const partition = partitions.getOrInsertComputed(pk, () => new Map());
    if (row) partition.set(sk, row);
    else partition.delete(sk);
    const set = invocation && sk === '#ORDER' && row && getFinalizedSet(write);
    for (const { id, name } of set ? partition.values().filter((file) => isInSet(row, set, file)) : []) {
      const keys = { key: `orders/${row.id}/${id}`, manifestKey: `manifests/${row.id}/${set}.json` };
      paidFiles.push({ orderId: row.id, id, name, set, paidStepIndex: stepIndex, ...keys });
    }
  }
  return paidFiles;
}

/** Whether the owner has deleted or cancelled the order that `row` describes, or its retention has ended. */
function isErasable(order, { status, deletedAt, endedAt }) {
  const { kind } = order.plan;
  const retentionMs = (KINDS[kind].deleteAfterDays ?? Infinity) * 24 * HOUR;
  if (deletedAt) return wasRequested(order, 'deleteOrder') || deletedAt >= endedAt + retentionMs;
  if (status === 'CANCELLED') return wasRequested(order, 'cancelOrder');
  return ['COMPLETED', 'FAILED'].includes(status) && KINDS[kind].retentionDays === 0;
}

/** What the table and the stores held at every step of a run. */
export function buildHistory(sim, { actorLog }) {
  const objects = indexObjectHistory(sim.s3.history);
  const { replicaBucket } = sim.lambda;
  const { lastRestore } = sim.dynamodb;
  const rowWrites = sim.dynamodb.history.map(({ previousItem, item, ...write }) => ({
    ...write,
    previousRow: previousItem && unmarshall(previousItem),
    row: item && unmarshall(item),
  }));
  const orderWrites = Map.groupBy(
    rowWrites.filter(({ row }) => row?.sk === '#ORDER'),
    ({ row }) => row.id,
  );

  /** The first step at which the owner or a retention setting allowed the file's erasure. */
  function getErasableStepIndex({ orderId, id }) {
    const order = actorLog.orders.get(orderId);
    const allowsErasure = ({ row }) =>
      isErasable(order, row) ||
      (row.removedInputs.includes(getFileNumber(id)) && order.files.get(id)?.removedAt !== undefined);
    return orderWrites.get(orderId).find(allowsErasure)?.stepIndex ?? Infinity;
  }

  const isLostByRestore = ({ paidStepIndex }) =>
    lastRestore?.backupStepIndex < paidStepIndex && paidStepIndex <= lastRestore.stepIndex;
  const hadManifestAtRestore = ({ manifestKey }) => {
    const change = objects.listChanges(manifestKey).findLast(({ stepIndex }) => stepIndex <= lastRestore.stepIndex);
    return change?.bytes !== undefined && !change.fault;
  };
  // A payment that a restore has undone can be known only from the stores.
  const paidFiles = listPaidFiles(rowWrites)
    .filter((file) => actorLog.orders.has(file.orderId) && (!isLostByRestore(file) || hadManifestAtRestore(file)))
    .map((file) => ({ ...file, erasableStepIndex: getErasableStepIndex(file) }));

  const versionedContents = ['primary', replicaBucket].map((bucket) => ({ bucket, ...sim.s3.getContents(bucket) }));
  const rows = sim.dynamodb.listRows();
  return { ...objects, actorLog, rowWrites, paidFiles, replicaBucket, versionedContents, rows, lastRestore };
}
