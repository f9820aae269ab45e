import { describe, expect, test } from 'vitest';
import { Tollgate as BrowserTollgate } from '../../client/index.ts';
import { Tollgate as NodeTollgate, TollgateError } from '../../client/node/index.ts';
import { routes } from '../../contract/routes.ts';
import { startStubServer } from './stub-server.ts';

describe.each([
  ['node:http', NodeTollgate],
  ['fetch', BrowserTollgate],
])('calls over %s', (_, Tollgate) => {
  test('every route has a method, and ids stay inside their path segment', async () => {
    const { url, received } = await startStubServer(() => ({ json: {} }));
    const tollgate = new Tollgate({ url, key: 'k' });
    for (const [name, { method, path }] of Object.entries(routes)) {
      await tollgate[name](...(path.match(/\{/g) ?? []).map(() => 'a/b?c'));
      expect(received.at(-1)).toMatchObject({ method, url: path.replace(/\{\w+\}/g, 'a%2Fb%3Fc') });
    }
    await expect(tollgate.getOrder('..')).rejects.toThrow('needs a valid {id}');
  });

  test.each([
    ['', ''],
    ['/', ''],
    ['/prod', '/prod'],
    ['/prod/ \n', '/prod'],
  ])('a base URL ending in %j', async (suffix, prefix) => {
    const { url, received } = await startStubServer(() => ({ json: {} }));
    await new Tollgate({ url: url + suffix, key: async () => 'k\r\n' }).getCaller();
    expect(received).toMatchObject([{ url: `${prefix}/v1/me`, headers: { authorization: 'Bearer k' } }]);
  });

  test('a problem becomes a typed error, and is not retried', async () => {
    const json = { code: 'invalid_input', detail: 'kind is unknown', field: 'kind' };
    const { url, received } = await startStubServer(() => ({ status: 400, json }));
    const error = await new Tollgate({ url }).createOrder({ files: [] }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TollgateError);
    expect(error).toMatchObject({ code: 'invalid_input', status: 400, field: 'kind', message: 'kind is unknown' });
    expect(received).toHaveLength(1);
  });

  test('a lost response and a 429 are retried under one idempotency key', async () => {
    const responses = ['drop', { status: 429, headers: { 'retry-after': '0.01' } }, { json: { balance: 5 } }] as const;
    const { url, received } = await startStubServer((_, index) => responses[index]);
    const retried = [];
    const response = await new Tollgate({ url }).addCredits('a', {
      amount: 5,
      onRetry: (error) => retried.push(error),
    });
    expect(response).toEqual({ balance: 5 });
    expect(retried).toMatchObject([{ code: 'network' }, { status: 429, retryAfterMs: 10 }]);
    expect(new Set(received.map(({ headers, body }) => `${headers['idempotency-key']} ${body}`))).toEqual(
      new Set([expect.stringMatching(/^[0-9a-f]{32} \{"amount":5\}$/)]),
    );
  });
});

test('a URL without a scheme is rejected with the reason', () => {
  expect(() => new NodeTollgate({ url: 'localhost:4780' })).toThrow('must start with https:// or http://');
});

test.each([0, Number.NaN])('connections: %d is rejected', (connections) => {
  expect(() => new NodeTollgate({ url: 'http://127.0.0.1', connections })).toThrow('connections must be at least 1');
});

test('a response that is not JSON fails with unexpected_reply', async () => {
  const { url } = await startStubServer(() => ({ text: '<html>' }));
  await expect(new NodeTollgate({ url }).getCaller()).rejects.toMatchObject({ code: 'unexpected_reply' });
});

test('each route sends the idempotency key that its policy requires, and is retried with it', async () => {
  const { url, received } = await startStubServer((_, index) => (index % 2 === 0 ? 'drop' : { json: {} }));
  const tollgate = new NodeTollgate({ url });
  await tollgate.createKey({ role: 'admin' });
  await tollgate.deleteOrder('o');
  await tollgate.cancelOrder('o');
  await tollgate.cancelOrder('o', { idempotencyKey: 'given' });
  await tollgate.getOrder('o', { idempotencyKey: 'unused' });
  const keys = received.map(({ headers }) => headers['idempotency-key']);
  const generated = expect.stringMatching(/^[0-9a-f]{32}$/);
  const firstAttempts = keys.filter((_, index) => index % 2 === 0);
  expect(firstAttempts).toEqual([generated, generated, undefined, 'given', undefined]);
  expect(keys.filter((_, index) => index % 2 === 1)).toEqual(firstAttempts);
});

test('paginate follows cursors, even past an empty page', async () => {
  const pages = [{ items: [1, 2], cursor: 'a+b=' }, { items: [], cursor: 'c' }, { items: [3] }];
  const { url, received } = await startStubServer((_, index) => ({ json: pages[index] }));
  const items = [];
  for await (const item of new NodeTollgate({ url }).paginate('listLedger', 'me', { limit: 2 })) items.push(item);
  expect(items).toEqual([1, 2, 3]);
  expect(received[1].url).toBe('/v1/accounts/me/ledger?limit=2&cursor=a%2Bb%3D');
});

test('confirm polls through WAITING, stops at ALREADY_DONE, and fails at its timeout', async () => {
  const waiting = { status: 'WAITING', missing: ['f'] };
  const responses = [waiting, { status: 'ALREADY_DONE' }, { id: 'o', status: 'COMPLETED' }];
  const { url } = await startStubServer((_, index) => ({ json: responses[index] ?? waiting }));
  const tollgate = new NodeTollgate({ url });
  expect(await tollgate.confirm('o', { expectedVersion: 1 })).toEqual(responses[2]);
  await expect(tollgate.confirm('o', { timeoutMs: 1 })).rejects.toMatchObject({ code: 'upload_incomplete' });
});

test('waitFor ignores the retries option of the client, and stops at a 403 or an abort', async () => {
  const responses = ['drop', { status: 502 }, { json: { status: 'COMPLETED' } }, { status: 403 }] as const;
  const { url } = await startStubServer((_, index) => responses[index] ?? 'drop');
  const tollgate = new NodeTollgate({ url, retries: 1 });
  expect(await tollgate.waitFor('o')).toEqual({ status: 'COMPLETED' });
  await expect(tollgate.waitFor('o')).rejects.toMatchObject({ status: 403 });
  const controller = new AbortController();
  const waiting = tollgate.waitFor('o', { signal: controller.signal, onRetry: () => controller.abort() });
  await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
});
