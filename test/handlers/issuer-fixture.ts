import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { onTestFinished } from 'vitest';
import { createCaller } from '../support/caller.ts';
import { useHarness } from './fixture.ts';

export async function generateSigningKey(kid, alg = 'ES256') {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  return { kid, alg, privateKey, jwk: { ...(await exportJWK(publicKey)), kid, alg } };
}

export async function createIssuerFixture(jwt = {}, kinds = undefined) {
  const issuer = { keys: [await generateSigningKey('first')], isAvailable: true };
  const server = createServer(({ url }, response) => {
    const documents = {
      '/.well-known/openid-configuration': { jwks_uri: `${issuer.url}keys` },
      '/keys': { keys: issuer.keys.map(({ jwk }) => jwk) },
    };
    response.writeHead(issuer.isAvailable ? 200 : 502).end(JSON.stringify(documents[url]));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  issuer.url = `http://127.0.0.1:${server.address().port}/`;
  const harness = await useHarness({ settings: { kinds, jwt: { issuer: issuer.url, audience: 'uploads', ...jwt } } });
  const getDefaultClaims = () => ({
    iss: issuer.url,
    aud: 'uploads',
    sub: 'auth0|42',
    exp: harness.clock.now() / 1000 + 60,
  });
  async function login(claims = {}, { kid, alg, privateKey } = issuer.keys[0]) {
    const token = await new SignJWT({ ...getDefaultClaims(), ...claims })
      .setProtectedHeader({ alg, kid })
      .sign(privateKey);
    return createCaller(harness.transport, token);
  }
  return { harness, issuer, login, getDefaultClaims };
}
