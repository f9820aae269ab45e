import { isDeepStrictEqual } from 'node:util';
import { SECOND } from '../engine/scheduler.ts';
import { checkPositions } from '../model/ledger.ts';

// Each check takes the result of `splitHistory` and yields one message per violation.

/** Of a change, while no fault is injected. */
const MAX_HEALTHY_LAG_MS = 5 * SECOND;

const getRowId = ({ pk, sk }) => `${pk} ${sk}`;
const pickFields = (row, names: string[]) => names.map((name) => row[name]);

/**
 * Divides a run at the loss of its table. A write is `covered` if it is older than the lag that was last reported, or
 * than 5 s where `isHealthy`.
 */
export function splitHistory(history, { isHealthy = false } = {}) {
  const { rowWrites, lastRestore: loss, actorLog, rows } = history;
  const report = actorLog.exchanges.findLast(
    ({ route, status, respondedAt }) => route === 'getReplicationHealth' && status === 200 && respondedAt <= loss.at,
  );
  const reportedUntil = report.requestedAt - (report.body.journal.lagSeconds + 1) * SECOND;
  const coveredUntil = Math.max(reportedUntil, isHealthy ? loss.at - MAX_HEALTHY_LAG_MS : 0);
  const lostWrites = rowWrites.filter(({ invocation, stepIndex }) => invocation && stepIndex <= loss.stepIndex);
  const versions = Map.groupBy(lostWrites, ({ row, previousRow }) => getRowId(row ?? previousRow));
  const rowsById = new Map(rows.map((row) => [getRowId(row), row]));
  return {
    ...history,
    coveredWrites: lostWrites.filter(({ at }) => at < coveredUntil),
    /** A row's last covered version and every later one, of those that were lost. */
    listAllowedVersions(key) {
      const writes = versions.get(getRowId(key)) ?? [];
      return writes
        .slice(
          Math.max(
            0,
            writes.findLastIndex(({ at }) => at < coveredUntil),
          ),
        )
        .map(({ row }) => row);
    },
    listVersions: (key) => (versions.get(getRowId(key)) ?? []).map(({ row }) => row),
    findRow: (key) => rowsById.get(getRowId(key)),
    restoreWrites: rowWrites.filter(({ invocation }) => invocation?.purpose === 'continueRestore'),
    problems: actorLog.exchanges.flatMap(({ route, body }) => (route === 'continueRestore' && body?.problems) || []),
  };
}

const isEntry = (row) => row?.pk.startsWith('LEDGER#');
const isOrder = (row) => row?.sk === '#ORDER';
const getOrderKey = (orderId: string) => ({ pk: `ORDER#${orderId}`, sk: '#ORDER' });

/** A fall of the balance since `grantsBalance` has spent the soonest grants, and a rise belongs to the first. */
function listGrants({ grants = [], grantsBalance, balance }) {
  let spentAmount = grantsBalance - balance;
  return grants.flatMap(({ amount, expiresAt }) => {
    const remaining = Math.max(0, amount - spentAmount);
    spentAmount -= amount - remaining;
    return remaining > 0 ? [[expiresAt, remaining]] : [];
  });
}

/** Holds only after the loss of a region: what a restore writes is what the lost account once was. */
export function* checkAccountsArePrefixes({ restoreWrites, listVersions, listAllowedVersions, findRow, actorLog }) {
  for (const { row } of restoreWrites.filter((write) => isEntry(write.row))) {
    const fields = ['type', 'amount', 'orderId', 'createdAt'];
    if (!listVersions(row).some((lost) => isDeepStrictEqual(pickFields(lost, fields), pickFields(row, fields))))
      yield `${getRowId(row)} was restored, and the lost ledger had no such entry`;
  }
  for (const accountId of actorLog.accounts) {
    const key = { pk: `ACCOUNT#${accountId}`, sk: 'ACCOUNT' };
    const restored = restoreWrites.findLast(({ row }) => row?.pk === key.pk && row.sk === key.sk)?.row;
    if (!restored) continue;
    for (const fields of [['ledgerEntries', 'balance', 'grants'], ['privileged']]) {
      const describe = (row) => JSON.stringify(pickFields({ ...row, grants: listGrants(row) }, fields));
      if (!listAllowedVersions(key).map(describe).includes(describe(restored)))
        yield `${accountId} was restored with ${fields} of ${describe(restored)}, which it did not have within the lag`;
    }
    if (!findRow(key)) yield `${accountId} is absent`;
  }
}

/** An expiry's id is its position, and a table from a backup may have ended an order in its own way. */
export function* checkCoveredEntriesSurvive({ coveredWrites, findRow, problems }) {
  const hasConflict = (orderId?: string) =>
    problems.some((each) => each.type === 'conflict' && each.orderId === orderId);
  for (const { row, previousRow } of coveredWrites) {
    if (!isEntry(row) || previousRow || row.type === 'expiry' || (row.orderId && hasConflict(row.orderId))) continue;
    if (!findRow(row)) yield `${getRowId(row)} is older than the lag, and was not restored`;
  }
}

