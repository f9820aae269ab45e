import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';

/** A JWT issuer on loopback. Each JWT has a unique `jti`, like a refreshed token. */
export async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keySet = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const server = createServer((_request, response) => response.end(keySet));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return {
    settings: { issuer: url, jwksUrl: url, audience: 'console' },
    signJwt: (sub: string) =>
      new SignJWT({ iss: url, aud: 'console', sub, jti: crypto.randomUUID() })
        .setProtectedHeader({ alg: 'ES256' })
        .setExpirationTime('1h')
        .sign(privateKey),
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}
