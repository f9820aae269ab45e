import { getKeyState, type KeyRow } from '../../contract/api-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import { buildRevocationWrites } from '../access/keys.ts';
import { IS_NEW } from '../aws/expressions.ts';
import type { IdempotencyRow } from '../idempotency/idempotency.ts';
import type { ItemOf } from '../journal/staging.ts';
import type { AccountRow } from '../model/account.ts';
import { writeChange } from '../model/pending-change.ts';
import type { CreationOutcome } from '../orders/create.ts';
import { type RestoreContext, readNote, wasErased } from './context.ts';

const getCreatedOrderId = ({ outcome }: Pick<IdempotencyRow, 'outcome'>): string | undefined =>
  outcome && (JSON.parse(outcome) as Partial<CreationOutcome>).orderId;

export async function restoreRequest(
  { services, reportProblem }: RestoreContext,
  { request }: ItemOf<'request'>,
): Promise<void> {
  const { digest, ...record } = request;
  const key = rowKeys.idempotency(digest);
  if (await services.table.write({ put: { ...key, ...record }, when: IS_NEW })) return;
  const [orderId, localId] = [record, (await services.table.get<IdempotencyRow>(key)) ?? record].map(getCreatedOrderId);
  if (orderId === localId) return;
  const problem = `the order was submitted again before the restore, as ${localId}; cancel or refund one of the two`;
  reportProblem({ type: 'conflict', orderId, problem });
}

/** `item` is the key's revocation if the journal has one. */
export async function restoreKey(context: RestoreContext, { keyId, key }: ItemOf<'key'>): Promise<void> {
  const { services } = context;
  const { table, clock } = services;
  const keys = [rowKeys.key(keyId), rowKeys.keyRevocation(keyId), rowKeys.account(key?.accountId ?? '')];
  const [stored, revocation, account] = (await table.getMany(keys)) as [KeyRow?, object?, AccountRow?];
  if (revocation) return;
  if (!key || wasErased(account, key.createdAt)) {
    await writeChange(services, { revokedKeyId: keyId }, buildRevocationWrites(keyId));
    if (stored) context.countRestored('keys');
    return;
  }
  if (stored || (key.expiresAt ?? Infinity) <= clock.now()) return;
  const { hasLabel, ...fields } = key;
  const row: KeyRow = {
    ...rowKeys.key(keyId),
    ...fields,
    label: hasLabel ? await readNote(context, key.accountId, key) : undefined,
  };
  const change = { accountId: key.accountId, key: getKeyState(row) };
  if (await writeChange(services, change, [{ put: row, when: IS_NEW }])) context.countRestored('keys');
}
