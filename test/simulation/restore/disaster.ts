import { createActor } from '../actors/actor-log.ts';
import { MemoryStore } from '../aws/memory.ts';
import { Sqs } from '../aws/sqs.ts';
import { connectTriggers } from '../aws/triggers.ts';

/** The model expects every change that is older than this response's lag to be restored. */
export const readJournalLag = ({ admin }) => admin.callWithRetries('getReplicationHealth');

/**
 * Destroys the table, the primary and the queues, and ends every other process. After `downtimeMs` a new deployment
 * starts with the same replica, and the actors get keys for it.
 */
export async function loseRegion(sim, actors, downtimeMs: number) {
  const { scheduler } = sim;
  for (const invocation of sim.lambda.invocations) invocation.kill();
  scheduler.discardSteps();
  sim.dynamodb.restoreBackup({ store: new MemoryStore(), stepIndex: 0 });
  sim.s3.destroyContents('primary', 'region lost');
  sim.s3.events.removeAllListeners();
  Object.assign(sim, { sqs: new Sqs(scheduler), pendingEventCount: 0 });
  actors.activeJobCount = 0;
  connectTriggers(sim);
  sim.incrementCounter('region lost');
  sim.logTrace('region lost');

  await scheduler.sleep(downtimeMs);
  await sim.lambda.redeploy({});
  const { getRequestFault } = sim;
  sim.getRequestFault = () => undefined;
  for (const actor of [actors.admin, actors.worker, ...actors.customers]) {
    const identity = { role: actor.role, accountId: actor.accountId };
    Object.assign(actor, createActor(sim, actors.actorLog, await sim.issueKey(identity), identity));
  }
  sim.getRequestFault = getRequestFault;
}
