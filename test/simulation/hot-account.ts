import { ApiClient } from '../../client/api/api-client.ts';
import { createActors } from './actors/actors.ts';
import { addCredits } from './actors/billing.ts';
import { runOrderPlan } from './actors/customer.ts';
import { KINDS, SETTINGS } from './actors/plans.ts';
import { ENDPOINT } from './aws/lambda.ts';
import { HOUR, SECOND } from './engine/scheduler.ts';
import { createSimulation } from './simulation.ts';

const PLAN = { kind: 'default', files: [{ size: 20 }] };
/** It divides `PRICE`, but not the order count, so some charges span two grants. */
const GRANT_COUNT = 3;
const PRICE = KINDS.default.price + KINDS.default.pricePerFile;

async function measureConfirm(sim, key: string, orderId: string) {
  const invocations = [];
  const client = new ApiClient({ url: ENDPOINT, key }, async ({ url, ...request }) => {
    const { status, text, headers, invocation } = await sim.lambda.callGateway({
      ...request,
      path: new URL(url).pathname,
    });
    invocations.push(invocation);
    return { status, text, retryAfter: headers['retry-after'] };
  });
  const startedAt = sim.scheduler.now;
  const outcome = await client.confirm(orderId).then(
    ({ status }) => status,
    ({ code }) => code,
  );
  const transactions = invocations
    .flatMap(({ calls }) => calls)
    .filter(({ operation }) => operation === 'TransactWriteItems');
  return {
    outcome,
    ms: sim.scheduler.now - startedAt,
    requests: invocations.length,
    transactions: transactions.length,
  };
}

function summarizeValues(values: number[]) {
  const sorted = values.toSorted((a, b) => a - b);
  const getPercentile = (fraction: number) => sorted[Math.ceil(fraction * sorted.length) - 1];
  const mean = sorted.reduce((total, value) => total + value) / sorted.length;
  return { mean, p50: getPercentile(0.5), p95: getPercentile(0.95), max: getPercentile(1) };
}

/**
 * One account confirms all of its orders in the same millisecond, through the SDK, with exactly the credit for them.
 * With `expiring`, that credit is in `GRANT_COUNT` grants.
 * Times are virtual: a call takes 2 to 12 ms, and a transaction locks its items for 10 ms.
 */
export async function runHotAccount({ orders = 200, seed = 1, expiring = false } = {}) {
  const sim = await createSimulation({ seed, settings: SETTINGS });
  return sim.runScenario(async () => {
    const { actorLog, admin, customers } = await createActors(sim, [expiring ? 0 : orders * PRICE], () => ({
      outcomes: [],
    }));
    const [owner] = customers;
    for (let days = 1; expiring && days <= GRANT_COUNT; days++) {
      await addCredits(sim, admin, owner.accountId, (orders * PRICE) / GRANT_COUNT, { lifetimeMs: days * 24 * HOUR });
    }
    sim.onJob = async () => {};
    for (let index = 0; index < orders; index++) await runOrderPlan(sim, actorLog, { owner }, PLAN);
    await sim.scheduler.sleep(5 * SECOND);
    const key = await sim.issueKey({ role: 'account', accountId: owner.accountId });
    const confirms = await Promise.all([...actorLog.orders.keys()].map((id) => measureConfirm(sim, key, id)));
    const rows = sim.dynamodb.listRows();
    return {
      outcomes: confirms.map(({ outcome }) => outcome),
      chargesPerOrder: [...actorLog.orders.keys()].map(
        (id) => rows.filter(({ type, orderId }) => type === 'charge' && orderId === id).length,
      ),
      balance: rows.find(({ sk }) => sk === 'ACCOUNT').balance,
      latencyMs: summarizeValues(confirms.map(({ ms }) => ms)),
      requestsPerConfirm: summarizeValues(confirms.map(({ requests }) => requests)),
      transactionsPerConfirm: summarizeValues(confirms.map(({ transactions }) => transactions)),
    };
  });
}
