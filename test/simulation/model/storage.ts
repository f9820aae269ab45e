import { matchesChecksums } from '../storage/repair.ts';
import { listSuccessfulExchanges } from './snapshot.ts';

// Each check takes the result of `buildHistory` and yields one message per violation.

/** Only a deletion or a retention setting lets Tollgate remove or overwrite the last intact copy of a paid file. */
export function* checkLastCopySurvives({ paidFiles, listChanges, readAt, isIntact }) {
  for (const { key, manifestKey, paidStepIndex, erasableStepIndex } of paidFiles) {
    const isProtected = ({ invocation, fault, stepIndex }) =>
      invocation && !fault && paidStepIndex < stepIndex && stepIndex < erasableStepIndex;
    for (const { invocation, stepIndex } of listChanges(key).filter(isProtected)) {
      const hasIntactCopy = (index: number) =>
        ['primary', invocation.replicaBucket].some((bucket) => isIntact(key, readAt(bucket, key, index)));
      if (hasIntactCopy(stepIndex - 1) && !hasIntactCopy(stepIndex))
        yield `${invocation.label} destroyed the last intact copy of ${key}`;
    }
    for (const { invocation, bytes } of listChanges(manifestKey).filter(isProtected)) {
      if (!bytes) yield `${invocation.label} deleted ${manifestKey}`;
    }
  }
}

/**
 * The replica is intact when REPLICATED is written. No check can exclude a change between itself and that write, so
 * the copy may instead have been intact earlier in the same invocation, until a fault or another invocation changed it.
 */
export function* checkReplicatedIsTrue({ rowWrites, listChanges, readAt, isIntact }) {
  for (const { previousRow, row, invocation, stepIndex } of rowWrites) {
    if (!invocation || row?.copyStatus !== 'REPLICATED' || previousRow.copyStatus === 'REPLICATED') continue;
    const key = `orders/${row.orderId}/${row.id}`;
    const { replicaBucket, firstStepIndex, label } = invocation;
    const stepsBeforeConcurrentChanges = listChanges(key, replicaBucket)
      .filter((change) => change.invocation !== invocation)
      .map((change) => change.stepIndex - 1)
      .filter((index) => firstStepIndex <= index && index < stepIndex);
    if (![stepIndex, ...stepsBeforeConcurrentChanges].some((index) => isIntact(key, readAt(replicaBucket, key, index))))
      yield `${label} wrote REPLICATED for ${key}, which was not intact in ${replicaBucket}`;
  }
}

export function* checkStoredMatchesDeclaration({ rowWrites, readAt }) {
  for (const { previousRow, row, stepIndex } of rowWrites) {
    if (previousRow?.status !== 'PENDING' || row?.status !== 'STORED') continue;
    const key = `orders/${row.orderId}/${row.id}`;
    const bytes = readAt('primary', key, stepIndex);
    if (bytes && !matchesChecksums(row, bytes)) yield `${key} became STORED with bytes that fail its checksum`;
  }
}

/** A download listing reports no file as lost while the replica still holds the bytes that were verified there. */
export function* checkIntactCopyIsServed({ actorLog, rowWrites, listChanges, isIntact }) {
  for (const { route, args, body, invocation } of actorLog.exchanges) {
    if (route !== 'listDownloads' || invocation.hadFault) continue;
    const { replicaBucket, firstStepIndex, label } = invocation;
    for (const { id } of body?.items?.filter(({ error }) => error === 'file_lost') ?? []) {
      const key = `orders/${args[0]}/${id}`;
      const wasVerified = rowWrites.some(
        (write) =>
          write.row?.id === id &&
          write.row.copyStatus === 'REPLICATED' &&
          write.invocation?.replicaBucket === replicaBucket &&
          write.stepIndex < firstStepIndex,
      );
      if (wasVerified && listChanges(key, replicaBucket).every(({ bytes }) => isIntact(key, bytes)))
        yield `${label} reported ${key} as lost, although it is intact in ${replicaBucket}`;
    }
  }
}

