import { createHash, randomBytes } from 'node:crypto';
import { buildListSortKey, JOURNAL_PARTITION, type RowKey, rowKeys } from './table.ts';
import type { Role } from './types/access.ts';

export const KEYS_PARTITION = 'KEYS';

export const getTokensPartition = (orderId: string): string => `TOKENS#${orderId}`;

export interface KeyScope {
  role: Role;
  accountId?: string;
  label?: string;
  orderId?: string;
  allowEdits?: boolean;
  expiresAt?: number;
  /** The id of the key that created this order token. Revoking that key invalidates the token. */
  madeBy?: string;
}

export interface KeyRow extends RowKey, KeyScope {
  id: string;
  hash: string;
  createdAt: number;
  ownerPk?: string;
  listSk?: string;
  ttl?: number;
}

/** What the journal keeps of a key. Its label is stored apart, where an erasure can reach it. */
export type KeyState = Omit<KeyRow, 'label' | keyof RowKey> & { hasLabel?: boolean };

export function getKeyState({ pk: _pk, sk: _sk, label, ...key }: KeyRow): KeyState {
  return { ...key, hasLabel: label !== undefined || undefined };
}

/** The rows of a key that is written directly to the table: its own, and the journal's pending change. */
export function listKeyItems(row: KeyRow): RowKey[] {
  const pendingChange = { at: row.createdAt, change: { key: getKeyState(row) } };
  return [row, { pk: `${JOURNAL_PARTITION}#0`, sk: buildListSortKey(row.createdAt, row.id), ...pendingChange }];
}

/** A key holds 192 random bits, so a fast hash is enough. */
export const hashKey = (key: string): string => createHash('sha256').update(key).digest('hex');

export function parseKeyId(key: string): string | undefined {
  const [, id] = /^tg_([0-9a-f]{16})[0-9a-f]{48}$/.exec(key) ?? [];
  return id && `key_${id}`;
}

/** The format of a key in Secrets Manager, which cannot generate a prefix. A JWT never matches, as it has dots. */
export const SECRET_KEY_FORMAT = /^[\w-]{32,256}$/;

/** A key in Secrets Manager has no row. Its id changes on rotation, as it scopes records encrypted with the key. */
export const getSecretKeyId = (key: string): string => `secret_${hashKey(key).slice(0, 16)}`;

export const isSecretKeyId = (keyId: string): boolean => keyId.startsWith('secret_');

/** In the contract, because the deploy script writes the first admin key directly to the table. */
export function generateKey(scope: KeyScope, now: number): { key: string; row: KeyRow } {
  const random = randomBytes(32).toString('hex');
  const key = `tg_${random}`;
  const id = `key_${random.slice(0, 16)}`;
  const ttl = scope.expiresAt && { ttl: Math.ceil(scope.expiresAt / 1000) };
  const indexKeys = {
    ownerPk: scope.orderId ? getTokensPartition(scope.orderId) : KEYS_PARTITION,
    listSk: buildListSortKey(now, id),
  };
  return { key, row: { ...rowKeys.key(id), ...scope, ...ttl, ...indexKeys, id, hash: hashKey(key), createdAt: now } };
}
