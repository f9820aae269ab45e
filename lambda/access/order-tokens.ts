import { getTokensPartition, type KeyRow, type KeyScope } from '../../contract/api-keys.ts';
import type { Caller, OrderToken, OrderTokenSummary } from '../../contract/types/access.ts';
import type { BodyOf, Page, PageQuery } from '../../contract/types/api.ts';
import { listRows, mapPage } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import { createNotFoundError } from '../lib/errors.ts';
import { readOrder } from '../model/order-queries.ts';
import type { Services } from '../services.ts';
import { issueKey, removeKey } from './keys.ts';

const DEFAULT_TOKEN_SECONDS = 86_400;

function toTokenSummary({ id, allowEdits = false, createdAt, expiresAt = createdAt }: KeyRow): OrderTokenSummary {
  return { id, allowEdits, createdAt: toIsoString(createdAt), expiresAt: toIsoString(expiresAt) };
}

export async function createOrderToken(
  services: Services,
  caller: Caller,
  orderId: string,
  { expiresInSeconds = DEFAULT_TOKEN_SECONDS, allowEdits = false }: BodyOf<'createOrderToken'>,
  idempotency: Idempotency,
): Promise<OrderToken> {
  const { accountId } = await readOrder(services, caller, orderId);
  const expiresAt = services.clock.now() + expiresInSeconds * SECOND_MS;
  const scope: KeyScope = { role: 'order', accountId, orderId, allowEdits, expiresAt, madeBy: caller.keyId };
  return issueKey(services, scope, idempotency, (row, token) => ({ ...toTokenSummary(row), token }));
}

export async function listOrderTokens(
  services: Services,
  caller: Caller,
  orderId: string,
  query: PageQuery,
): Promise<Page<OrderTokenSummary>> {
  const { table, clock } = services;
  await readOrder(services, caller, orderId);
  const page = await listRows<KeyRow>(table, { ...query, index: 'byOwner', partitions: [getTokensPartition(orderId)] });
  // DynamoDB takes days to delete an expired row.
  const items = page.items.filter(({ expiresAt = 0 }) => expiresAt > clock.now());
  return mapPage({ ...page, items }, toTokenSummary);
}

export async function revokeOrderToken(
  services: Services,
  caller: Caller,
  { id: orderId, tokenId }: { id: string; tokenId: string },
  idempotency: Idempotency,
): Promise<undefined> {
  await readOrder(services, caller, orderId);
  if (!(await removeKey(services, tokenId, { orderId }, idempotency))) throw createNotFoundError('token of this order');
}
