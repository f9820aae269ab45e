import {
  generateKey,
  getKeyState,
  isSecretKeyId,
  KEYS_PARTITION,
  type KeyRow,
  type KeyScope,
} from '../../contract/api-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import type { Key, KeyRole } from '../../contract/types/access.ts';
import type { BodyOf, Page, PageQuery, ReplyOf } from '../../contract/types/api.ts';
import { type Condition, EXISTS, type Write } from '../aws/expressions.ts';
import { listRows, mapPage } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { toIsoString } from '../lib/clock.ts';
import { createInvalidError, createNotFoundError } from '../lib/errors.ts';
import { assertNotErased, readAccount } from '../model/account.ts';
import { writeChange } from '../model/pending-change.ts';
import type { Services } from '../services.ts';

function toKeyResponse({ id, role, accountId, label, createdAt }: KeyRow): Key {
  return { id, role: role as KeyRole, accountId, label, createdAt: toIsoString(createdAt) };
}

/** Stores a new key or order token, and returns the response that shows its secret. */
export async function issueKey<Response>(
  services: Services,
  scope: KeyScope,
  idempotency: Idempotency,
  buildResponse: (row: KeyRow, secret: string) => Response,
): Promise<Response> {
  const { key, row } = generateKey(scope, services.clock.now());
  const response = buildResponse(row, key);
  const change = { accountId: row.accountId, key: getKeyState(row) };
  await writeChange(services, change, [{ put: row }], { idempotency, outcome: response });
  return response;
}

export async function createKey(
  services: Services,
  scope: BodyOf<'createKey'>,
  idempotency: Idempotency,
): Promise<ReplyOf<'createKey'>> {
  if (scope.role !== 'account' && scope.accountId)
    throw createInvalidError('accountId', `does not apply to the role ${scope.role}`);
  if (scope.role === 'account' && !scope.accountId)
    throw createInvalidError('accountId', 'is required for an account key');
  if (scope.accountId) assertNotErased(await readAccount(services, scope.accountId));
  return issueKey(services, scope, idempotency, (row, key) => ({ ...toKeyResponse(row), key }));
}

export async function listKeys(services: Services, query: PageQuery): Promise<Page<Key>> {
  const page = await listRows<KeyRow>(services.table, { ...query, index: 'byOwner', partitions: [KEYS_PARTITION] });
  return mapPage(page, toKeyResponse);
}

/** The tombstone keeps a restore from bringing the key back. */
export function buildRevocationWrites(keyId: string, when?: Condition): Write[] {
  return [{ remove: rowKeys.key(keyId), when }, { put: rowKeys.keyRevocation(keyId) }];
}

/** Resolves to false unless the key's row meets `when`. */
export function removeKey(
  services: Services,
  keyId: string,
  when: Condition,
  idempotency: Idempotency,
): Promise<boolean> {
  return writeChange(services, { revokedKeyId: keyId }, buildRevocationWrites(keyId, when), { idempotency });
}

export async function revokeKey(services: Services, keyId: string, idempotency: Idempotency): Promise<undefined> {
  if (isSecretKeyId(keyId))
    throw createInvalidError('id', 'names a key in Secrets Manager, which is revoked by changing its secret');
  if (!(await removeKey(services, keyId, EXISTS, idempotency))) throw createNotFoundError('key');
}
