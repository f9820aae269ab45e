import { mkdtempDisposable, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generateSource } from 'oazapfts';
import { expect, test } from 'vitest';
import { buildOpenApiDocument } from '../../contract/openapi/document.ts';
import { resolvePackagePath } from '../../localstack/embedded/runner/package-files.ts';
import { useServedHarness } from '../handlers/served-harness.ts';

test('a client generated from the document uploads a file, with null for each optional field', async () => {
  const harness = await useServedHarness();
  const customer = await harness.createCustomer();
  await using directory = await mkdtempDisposable(join(tmpdir(), 'tollgate-generated-'));
  const document = JSON.parse(JSON.stringify(buildOpenApiDocument()));
  await writeFile(join(directory.path, 'api.ts'), await generateSource(document, { optimistic: true }));
  await symlink(resolvePackagePath('node_modules'), join(directory.path, 'node_modules'));
  const api = await import(join(directory.path, 'api.ts'));
  Object.assign(api.defaults, { baseUrl: harness.url, headers: { authorization: `Bearer ${customer.key}` } });

  const buildNulls = ({ properties }) => Object.fromEntries(Object.keys(properties).map((name) => [name, null]));
  const { schema } = document.paths['/v1/orders'].post.requestBody.content['application/json'];
  const file = { ...buildNulls(schema.properties.files.items), name: 'cube.stl', size: 5 };
  const order = await api.createOrder({ ...buildNulls(schema), metadata: { note: null }, files: [file] });
  const { url, method, headers } = order.files[0].upload;
  expect((await fetch(url, { method, headers, body: 'solid' })).status).toBe(200);
  expect(await api.confirmOrder(order.id, { expectedVersion: null })).toMatchObject({
    status: 'PROCESSING',
    order: { metadata: { note: null } },
  });
  expect(await (await fetch((await api.getDownload(order.id, order.files[0].id)).url)).text()).toBe('solid');
});
