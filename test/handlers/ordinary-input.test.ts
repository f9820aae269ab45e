import { expect, test } from 'vitest';
import { listAllItems } from '../support/caller.ts';
import { useHarness } from './fixture.ts';
import { createIssuerFixture } from './issuer-fixture.ts';

test('any printable subject signs in, is topped up, is listed, and stays apart from the others', async () => {
  const { harness, login } = await createIssuerFixture();
  const subjects = ['a/b+c=', "o'brien", 'x'.repeat(255), 'a', 'a#WAITING', '../a?b=%2F c', '/'];
  for (const sub of subjects) {
    const user = await login({ sub });
    await user.call('getCaller');
    await harness.admin.call('addCredits', sub, { amount: 3 });
    const { id } = await harness.createConfirmedOrder(user);
    expect(await user.call('getAccount', sub)).toMatchObject({ id: sub, balance: 2 });
    expect((await user.call('listOrders')).items.map((order) => order.id)).toEqual([id]);
  }
  const accounts = await listAllItems(harness.admin, 'listAccounts', [], { limit: 1 });
  expect(accounts.map(({ id }) => id).sort()).toEqual(subjects.sort());
  for (const id of ['a ', ' a', 'é']) expect((await harness.admin.try('putAccount', id)).status).toBe(400);
});

test("an id's slash is not taken for the end of a custom domain's base path", async () => {
  const harness = await useHarness();
  await harness.admin.call('putAccount', 'a/b');
  for (const proxy of ['v1/accounts/a/b', 'v1/accounts/a%2Fb']) {
    const path = '/base/v1/accounts/a%2Fb';
    const { body } = await harness.invoke('api', {
      ...{ httpMethod: 'GET', path, resource: '/{proxy+}', pathParameters: { proxy }, requestContext: { path } },
      headers: { authorization: `Bearer ${harness.admin.key}` },
    });
    expect(JSON.parse(body).id).toBe('a/b');
  }
});

test("a type's alias, and an unknown type where only one is allowed, become the allowed type", async () => {
  const kinds = {
    archive: { price: 1, contentTypes: ['application/zip', 'image/*'] },
    study: { price: 1, contentTypes: ['application/dicom'] },
  };
  const customer = await (await useHarness({ settings: { kinds } })).createCustomer();
  async function getType(kind: string, name: string, contentType?: string) {
    const file = { name, size: 1, contentType };
    const { status, body } = await customer.try('createOrder', { kind, files: [file] });
    if (status !== 201) return status;
    const { added } = await customer.call('editFiles', body.id, { add: [file] });
    expect(added[0].upload.headers['content-type']).toBe(body.files[0].contentType);
    return body.files[0].contentType;
  }
  expect(await getType('archive', 'model.zip', 'application/x-zip-compressed')).toBe('application/zip');
  expect(await getType('archive', 'model.exe', 'application/x-zip-compressed')).toBe(400);
  expect(await getType('archive', '00017')).toBe(400);
  expect(await getType('study', '00017')).toBe('application/dicom');
  expect(await getType('study', '1.2.840.113619', '')).toBe('application/dicom');
  expect(await getType('study', 'notes.txt')).toBe(400);
});

test('HEAD answers as GET does, with no body', async () => {
  const { transport } = await useHarness();
  expect(await transport({ method: 'HEAD', path: '/health' })).toMatchObject({ status: 200, text: '' });
  expect(await transport({ method: 'HEAD', path: '/v1/me' })).toMatchObject({ status: 401, text: '' });
});
