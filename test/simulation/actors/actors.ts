import { createActor, createActorLog } from './actor-log.ts';
import { addCredits } from './billing.ts';
import { handleInspectionMessage } from './inspector.ts';
import { handleJobMessage } from './worker.ts';

/** Creates an admin, one customer per entry of `balances`, and a worker that follows `createJobPlan()` for each job. */
export async function createActors(sim, balances: number[], createJobPlan: () => object) {
  const actorLog = createActorLog();
  const createActorWithKey = async (identity) => createActor(sim, actorLog, await sim.issueKey(identity), identity);
  const [admin, worker] = [await createActorWithKey({ role: 'admin' }), await createActorWithKey({ role: 'worker' })];
  const actors = { actorLog, admin, worker, customers: [], activeJobCount: 0 };

  for (const [index, balance] of balances.entries()) {
    const accountId = `account-${index}`;
    await admin.callWithRetries('putAccount', accountId, {});
    if (balance > 0) await addCredits(sim, admin, accountId, balance);
    actorLog.accounts.push(accountId);
    actors.customers.push(await createActorWithKey({ role: 'account', accountId }));
  }
  sim.onJob = async (body: string) => {
    actors.activeJobCount++;
    if (JSON.parse(body).type === 'order.confirmed') await handleJobMessage(sim, actors, body, createJobPlan());
    else await handleInspectionMessage(sim, actors, body);
    actors.activeJobCount--;
  };
  return actors;
}
