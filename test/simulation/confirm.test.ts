import { expect, test } from 'vitest';
import { countValues } from '../support/caller.ts';
import { SECOND } from './engine/scheduler.ts';
import { runFlow } from './flow.ts';
import { runHotAccount } from './hot-account.ts';

test.for([false, true])(
  '200 concurrent confirms of one account each charge once, with expiring credit: %s',
  async (expiring) => {
    const { outcomes, chargesPerOrder, balance, transactionsPerConfirm } = await runHotAccount({ expiring });
    expect(countValues(outcomes)).toEqual({ PROCESSING: 200 });
    expect(countValues(chargesPerOrder)).toEqual({ 1: 200 });
    expect(balance).toBe(0);
    expect(transactionsPerConfirm.max).toBeGreaterThan(1);
  },
);

test('a confirm whose files are recorded makes three sequential round trips', async () => {
  let exchange: { body; requestedAt: number; respondedAt: number };
  async function confirmWithDelayedCalls({ sim, owner, order, setFaultInjector }) {
    await sim.scheduler.sleep(SECOND);
    // This request fills the function's API key cache.
    await owner.callOnce('confirmOrder', 'ord_00000000000000000000000000000000');
    const { version } = (await owner.callOnce('getOrder', order.id)).body;
    setFaultInjector(({ invocation }) => (invocation?.purpose === 'confirmOrder' ? { delayMs: SECOND } : undefined));
    exchange = await owner.callOnce('confirmOrder', order.id, { expectedVersion: version, idempotencyKey: 'key' });
  }
  await runFlow({ crashTargets: [], plan: { race: [] }, steps: confirmWithDelayedCalls });
  expect(exchange.body.status).toBe('PROCESSING');
  // Each round trip takes one second of virtual time.
  expect(Math.floor((exchange.respondedAt - exchange.requestedAt) / SECOND)).toBe(3);
});