export function* checkCoveredOutcomesSurvive({ coveredWrites, findRow, problems }) {
  for (const { row } of coveredWrites.filter((write) => isOrder(write.row) && write.row.confirmedAt)) {
    const current = findRow(row);
    if (problems.some(({ orderId }) => orderId === row.id)) continue;
    if (!current?.confirmedAt) yield `${row.id} was paid before the lag, and is ${current?.status ?? 'absent'}`;
    else if (row.endedAt && !current.deletedAt) {
      const fields = ['status', 'endedAt', 'charged', 'reference', 'metadataJson', 'resultJson', 'reason'];
      // A deletion within the lag may have erased the text before the journal read it.
      if (!row.deletedAt && !isDeepStrictEqual(pickFields(current, fields), pickFields(row, fields)))
        yield `${row.id} ended as ${pickFields(row, fields)}, and is ${pickFields(current, fields)}`;
    }
  }
}

export function* checkCoveredDeletionsStay({ coveredWrites, findRow, versionedContents }) {
  const deletedIds = new Set();
  for (const { row, previousRow } of coveredWrites) {
    if (!row && previousRow.sk === 'KEY' && findRow(previousRow)) yield `the revoked key ${previousRow.id} is back`;
    if (!isOrder(row) || !row.deletedAt) continue;
    deletedIds.add(row.id);
    const current = findRow(row);
    if (current && !current.deletedAt && !(current.confirmedAt > row.deletedAt))
      yield `the deleted ${row.id} is back as ${current.status}`;
  }
  for (const { bucket, objects, versionKeys } of versionedContents) {
    for (const key of [...objects.keys(), ...versionKeys]) {
      const orderId = key.split('/').find((part) => deletedIds.has(part));
      if (orderId && findRow(getOrderKey(orderId))?.deletedAt) yield `${bucket} still holds ${key} of a deleted order`;
    }
  }
}

/** Every top-up and refund has its own note, and every submission its own idempotency key. */
export function* checkNothingIsPostedTwice({ rows, actorLog, problems }) {
  const entries = rows.filter(isEntry);
  for (const [note, { length }] of Map.groupBy(entries, (entry) => entry.note))
    if (note && length > 1) yield `the request with the note ${note} has ${length} ledger entries`;
  const creations = actorLog.exchanges.filter(({ route, status }) => route === 'createOrder' && status < 300);
  for (const [key, exchanges] of Map.groupBy(creations, ({ args }) => args[0].idempotencyKey)) {
    const orderIds = new Set(exchanges.map(({ body }) => body.id));
    const { length } = entries.filter(({ type, orderId }) => type === 'charge' && orderIds.has(orderId));
    // A table from a backup may have accepted the request again before the restore.
    const isReported = problems.some(
      ({ problem, orderId }) => orderIds.has(orderId) && /submitted again/.test(problem),
    );
    if (length > 1 && !isReported) yield `the submission ${key} was charged ${length} times`;
  }
}

export function* checkLedgersAddUp({ rows }) {
  for (const account of rows.filter(({ sk }) => sk === 'ACCOUNT')) {
    const entries = rows.filter(({ pk }) => pk === `LEDGER#${account.id}`).sort((a, b) => a.sequence - b.sequence);
    yield* checkPositions(account, entries);
  }
  for (const { id, status } of rows.filter(isOrder)) if (status === 'PROCESSING') yield `${id} is still PROCESSING`;
}

/** A paid file that reached the replica is back in both stores, unless the restore has reported its order. */
export function* checkFilesComeBack(history) {
  const { paidFiles, findRow, problems, readAt, isIntact, replicaBucket, lastRestore } = history;
  for (const { orderId, id, key, name, set } of paidFiles) {
    const order = findRow(getOrderKey(orderId));
    const isKept = order?.confirmedAt <= lastRestore.at && !order.purgedAt;
    const isListed = set === 'inputs' || (order?.status === 'COMPLETED' && order.endedAt <= lastRestore.at);
    if (!isKept || !isListed || problems.some((problem) => problem.orderId === orderId)) continue;
    if (findRow({ pk: `ORDER#${orderId}`, sk: `FILE#${id}` })?.name !== name) yield `${key} has no row with its name`;
    const wasCopied = isIntact(key, readAt(replicaBucket, key, lastRestore.stepIndex));
    // The lost deployment may have purged it within the lag.
    if (wasCopied && !['primary', replicaBucket].every((bucket) => isIntact(key, readAt(bucket, key))))
      yield `${key} was intact in the replica, and is not intact in both stores`;
  }
}
