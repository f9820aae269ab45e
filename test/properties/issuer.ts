import { once } from 'node:events';
import { createServer } from 'node:http';
import { CompactSign, exportJWK, generateKeyPair } from 'jose';

/** Starts a loopback JWT issuer that signs arbitrary text as the claims. */
export async function startIssuer() {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keySet = JSON.stringify({ keys: [{ ...(await exportJWK(publicKey)), kid: 'one' }] });
  const server = createServer((_, response) => response.end(keySet));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const header = { alg: 'ES256', kid: 'one', typ: 'JWT' };
  return {
    header,
    jwt: { issuer, audience: 'uploads', jwksUrl: `${issuer}/keys`, staffClaim: 'staff' },
    sign: (claims: string) => new CompactSign(Buffer.from(claims)).setProtectedHeader(header).sign(privateKey),
    close: () => server.close().closeAllConnections(),
  };
}
