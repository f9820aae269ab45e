import { HOUR } from '../engine/scheduler.ts';

const REFUND_GRACE_MS = 7 * 24 * HOUR;

/** Each entry as it was first written, before any erasure, with its final position and the invocation that wrote it. */
function listEntries({ rows, rowWrites }, accountId: string) {
  const pk = `LEDGER#${accountId}`;
  const creations = new Map(
    rowWrites.filter(({ row, previousRow }) => row?.pk === pk && !previousRow).map((write) => [write.row.sk, write]),
  );
  return rows
    .filter((row) => row.pk === pk)
    .map((row) => ({ ...creations.get(row.sk).row, ...row, invocation: creations.get(row.sk).invocation }))
    .sort((a, b) => a.sequence - b.sequence);
}

export function* checkPositions({ id: accountId, balance, ledgerEntries }, entries) {
  let total = 0;
  for (const [index, { id, amount, sequence, balanceAfter, createdAt }] of entries.entries()) {
    total += amount;
    if (sequence !== index + 1) yield `${id} has the sequence ${sequence}; expected ${index + 1}`;
    if (balanceAfter !== total || total < 0) yield `${id} has balanceAfter ${balanceAfter}; the sum is ${total}`;
    if (createdAt < entries[index - 1]?.createdAt) yield `${id} is dated before its predecessor`;
  }
  if (balance !== total || ledgerEntries !== entries.length)
    yield `${accountId} has ${balance} after ${ledgerEntries} entries; its ledger has ${total} after ${entries.length}`;
}

/** Tracks every single credit by its expiry time, which is `Infinity` if it has none. */
function* checkExpiries({ exchanges }, entries) {
  const topUps = exchanges.filter(({ route }) => route === 'addCredits').map(({ args }) => args[1]);
  const spentByOrderId = new Map<string, number[]>();
  const credits: number[] = [];
  for (const { id, type, amount, note, orderId, expiresAt, createdAt, invocation } of entries) {
    credits.sort((a, b) => a - b || 0);
    if (type === 'expiry') {
      const expiredCount = credits.filter((time) => time === expiresAt).length;
      if (expiredCount !== -amount) yield `${id} expired ${-amount} credits; expected ${expiredCount}`;
      credits.splice(0, expiredCount);
      continue;
    }
    if (createdAt < invocation.startedAt) yield `${id} is dated before ${invocation.label} started`;
    if (credits[0] <= createdAt) yield `${id} follows an expiry that has no ledger entry`;
    if (amount <= 0) spentByOrderId.set(orderId, credits.splice(0, -amount));
    else if (type === 'refund') {
      const returned = spentByOrderId.get(orderId).splice(-amount);
      credits.push(...returned.map((time) => (time > createdAt ? time : createdAt + REFUND_GRACE_MS)));
    } else {
      const topUp = topUps.find((request) => request.note === note);
      credits.push(...Array(amount).fill(topUp.expiresAt ? Date.parse(topUp.expiresAt) : Infinity));
    }
  }
}

/** Sequence numbers are consecutive, each `balanceAfter` is the running sum, and expired credit is never spent. */
export function* checkLedger(history) {
  for (const account of history.rows.filter(({ sk }) => sk === 'ACCOUNT')) {
    const entries = listEntries(history, account.id);
    yield* checkPositions(account, entries);
    yield* checkExpiries(history.actorLog, entries);
  }
}
