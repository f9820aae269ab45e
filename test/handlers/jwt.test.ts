import { UnsecuredJWT } from 'jose';
import { expect, test } from 'vitest';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { createCaller } from '../support/caller.ts';
import { createIssuerFixture, generateSigningKey } from './issuer-fixture.ts';

const getAuthStatus = async (caller) => (await (await caller).try('getCaller')).status;

test('the account is created on first use and charged normally', async () => {
  const { harness, login } = await createIssuerFixture();
  const user = await login();
  const { id } = await harness.createUploadedOrder(user);
  expect((await user.try('confirmOrder', id)).status).toBe(402);
  await harness.admin.call('addCredits', 'auth0|42', { amount: 2 });
  await user.call('confirmOrder', id);
  expect(await user.call('getAccount', 'auth0|42')).toMatchObject({ balance: 1 });
  expect((await (await login({ sub: 'auth0|43' })).try('getOrder', id)).status).toBe(404);
  expect((await user.try('listAccounts')).status).toBe(403);
});

test('staff are not charged, and only staffValue grants staff status', async () => {
  const { harness, login } = await createIssuerFixture({
    accountClaim: 'org_id',
    staffClaim: 'cognito:groups',
    staffValue: 'staff',
  });
  const staff = await login({ org_id: 7, 'cognito:groups': ['beta', 'staff'] });
  expect(await harness.createConfirmedOrder(staff)).toMatchObject({ accountId: '7', charged: 0 });
  const nonStaffUser = await login({ org_id: 7, 'cognito:groups': ['staffing'] });
  expect((await nonStaffUser.try('confirmOrder', (await harness.createUploadedOrder(nonStaffUser)).id)).status).toBe(
    402,
  );
});

test('a wrong audience, issuer, algorithm, signature or account claim is refused', async () => {
  const { harness, issuer, login, getDefaultClaims } = await createIssuerFixture();
  issuer.keys.push(await generateSigningKey('unlisted-algorithm', 'ES384'));
  const symmetricKey = { kid: 'first', alg: 'HS256', privateKey: Buffer.from(JSON.stringify(issuer.keys[0].jwk)) };
  const invalidCallers = {
    audience: login({ aud: 'other', client_id: 'uploads' }),
    noAudience: login({ aud: undefined }),
    issuer: login({ iss: 'https://other.example.com/' }),
    neverExpires: login({ exp: undefined }),
    noAccount: login({ sub: undefined }),
    invalidAccountId: login({ sub: 'a\nb' }),
    algorithm: login({}, issuer.keys[1]),
    publicKeyAsSecret: login({}, symmetricKey),
    signature: login({}, await generateSigningKey('first')),
    unsigned: createCaller(harness.transport, new UnsecuredJWT(getDefaultClaims()).encode()),
  };
  for (const [caseName, caller] of Object.entries(invalidCallers))
    expect(await getAuthStatus(caller), caseName).toBe(401);
  expect((await harness.admin.call('listAccounts')).items).toEqual([]);
  expect(await getAuthStatus(login({ aud: ['other', 'uploads'] }))).toBe(200);
  expect(await getAuthStatus(login({ aud: undefined, client_id: 'uploads' }))).toBe(200);
  expect(await getAuthStatus(login({ aud: undefined, azp: 'uploads' }))).toBe(200);
});

test('an email claim identifies an account only if it is verified', async () => {
  const { login } = await createIssuerFixture({ accountClaim: 'email' });
  expect(await getAuthStatus(login({ email: 'a@example.com', email_verified: false }))).toBe(401);
  expect(await getAuthStatus(login({ email: 'a@example.com', email_verified: true }))).toBe(200);
});

