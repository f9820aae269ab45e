import { PRIVATE_TEXT } from '../actors/uploads.ts';

/** `ownerStatus` is the HTTP status of a request with the erased account's key. */
export function* checkErasure(
  { actorLog, rows, rowWrites, versionedContents },
  accountId: string,
  ownerStatus: number,
) {
  const { erasure } = rows.find(({ pk }) => pk === `ACCOUNT#${accountId}`);
  if (erasure !== 'done') yield `the erasure of ${accountId} is ${erasure}; expected done`;
  if (ownerStatus !== 401) yield `the key of the erased ${accountId} got ${ownerStatus}; expected 401`;
  const isErasedOrder = (orderId: string) => actorLog.orders.get(orderId)?.accountId === accountId;
  for (const row of rows) {
    const { pk, sk, note, kind, units } = row;
    const isPersonal =
      ((pk === `LEDGER#${accountId}` || (sk === '#ORDER' && row.accountId === accountId)) &&
        Boolean(note || kind || units)) ||
      (sk === 'KEY' && row.accountId === accountId) ||
      (isErasedOrder(pk.replace('ORDER#', '')) && JSON.stringify(row).includes(PRIVATE_TEXT));
    if (isPersonal) yield `${pk} ${sk} still holds data of the erased ${accountId}`;
  }
  const notes = rowWrites.flatMap(({ row }) => (row?.pk === `LEDGER#${accountId}` && row.note) || []);
  for (const { bucket, objects, openUploads, versionKeys } of versionedContents) {
    for (const key of [...objects.keys(), ...openUploads, ...versionKeys]) {
      if (key.split('/').some(isErasedOrder)) yield `${bucket} still holds ${key} of the erased ${accountId}`;
    }
    for (const [key, bytes] of objects) {
      if (notes.some((note) => bytes.includes(note))) yield `${key} still holds a note of the erased ${accountId}`;
    }
  }
}
