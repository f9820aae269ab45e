import { MINUTE, SECOND } from '../../engine/scheduler.ts';
import { Tab } from '../browser/tab.ts';
import { API_URL } from '../environment/http.ts';
import { toErrorOutcome } from './pages.ts';

/** Enough to outlast any simulated outage. */
const RETRY_COUNT = 1000;

export async function createServiceClient(context, role: 'admin' | 'worker') {
  const key = await context.sim.issueKey({ role });
  return new new Tab(context, role).sdk.Tollgate({ url: API_URL, key, retries: RETRY_COUNT });
}

export async function topUp({ admin, sim }, user, amount = sim.random.pickItem([1, 3, 6, 50])) {
  user.accountCreation ??= admin.putAccount(user.accountId, {});
  await user.accountCreation;
  if (amount > 0) await admin.addCredits(user.accountId, { amount });
}

export const waiveOrder = ({ admin }, orderId: string) => admin.waiveOrder(orderId, {}).catch(toErrorOutcome);

export function raisePrices({ sim, priceLists }) {
  const { price, pricePerFile } = priceLists.at(-1);
  const prices = { price: price + 1, pricePerFile: pricePerFile + sim.random.nextInt(0, 1) };
  priceLists.push({ ...prices, since: sim.scheduler.now });
  return sim.lambda.redeploy({ settings: { kinds: { default: prices } } });
}

const OPERATOR_ACTIONS = {
  raisePrices,
  rotateSecret: ({ receiver }) => receiver.rotateSecret(),
  respondGone: ({ receiver }) => receiver.respondGone(),
  respondThrottled: ({ receiver }) => receiver.respondThrottled(),
  async cycleKey({ admin }) {
    await admin.revokeKey((await admin.createKey({ role: 'worker' })).id);
  },
  async togglePrivilege(context) {
    const { admin, users, sim } = context;
    const user = sim.random.pickItem(users);
    await topUp(context, user, 0);
    await admin.putAccount(user.accountId, { privileged: true });
    await sim.scheduler.sleep(sim.random.nextLogUniform(100, 10 * SECOND));
    await admin.putAccount(user.accountId, { privileged: false });
  },
};

export async function runOperator(context) {
  const { scheduler, random } = context.sim;
  for (const name of context.profile.operatorActions) {
    await scheduler.sleep(random.nextLogUniform(100, MINUTE / 4));
    if (random.nextBoolean(0.7)) await OPERATOR_ACTIONS[name](context);
  }
}
