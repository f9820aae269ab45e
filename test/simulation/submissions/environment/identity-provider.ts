import { createPrivateKey, createPublicKey, sign } from 'node:crypto';

const ED25519_PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');
const TOKEN_LIFETIME_SECONDS = 86_400;

export const JWT_SETTINGS = {
  issuer: 'https://login.example.com',
  jwksUrl: 'https://login.example.com/jwks',
  audience: 'tollgate',
  staffClaim: 'staff',
};

const encodeJson = (value: object) => Buffer.from(JSON.stringify(value)).toString('base64url');

/** Signs with Ed25519, whose signatures are deterministic. */
export function createIdentityProvider({ random, scheduler }) {
  const key = Buffer.concat([ED25519_PKCS8_PREFIX, random.nextBytes(32)]);
  const privateKey = createPrivateKey({ key, format: 'der', type: 'pkcs8' });
  return {
    serveKeySet: () => Response.json({ keys: [createPublicKey(privateKey).export({ format: 'jwk' })] }),
    issueJwt(claims: { sub: string; staff?: boolean }) {
      const exp = Math.floor(scheduler.now / 1000) + TOKEN_LIFETIME_SECONDS;
      const payload = { ...claims, iss: JWT_SETTINGS.issuer, aud: JWT_SETTINGS.audience, exp, jti: random.nextNonce() };
      const message = `${encodeJson({ alg: 'EdDSA' })}.${encodeJson(payload)}`;
      return `${message}.${sign(null, Buffer.from(message), privateKey).toString('base64url')}`;
    },
  };
}
