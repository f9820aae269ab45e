import { randomUUID } from 'node:crypto';
import * as fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { routes } from '../../contract/routes.ts';
import { bodySchemas, querySchemas } from '../../contract/schemas/requests.ts';
import { namedSchemas, responseSchemas } from '../../contract/schemas/responses.ts';
import { createCaller } from '../support/caller.ts';
import { createTestHarness } from '../support/harness.ts';
import { applyMutation, buildNestedJson, edgeCaseJson, edgeCaseText, mutation } from './arbitraries.ts';
import { assertProperty } from './assert-property.ts';
import { createExampleRequests, settings } from './examples.ts';
import { startIssuer } from './issuer.ts';
import { recordWrites } from './record-writes.ts';

const issuer = await startIssuer();
const harness = await createTestHarness({ settings: { ...settings, jwt: issuer.jwt } });
const examples = await createExampleRequests(harness);
afterAll(() => Promise.all([harness.close(), issuer.close()]));

const routeNames = Object.keys(routes);
const encodeBase64url = (text: string) => Buffer.from(text).toString('base64url');
const encodePathSegment = (text: string) => encodeURIComponent(text.toWellFormed());

/** Asserts that the response matches its schema, or is a 4xx problem that caused no write. */
async function sendRequest(name: string, { ids = [], query, body, text = JSON.stringify(body), headers }) {
  const segments = [...ids];
  const path = `${routes[name].path.replace(/{\w+}/g, () => segments.shift())}?${new URLSearchParams(query)}`;
  const request = {
    method: routes[name].method,
    path,
    body: text,
    headers: { 'idempotency-key': randomUUID(), ...headers },
  };
  const { result: response, writeOperations } = await recordWrites(harness, () => harness.admin.raw(request));
  expect(response.status, JSON.stringify(harness.logs.at(-1))).toBeLessThan(500);
  if (response.status >= 300) {
    expect(namedSchemas.Problem.safeParse(response.body).error).toBeUndefined();
    expect(writeOperations).toEqual([]);
  } else expect(responseSchemas[name].safeParse(response.body).error).toBeUndefined();
  return response;
}

/**
 * Sends mutations of a route's valid request. An accepted one may consume its order, so the example is then recreated.
 */
async function fuzzRequest(name: string, runCount: number, arbitrary, change: (example, value) => object) {
  let example = await examples[name]();
  await assertProperty(
    runCount,
    fc.property(arbitrary, async (value) => {
      const { status } = await sendRequest(name, { ...example, ...change(example, value) });
      if (status < 300) example = await examples[name]();
    }),
  );
}

test('the unmodified example requests are valid', async () => {
  for (const name of routeNames) {
    const example = await examples[name]();
    expect((await sendRequest(name, example)).status, name).toBe(example.expectedStatus ?? routes[name].status ?? 200);
  }
});

describe('a body', () => {
  test.each(Object.keys(bodySchemas))('with one mutation causes no server error in %s', (name) =>
    fuzzRequest(name, 20, mutation, ({ body }, change) => ({ text: applyMutation(body, change) })),
  );

  test.each(Object.keys(bodySchemas))('that is truncated or arbitrary causes no server error in %s', (name) =>
    fuzzRequest(name, 10, fc.oneof(fc.nat(200), edgeCaseText, edgeCaseJson), ({ body }, value) => ({
      text: typeof value === 'number' ? JSON.stringify(body).slice(0, value) : value,
    })),
  );

  test('with the deepest result that is accepted leaves an order that can be read and listed', async () => {
    let [acceptedDepth, rejectedDepth] = [1, 10_000];
    while (rejectedDepth - acceptedDepth > 1) {
      const depth = Math.floor((acceptedDepth + rejectedDepth) / 2);
      const { ids } = await examples.completeOrder();
      const { status } = await sendRequest('completeOrder', { ids, text: `{"result":${buildNestedJson(depth)}}` });
      [acceptedDepth, rejectedDepth] = status === 200 ? [depth, rejectedDepth] : [acceptedDepth, depth];
      expect((await sendRequest('getOrder', { ids })).status).toBe(200);
    }
    expect((await sendRequest('listOrders', { query: { status: 'completed', limit: 200 } })).status).toBe(200);
  });
});

