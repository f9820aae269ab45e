import { rowKeys } from '../../contract/table.ts';
import type { Write } from '../aws/expressions.ts';
import { getShard } from '../aws/listing.ts';
import { digestValues } from '../lib/digest.ts';
import type { OrderEntry, OrderRow } from './order.ts';

/** The round trip through upper case equates ß with ss, and both forms of sigma. */
const foldReference = (reference: string): string =>
  reference.normalize('NFKC').toLowerCase().toUpperCase().toLowerCase().normalize('NFKC').trim();

/** Sharded in `byStatus`. A digest, because normalization can lengthen a reference past the limit of a key. */
export const getReferencePartition = (reference: string): string =>
  `REFERENCE#${digestValues(foldReference(reference))}`;

export const getOwnerReferencePartition = (accountId: string, reference: string): string =>
  `${getReferencePartition(reference)}#${accountId}`;

export function buildReferenceWrites(before: OrderRow | undefined, after: OrderRow): Write[] {
  const { id: orderId, accountId, reference, listSk } = after;
  if (reference === before?.reference) return [];
  const key = rowKeys.referenceEntry(orderId);
  if (reference === undefined) return [{ remove: key }];
  const entry: OrderEntry = {
    ...key,
    orderId,
    listSk,
    ownerPk: getOwnerReferencePartition(accountId, reference),
    statusPk: getShard(getReferencePartition(reference), orderId),
  };
  return [{ put: entry }];
}
