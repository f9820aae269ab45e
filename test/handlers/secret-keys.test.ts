import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { optionalEnvironmentNames } from '../../contract/topology.ts';
import { createCaller } from '../support/caller.ts';
import { startSecretsManager } from '../support/secrets-manager.ts';
import { useHarness } from './fixture.ts';

const generateSecret = () => randomBytes(32).toString('hex');

async function useSecretKeys() {
  const secrets = { 'admin-secret': generateSecret(), 'worker-secret': generateSecret() };
  const secretsManager = await startSecretsManager(secrets);
  onTestFinished(secretsManager[Symbol.dispose]);
  const harness = await useHarness({
    env: {
      [optionalEnvironmentNames.adminKeySecret]: 'admin-secret',
      [optionalEnvironmentNames.workerKeySecret]: 'worker-secret',
      AWS_ENDPOINT_URL_SECRETS_MANAGER: secretsManager.url,
    },
  });
  const [admin, worker] = Object.values(secrets).map((key) => createCaller(harness.transport, key));
  const getStatus = async (key: string) => (await createCaller(harness.transport, key).try('getCaller')).status;
  const countReads = async (action) =>
    (await harness.recordCalls(action)).filter(({ service }) => service === 'secrets_manager').length;
  return { harness, secrets, admin, worker, getStatus, countReads };
}

test('each secret is a key of its role, with no row in the table', async () => {
  const { harness, admin, worker } = await useSecretKeys();
  const calls = await harness.recordCalls(async () => {
    expect(await admin.call('getCaller')).toMatchObject({ role: 'admin' });
    expect(await worker.call('getCaller')).toMatchObject({ role: 'worker' });
  });
  expect(calls.filter(({ service }) => service === 'dynamodb')).toEqual([]);
  expect((await worker.try('listKeys')).status).toBe(403);
});

test('other keys, and the order tokens that the admin secret creates, never read a secret', async () => {
  const { harness, admin, getStatus, countReads } = await useSecretKeys();
  const customer = await harness.createCustomer();
  const { id } = await harness.createUploadedOrder(customer);
  const { token } = await admin.call('createOrderToken', id);
  harness.clock.advance(60_000);
  const useOtherCredentials = async () => {
    const credentials = [customer.key, token, `tg_${generateSecret()}`, `${generateSecret()}.a.b`, 'short'];
    expect(await Promise.all(credentials.map(getStatus))).toEqual([200, 200, 401, 401, 401]);
  };
  expect(await countReads(useOtherCredentials)).toBe(0);
});

test('after a rotation the new key works in 1 s, the old one fails in 10 s, and order tokens stay valid', async () => {
  const { harness, secrets, admin, getStatus } = await useSecretKeys();
  const { id } = await harness.createUploadedOrder(await harness.createCustomer());
  const { token } = await admin.call('createOrderToken', id, { idempotencyKey: 'token-1' });
  const newKey = generateSecret();
  // As `openssl rand -hex 32 > file` leaves it.
  secrets['admin-secret'] = `${newKey}\n`;

  harness.clock.advance(1000);
  expect(await getStatus(newKey)).toBe(200);
  harness.clock.advance(9000);
  expect([await getStatus(admin.key), await getStatus(token)]).toEqual([401, 200]);
  const repeat = await createCaller(harness.transport, newKey).try('createOrderToken', id, {
    idempotencyKey: 'token-1',
  });
  expect(repeat.status).toBe(201);
});

test('deleting a secret revokes its key, and the API refers a revocation to the secret', async () => {
  const { harness, secrets, admin, worker, getStatus } = await useSecretKeys();
  const { keyId } = await worker.call('getCaller');
  expect(await admin.try('revokeKey', keyId)).toMatchObject({
    status: 400,
    body: { detail: expect.stringContaining('changing its secret') },
  });
  secrets['worker-secret'] = { status: 400, type: 'InvalidRequestException' };
  harness.clock.advance(10_000);
  expect([await getStatus(worker.key), await getStatus(admin.key)]).toEqual([401, 200]);
});

test('wrong keys cause at most one read of each secret per second', async () => {
  const { getStatus, countReads } = await useSecretKeys();
  const tryWrongKeys = async () => {
    for (let count = 0; count < 5; count++) expect(await getStatus(generateSecret())).toBe(401);
  };
  expect(await countReads(tryWrongKeys)).toBe(2);
});

test('an unreadable secret gives a 503 for its own key only, and no key is logged', async () => {
  const { harness, secrets, admin, worker, getStatus } = await useSecretKeys();
  secrets['worker-secret'] = { status: 500, type: 'InternalServiceError' };
  expect([await getStatus(worker.key), await getStatus(admin.key)]).toEqual([503, 200]);
  expect(harness.logs).not.toEqual([]);
  expect(JSON.stringify(harness.logs)).not.toMatch(/[0-9a-f]{64}/);
});

test('a value that both secrets hold is only a worker key', async () => {
  const { secrets, worker } = await useSecretKeys();
  secrets['admin-secret'] = worker.key;
  expect(await worker.call('getCaller')).toMatchObject({ role: 'worker' });
});