export function* checkObjectKeysAreUnique({ actorLog }) {
  for (const order of actorLog.orders.values()) {
    const idempotencyKeyByFileId = new Map();
    for (const { args, body } of [
      ...listSuccessfulExchanges(order, 'editFiles'),
      ...listSuccessfulExchanges(order, 'addResults'),
    ]) {
      for (const { id } of body.added) {
        if (idempotencyKeyByFileId.getOrInsert(id, args[1].idempotencyKey) !== args[1].idempotencyKey)
          yield `orders/${order.id}/${id} was issued for two different files`;
      }
    }
  }
}

export function* checkDeploymentsAreIsolated({ objectChanges, actorLog }) {
  for (const { key, invocation } of objectChanges) {
    if (invocation?.isSecondDeployment && actorLog.orders.has(key.split('/')[1]))
      yield `the second deployment changed ${key}`;
  }
}

export function* checkVersionsArePurged({ versionedContents, listChanges }) {
  for (const { bucket, objects, versionKeys } of versionedContents) {
    for (const key of versionKeys) {
      const isLost = listChanges(key, bucket).at(-1).fault;
      if (!objects.has(key) && !isLost && !key.startsWith('health/')) yield `${bucket} still holds a version of ${key}`;
    }
  }
}

function readManifestEntries(bytes?: Buffer) {
  try {
    return JSON.parse(String(bytes)).files ?? [];
  } catch {
    return [];
  }
}

function isListedInManifest({ readAt, replicaBucket, actorLog }, { orderId, id, key, name, manifestKey }) {
  const entry = readManifestEntries(readAt(replicaBucket, manifestKey)).find((each) => each.id === id);
  const { bytes } = actorLog.orders.get(orderId).files.get(id);
  return entry?.key === key && entry.name === name && entry.size === bytes.length && matchesChecksums(entry, bytes);
}

const listRetainedFiles = ({ paidFiles }) => paidFiles.filter((file) => file.erasableStepIndex === Infinity);

export function* checkManifestsAreComplete(history) {
  for (const file of listRetainedFiles(history)) {
    if (!history.isSilentlyCorrupted(file.manifestKey) && !isListedInManifest(history, file))
      yield `${file.manifestKey} does not describe ${file.id}`;
  }
}

/** After `verify --deep --repair`, both stores hold each file that had an identifiable intact copy. */
export function* checkRepairIsComplete(history) {
  const { rows, readAt, isIntact, listChanges, replicaBucket } = history;
  for (const file of listRetainedFiles(history)) {
    const { orderId, id, key, manifestKey } = file;
    if (!isListedInManifest(history, file)) yield `${manifestKey} does not describe ${id} after a repair`;
    const { sha256, crc32, crc64nvme, copyStatus } = rows.find((row) => row.orderId === orderId && row.id === id);
    const isIdentifiable = sha256 || crc32 || crc64nvme || !listChanges(key, 'primary').some(({ fault }) => fault);
    const intactBuckets = ['primary', replicaBucket].filter((bucket) => isIntact(key, readAt(bucket, key)));
    if (isIdentifiable && intactBuckets.length > 0 && (intactBuckets.length < 2 || copyStatus !== 'REPLICATED'))
      yield `${key} is ${copyStatus} after a repair, and intact in ${intactBuckets.join(' and ')}`;
  }
}

/** After a restore, each file that the table records and the primary has always held is replicated. */
export function* checkRestoredFilesAreReplicated(history) {
  const { rows, listChanges, readAt, isIntact, isSilentlyCorrupted, replicaBucket } = history;
  for (const { orderId, id, copyStatus } of rows.filter((row) => row.copyStatus)) {
    const key = `orders/${orderId}/${id}`;
    if (isSilentlyCorrupted(key) || listChanges(key).some(({ bytes }) => !bytes)) continue;
    if (copyStatus !== 'REPLICATED' || !isIntact(key, readAt(replicaBucket, key)))
      yield `${key} is ${copyStatus} after a restore, and is not known to be intact in ${replicaBucket}`;
  }
}
