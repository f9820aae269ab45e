import * as fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { GiB, limits } from '../../contract/limits.ts';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { calculatePrice } from '../../lambda/model/pricing.ts';
import { validateAndPriceFiles } from '../../lambda/orders/kinds.ts';
import { listAllItems } from '../support/caller.ts';
import { createTestHarness } from '../support/harness.ts';
import { assertProperty } from './assert-property.ts';

const PRICES = { free: 0, cheap: 1, expensive: 4 };
const kinds = Object.fromEntries(Object.entries(PRICES).map(([name, price]) => [name, { price }]));
const harness = await createTestHarness({ settings: { kinds } });
afterAll(() => harness.close());
const { admin } = harness;

test('a price is exact, or is refused for being over the limit', () => {
  const rate = fc.oneof(fc.nat(20), fc.nat(limits.amount));
  const nearWholeGiB = fc
    .tuple(fc.nat(499), fc.integer({ min: -1, max: 1 }))
    .map(([count, offset]) => Math.max(0, count * GiB + offset));
  const sizes = fc.array(fc.oneof(nearWholeGiB, fc.nat()), { maxLength: 30 });
  return assertProperty(
    1000,
    fc.property(fc.record({ price: rate, pricePerFile: rate, pricePerGiB: rate }), sizes, (rates, bytes) => {
      const kind = resolveSettings({ kinds: { any: { ...rates, maxBytes: 30 * limits.fileBytes } } }).kinds.any;
      const files = bytes.map((size) => ({ name: 'a', contentType: 'a/b', size }));
      const startedGiB = (bytes.reduce((total, size) => total + BigInt(size), 0n) + (1n << 30n) - 1n) >> 30n;
      const expected =
        BigInt(rates.price) +
        BigInt(rates.pricePerFile) * BigInt(files.length) +
        BigInt(rates.pricePerGiB) * startedGiB;
      const price = () =>
        validateAndPriceFiles(kind, [], files, 'files', (...size) => calculatePrice(kind, ...size)).price;
      if (expected > limits.amount) expect(price).toThrow('over the limit');
      else expect(BigInt(price())).toBe(expected);
    }),
  );
});

const orderIndex = fc.nat(2);
const action = fc.oneof(
  fc.record({ type: fc.constant('credit'), key: fc.nat(5), amount: fc.constantFrom(-5, -1, 1, 2, 6) }),
  { weight: 2, arbitrary: fc.record({ type: fc.constant('confirmOrder'), order: orderIndex }) },
  fc.record({
    type: fc.constantFrom('failOrder', 'failOrder', 'completeOrder', 'cancelOrder', 'waiveOrder'),
    order: orderIndex,
  }),
  fc.record({ type: fc.constant('privilege'), privileged: fc.boolean() }),
);
const scenarioArbitrary = fc.record({
  kindNames: fc.array(fc.constantFrom(...Object.keys(PRICES)), { minLength: 3, maxLength: 3 }),
  credits: fc.nat(5),
  steps: fc.array(action, { minLength: 8, maxLength: 16 }),
});

async function startScenario({ kindNames, credits }) {
  const customer = await harness.createCustomer({ credits });
  const orders = await Promise.all(kindNames.map((kind) => harness.createUploadedOrder(customer, undefined, { kind })));
  function runAction({ type, key, amount, privileged, order: index }) {
    if (type === 'credit') return admin.try('addCredits', customer.id, { amount, idempotencyKey: `key-${key}` });
    if (type === 'privilege') return admin.try('putAccount', customer.id, { privileged });
    return admin.try(type, orders[index].id);
  }
  return { customer, runAction };
}

async function expectLedgerConsistent(customer) {
  const entries = await listAllItems(customer, 'listLedger', [customer.id]);
  const balance = await customer.balance();
  const sumAmounts = (ledgerEntries) => ledgerEntries.reduce((sum, { amount }) => sum + amount, 0);
  expect(balance).toBeGreaterThanOrEqual(0);
  expect(sumAmounts(entries)).toBe(balance);
  for (const { id, status, charged = 0 } of await listAllItems(customer, 'listOrders', [], { files: false })) {
    expect(0 - sumAmounts(entries.filter(({ orderId }) => orderId === id))).toBe(status === 'FAILED' ? 0 : charged);
  }
}

/** An in-memory reference model of the account's balance. */
function createModel({ kindNames, credits }) {
  const orders = kindNames.map((name) => ({ price: PRICES[name], status: 'WAITING' }));
  const model = { balance: credits, privileged: false, keys: new Set() };
  const transition = (current, from, to) => current.status === from && Object.assign(current, { status: to });
  function apply({ type, key, amount, privileged, order: index }) {
    const current = orders[index];
    if (type === 'privilege') model.privileged = privileged;
    if (type === 'credit' && !model.keys.has(key) && model.balance + amount >= 0) {
      model.keys.add(key);
      model.balance += amount;
    }
    if (type === 'waiveOrder' && current.status === 'WAITING') current.price = 0;
    if (type === 'cancelOrder') transition(current, 'WAITING', 'CANCELLED');
    if (type === 'completeOrder') transition(current, 'PROCESSING', 'COMPLETED');
    if (type === 'failOrder' && transition(current, 'PROCESSING', 'FAILED')) model.balance += current.paid;
    if (type !== 'confirmOrder') return;
    const cost = model.privileged ? 0 : current.price;
    if (cost > model.balance || !transition(current, 'WAITING', 'PROCESSING')) return;
    current.paid = cost;
    model.balance -= cost;
  }
  return { apply, getBalance: () => model.balance };
}

test('the balance matches the model after every call in any sequence', () =>
  assertProperty(
    12,
    fc.property(scenarioArbitrary, async (scenario) => {
      const [{ customer, runAction }, model] = [await startScenario(scenario), createModel(scenario)];
      for (const current of scenario.steps) {
        expect((await runAction(current)).status).toBeLessThan(500);
        model.apply(current);
        expect(await customer.balance()).toBe(model.getBalance());
      }
      await expectLedgerConsistent(customer);
    }),
  ));

test("the balance equals the ledger's sum after concurrent and repeated calls", () =>
  assertProperty(
    6,
    fc.property(scenarioArbitrary, async (scenario) => {
      const { customer, runAction } = await startScenario(scenario);
      for (let round = 0; round < 2; round++) {
        expect((await Promise.all(scenario.steps.map(runAction))).filter(({ status }) => status >= 500)).toEqual([]);
      }
      await expectLedgerConsistent(customer);
    }),
  ));