test.each([
  { setting: 'allowAnonymous', claims: { is_anonymous: true } },
  { setting: 'allowAnonymous', claims: { firebase: { sign_in_provider: 'anonymous' } } },
  { setting: 'allowPending', claims: { sts: 'pending' } },
  { setting: 'allowMissingAudience', claims: { aud: undefined } },
])('$claims is refused, and creates no account, unless $setting is set', async ({ setting, claims }) => {
  const strict = await createIssuerFixture();
  expect((await (await strict.login(claims)).try('getCaller')).body).toMatchObject({
    status: 401,
    detail: expect.stringContaining(setting),
  });
  expect((await strict.harness.admin.call('listAccounts')).items).toEqual([]);
  const lenient = await createIssuerFixture({ [setting]: true });
  expect(await getAuthStatus(lenient.login(claims))).toBe(200);
  expect(await getAuthStatus(lenient.login({ ...claims, aud: 'other' }))).toBe(401);
});

test('any audience in the list is accepted', async () => {
  const { login } = await createIssuerFixture({ audience: ['https://a.example', 'https://b.example'] });
  expect(await getAuthStatus(login({ aud: undefined, azp: 'https://b.example' }))).toBe(200);
  expect(await getAuthStatus(login({ aud: undefined, azp: 'https://b.exampl' }))).toBe(401);
});

test('a claim is found by its literal name, or else by a dotted path', async () => {
  const { login } = await createIssuerFixture({
    accountClaim: 'app_metadata.org',
    staffClaim: 'https://example.com/staff',
  });
  const nested = await login({ app_metadata: { org: 'acme' }, 'https://example.com/staff': true });
  expect(await nested.call('getCaller')).toMatchObject({ accountId: 'acme', staff: true });
  expect(await getAuthStatus(login({ app_metadata: 'acme', user_metadata: { org: 'acme' } }))).toBe(401);
});

test.each(['accountClaim', 'staffClaim'])('%s may not name a claim that users can edit', (setting) => {
  const jwt = { issuer: 'https://login.example', audience: 'a', [setting]: 'user_metadata.role' };
  expect(() => resolveSettings({ jwt })).toThrow(`jwt.${setting}: must not be under user_metadata`);
});

test('an order that staff create stays free when its files come through a token', async () => {
  const { harness, login } = await createIssuerFixture(
    { staffClaim: 'staff' },
    { default: { price: 1, pricePerFile: 2 } },
  );
  const staff = await login({ staff: true });
  const { id } = await staff.call('createOrder', { draft: true, files: [] });
  const tokenCaller = createCaller(
    harness.transport,
    (await staff.call('createOrderToken', id, { allowEdits: true })).token,
  );
  await harness.put((await tokenCaller.call('editFiles', id, { add: [{ name: 'a', size: 1 }] })).added[0].upload, 'a');
  expect((await tokenCaller.call('confirmOrder', id)).order).toMatchObject({ price: 3, charged: 0, waived: true });
});

test('a token request repeated under a refreshed JWT returns the same token', async () => {
  const { harness, login } = await createIssuerFixture();
  const { id } = await harness.createUploadedOrder(await login());
  const createToken = async (jti) => (await login({ jti })).call('createOrderToken', id, { idempotencyKey: 'link' });
  expect(await createToken('first')).toEqual(await createToken('second'));
});

test('an expired JWT is rejected', async () => {
  const { harness, login } = await createIssuerFixture();
  const user = await login();
  harness.clock.advance(59_000);
  expect(await getAuthStatus(user)).toBe(200);
  harness.clock.advance(7000);
  expect(await getAuthStatus(user)).toBe(401);
});

test('after key rotation the new signing key is accepted and the old one is rejected', async () => {
  const { issuer, login } = await createIssuerFixture();
  const [oldKey] = issuer.keys;
  expect(await getAuthStatus(login())).toBe(200);
  issuer.keys = [await generateSigningKey('second')];
  await expect.poll(() => getAuthStatus(login()), { timeout: 20_000 }).toBe(200);
  expect(await getAuthStatus(login({}, oldKey))).toBe(401);
});

test('an unavailable issuer causes 503, not 401, and the failure is not cached', async () => {
  const { issuer, login } = await createIssuerFixture();
  issuer.isAvailable = false;
  expect(await getAuthStatus(login())).toBe(503);
  issuer.isAvailable = true;
  expect(await getAuthStatus(login())).toBe(200);
});
