import { timingSafeEqual } from 'node:crypto';
import {
  getSecretKeyId,
  hashKey,
  isSecretKeyId,
  type KeyRow,
  parseKeyId,
  SECRET_KEY_FORMAT,
} from '../../contract/api-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import type { Caller } from '../../contract/types/access.ts';
import { ApiError } from '../lib/errors.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import type { AccountRow } from '../model/account.ts';
import type { Services } from '../services.ts';

export type Authenticate = (authorization: string | undefined) => Promise<Caller>;

interface VerifiedCredential {
  caller: Caller;
  expiresAt?: number;
}

/** The maximum time for which a revoked key is still accepted. */
const CACHE_MS = 10_000;
const MAX_CACHED_CREDENTIALS = 5000;

const matchesHash = (key: string, hash: string): boolean =>
  timingSafeEqual(Buffer.from(hash), Buffer.from(hashKey(key)));

const createUnknownKeyError = (): ApiError =>
  new ApiError('unauthenticated', 'The key is unknown, or has been revoked.');

/** The secret is the only record of its key, so the key survives a restored table and is revoked by rotation. */
async function verifySecretKey({ keySecrets }: Services, candidate: string): Promise<VerifiedCredential> {
  const results = await Promise.allSettled(keySecrets.map(async ({ role, read }) => ({ role, ...(await read()) })));
  // If both secrets hold one value, the last has the lesser role.
  const match = results
    .flatMap((result) => (result.status === 'fulfilled' ? result.value : []))
    .findLast(({ key }) => key && matchesHash(candidate, hashKey(key)));
  if (match)
    return { caller: { role: match.role, keyId: getSecretKeyId(candidate) }, expiresAt: match.readAt + CACHE_MS };
  // An unreadable secret may hold this key, and a 401 would tell the caller to discard it.
  throw results.find((result) => result.status === 'rejected')?.reason ?? createUnknownKeyError();
}

async function verifyKey({ table, clock }: Services, keyId: string, key: string): Promise<VerifiedCredential> {
  const row = await table.get<KeyRow>(rowKeys.key(keyId));
  if (!row || !matchesHash(key, row.hash)) throw createUnknownKeyError();
  const { role, accountId, orderId, allowEdits, expiresAt } = row;
  if (expiresAt !== undefined && expiresAt <= clock.now())
    throw new ApiError('unauthenticated', 'The token has expired.');
  // Routine rotation of a secret must not invalidate the tokens that customers hold.
  const creatorId = row.madeBy && !isSecretKeyId(row.madeBy) ? row.madeBy : undefined;
  const [creator, account] = await Promise.all([
    creatorId && table.get(rowKeys.key(creatorId)),
    accountId ? table.get<AccountRow>(rowKeys.account(accountId)) : undefined,
  ]);
  if (creatorId && !creator) throw new ApiError('unauthenticated', 'The key that created this token has been revoked.');
  if (account?.erasure || row.createdAt <= (account?.erasedAt ?? -1)) {
    throw new ApiError('unauthenticated', 'The account of this credential has been erased.');
  }
  return { caller: { role, keyId, accountId, orderId, allowEdits }, expiresAt };
}

export const parseCredential = (authorization = ''): string | undefined =>
  /^bearer +(\S+)$/i.exec(authorization.trim())?.[1];

export function createAuthenticator(services: Services): Authenticate {
  const { clock, settings } = services;
  const cache = new Map<string, { caller: Caller; expiresAt: number }>();
  const { jwt } = settings;
  const loadJwtVerifier =
    jwt && memoizeAsync(clock, async () => (await import('./jwt.ts')).createJwtVerifier(services, jwt));

  async function verify(credential: string): Promise<VerifiedCredential> {
    const keyId = parseKeyId(credential);
    if (keyId) return verifyKey(services, keyId, credential);
    if (services.keySecrets.length > 0 && SECRET_KEY_FORMAT.test(credential))
      return verifySecretKey(services, credential);
    if (!loadJwtVerifier) throw new ApiError('unauthenticated', 'The credential is not a Tollgate key.');
    return (await loadJwtVerifier())(credential);
  }

  return async (authorization) => {
    const credential = parseCredential(authorization);
    if (!credential) throw new ApiError('unauthenticated', 'Send the header "Authorization: Bearer KEY".');
    const now = clock.now();
    const cached = cache.get(credential);
    if (cached && now < cached.expiresAt) return cached.caller;
    const { caller, expiresAt = Infinity } = await verify(credential);
    if (cache.size >= MAX_CACHED_CREDENTIALS) cache.clear();
    cache.set(credential, { caller, expiresAt: Math.min(now + CACHE_MS, expiresAt) });
    return caller;
  };
}
