import { gunzipSync } from 'node:zlib';
import { Hono } from 'hono';
import { expect, test, vi } from 'vitest';
import { createGateway } from '../../localstack/embedded/runner/gateway.ts';
import { FunctionTimeoutError, MAX_PAYLOAD_BYTES } from '../../localstack/embedded/runner/local-function.ts';

function createFixture(proxyResult: object = { statusCode: 204, body: '' }) {
  const api = vi.fn().mockResolvedValue(proxyResult);
  const confirm = vi.fn().mockResolvedValue(proxyResult);
  const gateway = createGateway({ api: { invoke: api }, confirm: { invoke: confirm } }, new Hono());
  const sendRequest = (path: string, init: RequestInit = {}) =>
    gateway.request(`http://127.0.0.1:4780${path}`, { ...init, headers: { host: '127.0.0.1:4780', ...init.headers } });
  return { api, confirm, sendRequest };
}

test('a request becomes a REST API proxy event', async () => {
  const { api, sendRequest } = createFixture();
  await sendRequest('/v1/accounts/a%7Cb?x=1&x=2&y=a%20b', { method: 'PUT', headers: { 'X-Extra': 'e' }, body: '"ü"' });
  expect(api.mock.calls[0][0]).toMatchObject({
    resource: '/{proxy+}',
    path: '/v1/accounts/a%7Cb',
    httpMethod: 'PUT',
    headers: { 'x-extra': 'e', 'x-forwarded-proto': 'http' },
    multiValueHeaders: { 'x-extra': ['e'] },
    queryStringParameters: { x: '2', y: 'a b' },
    multiValueQueryStringParameters: { x: ['1', '2'], y: ['a b'] },
    requestContext: { stage: 'local', path: '/v1/accounts/a%7Cb', domainName: '127.0.0.1:4780' },
    body: '"ü"',
    isBase64Encoded: false,
  });
});

test('only a POST to confirm goes to the confirm function', async () => {
  const { api, confirm, sendRequest } = createFixture();
  await sendRequest('/v1/orders/o1/confirm', { method: 'POST' });
  await sendRequest('/v1/orders/o1/confirm', { method: 'OPTIONS' });
  await sendRequest('/');
  expect(confirm.mock.calls).toMatchObject([
    [{ pathParameters: { id: 'o1' }, body: null, queryStringParameters: null }],
  ]);
  expect(api.mock.calls).toMatchObject([[{ httpMethod: 'OPTIONS' }], [{ resource: '/' }]]);
});

test('a response keeps its status, headers and bytes', async () => {
  const { sendRequest } = createFixture({
    statusCode: 201,
    headers: { etag: 'e' },
    multiValueHeaders: { vary: ['a', 'b'] },
    body: '/wA=',
    isBase64Encoded: true,
  });
  const response = await sendRequest('/');
  expect([response.status, response.headers.get('etag'), response.headers.get('vary')]).toEqual([201, 'e', 'a, b']);
  expect([...new Uint8Array(await response.arrayBuffer())]).toEqual([255, 0]);
});

test('a large response is compressed only if the client accepts gzip', async () => {
  const body = JSON.stringify('x'.repeat(100_000));
  const { sendRequest } = createFixture({ statusCode: 200, headers: { 'content-type': 'application/json' }, body });
  expect(await (await sendRequest('/')).text()).toBe(body);
  const compressed = await sendRequest('/', { headers: { 'accept-encoding': 'gzip' } });
  expect(gunzipSync(await compressed.arrayBuffer()).toString()).toBe(body);
});

test.each([
  ['its body', 'x'.repeat(MAX_PAYLOAD_BYTES + 1)],
  ['its event', '"'.repeat(MAX_PAYLOAD_BYTES / 2)],
])('a request is rejected when %s exceeds 6 MB', async (_, body) => {
  const { api, sendRequest } = createFixture();
  expect(await (await sendRequest('/v1/orders', { method: 'POST', body })).json()).toMatchObject({ code: 'too_large' });
  expect(api).not.toHaveBeenCalled();
});

test.each([
  [new Error('a secret'), 502],
  [new FunctionTimeoutError('a secret'), 504],
])('a function that fails with %o gives %i', async (error, status) => {
  const { api, sendRequest } = createFixture();
  api.mockRejectedValue(error);
  const response = await sendRequest('/');
  expect(response.status).toBe(status);
  expect(await response.text()).not.toContain('secret');
});

test.each([
  ['localhost:1234', 204],
  ['LOCALHOST', 204],
  ['example.com', 403],
  ['localhost.example.com:4780', 403],
  ['127.0.0.1.example.com', 403],
])('the Host header %s gives %i', async (host, status) => {
  expect((await createFixture().sendRequest('/', { headers: { host } })).status).toBe(status);
});
