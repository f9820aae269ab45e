import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { parseJsonBody } from '../../lambda/http/json-body.ts';
import { createTestHarness } from '../support/harness.ts';
import { assertProperty } from './assert-property.ts';

const harness = await createTestHarness();
afterAll(() => harness.close());
const customer = await harness.createCustomer();

const sendPost = (caller, path, body) => caller.raw({ method: 'POST', path, body });
const createWithMetadata = (json) =>
  sendPost(customer, '/v1/orders', `{"draft": true, "files": [], "metadata": ${json}}`);

test('any JSON that JavaScript writes is read back unchanged', () =>
  assertProperty(
    500,
    fc.property(fc.json({ stringUnit: 'binary', maxDepth: 5 }), (json) => {
      expect(parseJsonBody(Buffer.from(json))).toEqual(JSON.parse(json));
    }),
  ));

test('an integer in metadata is returned exactly, or refused with its path', () =>
  assertProperty(
    60,
    fc.property(fc.bigInt(-(10n ** 22n), 10n ** 22n), fc.nat(22), async (value, shift) => {
      const digits = String(value / 10n ** BigInt(shift));
      const { status, text, body } = await createWithMetadata(`{"a": "[\\"", "ids": [{}, ${digits}]}`);
      if (status === 201) expect(text).toContain(`"ids":[{},${digits}]`);
      else expect([status, body.field, Number.isSafeInteger(Number(digits))]).toEqual([400, 'metadata.ids[1]', false]);
    }),
  ));

test.each(['1234567890123456789', '1234567890123456789.0', '1e400'])('%s in a result is refused', async (number) => {
  const { id } = await harness.createConfirmedOrder(customer);
  const { body } = await sendPost(harness.admin, `/v1/orders/${id}/complete`, `{"result": {"id": ${number}}}`);
  expect(body).toMatchObject({ status: 400, field: 'result.id' });
});

test('a long number in a string, and a long fraction, are accepted', async () => {
  const { body } = await createWithMetadata('{"id": "1234567890123456789", "pi": 3.14159265358979323846}');
  expect(body.metadata).toEqual({ id: '1234567890123456789', pi: Math.PI });
});

test.each([
  ['nested lists', JSON.stringify({ files: Array(1000).fill({ id: 'a', parts: Array(1000).fill(0) }) }), 413],
  ['deep nesting', `{"files": ${'['.repeat(1_000_000)}`, 413],
  ['an unterminated string', `{"files": "${'\\"'.repeat(1_000_000)}`, 400],
  ['values with no separator', `{"files": ${'"" '.repeat(600_000)}}`, 400],
])('2 MB of %s is refused before validation', async (_shape, body, status) => {
  expect((await sendPost(customer, '/v1/orders/ord_0/uploads', body)).status).toBe(status);
});

test('an integer in exponent notation is refused if it has more digits than a double', () => {
  expect(() => parseJsonBody(Buffer.from('{"id":1.234567890123456789E+18}'))).toThrow('id: ');
  expect(parseJsonBody(Buffer.from('[9.9999999999999992e+22, 1.500000000000000000000e30]'))).toEqual([1e23, 1.5e30]);
});
