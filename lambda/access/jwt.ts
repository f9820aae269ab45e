import { createRemoteJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from 'jose';
import { ACCOUNT_ID, ACCOUNT_ID_RULE } from '../../contract/ids.ts';
import type { JwtSettings } from '../../contract/settings.ts';
import type { Caller } from '../../contract/types/access.ts';
import { ensureAccount } from '../credits/accounts.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { ApiError, toErrorInfo } from '../lib/errors.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import type { Services } from '../services.ts';

const ISSUER_TIMEOUT_MS = 5000;
/**
 * The minimum interval between JWKS fetches for unknown key ids. It picks up a rotation quickly, and rate-limits
 * requests to the issuer.
 */
const JWKS_COOLDOWN_MS = 1000;
const CLOCK_TOLERANCE_SECONDS = 5;

const createJwtError = (reason: string): ApiError => new ApiError('unauthenticated', `The JWT was refused: ${reason}`);

async function discoverKeySet(issuer: string): Promise<string> {
  const url = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
  const response = await fetch(url, { signal: AbortSignal.timeout(ISSUER_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url} responded with status ${response.status}.`);
  return ((await response.json()) as { jwks_uri: string }).jwks_uri;
}

/** An issuer outage gives a 503, because a 401 would sign the caller out. */
function createKeyResolver(services: Services, jwt: JwtSettings): JWTVerifyGetKey {
  const loadKeySet = memoizeAsync(services.clock, async () => {
    const url = new URL(jwt.jwksUrl ?? (await discoverKeySet(jwt.issuer)));
    return createRemoteJWKSet(url, { timeoutDuration: ISSUER_TIMEOUT_MS, cooldownDuration: JWKS_COOLDOWN_MS });
  });
  return async (header, token) => {
    try {
      return await (await loadKeySet())(header, token);
    } catch (cause) {
      if (cause instanceof errors.JWKSNoMatchingKey || cause instanceof errors.JWKSMultipleMatchingKeys) throw cause;
      throw new ApiError('unavailable', `The key set of issuer ${jwt.issuer} could not be fetched.`, { cause });
    }
  };
}

/** Tries the literal name first, because namespaced claims such as `https://example.com/roles` contain dots. */
function readClaim(claims: JWTPayload, name: string): unknown {
  if (Object.hasOwn(claims, name)) return claims[name];
  let value: unknown = claims;
  for (const segment of name.split('.')) {
    if (typeof value !== 'object' || value === null || !Object.hasOwn(value, segment)) return undefined;
    value = (value as Record<string, unknown>)[segment];
  }
  return value;
}

function assertAudience(claims: JWTPayload, jwt: JwtSettings): void {
  // Cognito's access tokens name their audience in `client_id`, and Clerk's session tokens in `azp`.
  const audience = claims.aud ?? claims.client_id ?? claims.azp;
  if (audience === undefined) {
    if (!jwt.allowMissingAudience) throw createJwtError('it names no audience, and jwt.allowMissingAudience is false');
  } else if (![audience].flat().some((name) => jwt.audience.includes(name as string))) {
    throw createJwtError('it is meant for another audience');
  }
}

function assertSignedIn(claims: JWTPayload, jwt: JwtSettings): void {
  // The first claim is Supabase's.
  const isAnonymous = claims.is_anonymous === true || readClaim(claims, 'firebase.sign_in_provider') === 'anonymous';
  if (isAnonymous && !jwt.allowAnonymous)
    throw createJwtError('its login is anonymous, and jwt.allowAnonymous is false');
  // Clerk's session status.
  if (claims.sts === 'pending' && !jwt.allowPending)
    throw createJwtError('its login is pending, and jwt.allowPending is false');
}

function toCaller(claims: JWTPayload, jwt: JwtSettings): Caller & { accountId: string } {
  assertAudience(claims, jwt);
  assertSignedIn(claims, jwt);
  if (jwt.accountClaim === 'email' && claims.email_verified !== true && claims.email_verified !== 'true') {
    throw createJwtError('its e-mail address is not verified');
  }
  const claim = readClaim(claims, jwt.accountClaim);
  const accountId = Number.isSafeInteger(claim) ? String(claim) : claim;
  if (typeof accountId !== 'string' || !ACCOUNT_ID.test(accountId)) {
    throw createJwtError(`its "${jwt.accountClaim}" claim ${ACCOUNT_ID_RULE}`);
  }
  const staffValues = jwt.staffClaim ? [readClaim(claims, jwt.staffClaim)].flat() : [];
  const staff = staffValues.some((value) => typeof value !== 'object' && String(value) === (jwt.staffValue ?? 'true'));
  return { role: 'account', accountId, staff };
}

export function createJwtVerifier(
  services: Services,
  jwt: JwtSettings,
): (token: string) => Promise<{ caller: Caller; expiresAt: number }> {
  const keys = createKeyResolver(services, jwt);
  return async (token) => {
    const { payload } = await jwtVerify(token, keys, {
      issuer: jwt.issuer,
      algorithms: [...jwt.algorithms],
      requiredClaims: ['exp'],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
      currentDate: new Date(services.clock.now()),
    }).catch((error: unknown) => {
      throw error instanceof ApiError ? error : createJwtError(toErrorInfo(error).message);
    });
    const caller = toCaller(payload, jwt);
    await ensureAccount(services, caller.accountId, payload.iat);
    return { caller, expiresAt: (payload.exp ?? 0) * SECOND_MS };
  };
}