describe.each(Object.keys(querySchemas))('the query of %s', (name) => {
  const parameters = Object.keys(querySchemas[name].shape);

  test('accepts or rejects any value without a server error', () =>
    fuzzRequest(
      name,
      25,
      fc.tuple(fc.constantFrom(...parameters, '__proto__', 'other'), fc.oneof(edgeCaseText, edgeCaseJson)),
      ({ query }, [parameter, value]) => ({ query: { ...query, [parameter]: value } }),
    ));

  const position = fc.oneof(
    edgeCaseText,
    fc.tuple(fc.stringMatching(/^\d{13}#$/), edgeCaseText).map((parts) => parts.join('')),
  );
  const auditPosition = fc.tuple(
    fc.constantFrom('ledger:', 'orders:'),
    fc.oneof(edgeCaseText, position.map(encodeBase64url)),
  );
  const forgedCursor = fc
    .oneof(
      position,
      auditPosition.map((parts) => parts.join('')),
    )
    .map(encodeBase64url);

  if (!parameters.includes('cursor')) return;
  test('accepts or rejects a forged cursor without a server error', () =>
    fuzzRequest(name, 10, forgedCursor, ({ query }, cursor) => ({ query: { ...query, cursor } })));
});

const segment = fc.oneof(
  edgeCaseText.map(encodePathSegment),
  fc.constantFrom('%', '%ff', '%ED%A0%80', '%00', '..', '%2F', 'fil_000001'),
);

test.each(routeNames.filter((name) => routes[name].path.includes('{')))('any id in the path of %s is safe', (name) =>
  fuzzRequest(name, 8, fc.tuple(fc.nat(1), segment.filter(Boolean)), ({ ids }, [index, id]) => ({
    ids: ids.with(index % ids.length, id),
  })),
);

test.each(routeNames.filter((name) => routes[name].idempotencyKey))('any Idempotency-Key is safe for %s', (name) =>
  fuzzRequest(name, 10, edgeCaseText, (_, key) => ({ headers: { 'idempotency-key': key } })),
);

describe.each(['getOrder', 'confirmOrder'])('on %s', (name) => {
  const claims = { iss: issuer.jwt.issuer, aud: ['uploads'], sub: 'auth0|1', exp: 2 ** 32, nbf: 0, staff: ['no'] };
  const sendWithAuthorization = (authorization: string) =>
    sendRequest(name, { ids: ['ord_0'], headers: { authorization } });

  test('a random or corrupted credential is a 401', async () => {
    const token = await issuer.sign(JSON.stringify(claims));
    // The first request with a valid token creates its account.
    expect((await createCaller(harness.transport, token).try(name, 'ord_0')).status).toBe(404);
    const replaceJwtHeader = (json: string) => token.replace(/^[^.]+/, encodeBase64url(json));
    expect(
      (await sendWithAuthorization(`Bearer ${replaceJwtHeader(`{"alg":"ES256","kid":${buildNestedJson(8000)}}`)}`))
        .status,
    ).toBe(401);
    const { key } = harness.admin;
    const credential = fc.oneof(
      edgeCaseText,
      fc.nat(key.length - 1).map((index) => [...key].with(index, key[index] === '0' ? '1' : '0').join('')),
      fc.nat(token.length - 1).map((length) => token.slice(0, length)),
      mutation.map((change) => replaceJwtHeader(` ${applyMutation(issuer.header, change)}`)),
    );
    await assertProperty(
      100,
      fc.property(fc.constantFrom('Bearer ', 'Bearer ', 'Basic ', ''), credential, async (scheme, text) => {
        expect((await sendWithAuthorization(scheme + text)).status).toBe(401);
      }),
    );
  });

  test('a signed token with mutated claims is accepted or is a 401', () =>
    assertProperty(
      100,
      fc.property(mutation, async (change) => {
        const token = await issuer.sign(applyMutation(claims, change));
        const { status } = await createCaller(harness.transport, token).try(name, 'ord_0');
        expect([401, 404], JSON.stringify(harness.logs.at(-1))).toContain(status);
      }),
    ));
});
