import { addFile } from '../actors/uploads.ts';

/** Ends the running invocations and replaces the table. The queues and both stores keep their contents. */
export function restoreTable(sim, backup) {
  for (const invocation of sim.lambda.invocations) invocation.kill();
  sim.dynamodb.restoreBackup(backup);
  sim.incrementCounter('table restored');
  sim.logTrace('table restored');
}

/**
 * Some owners return to their WAITING orders, to edit or confirm them again. The other orders are left to expire.
 * An added file may take the number of one that the table lost.
 */
export function resumeWaitingOrders(sim, { actorLog, customers }) {
  const { random } = sim;
  const rows = sim.dynamodb.listRows().filter(({ sk, status }) => sk === '#ORDER' && status === 'WAITING');
  const orders = rows.map(({ id }) => actorLog.orders.get(id)).filter((order) => order && random.nextBoolean(0.4));
  return Promise.all(
    orders.map(async (order) => {
      const owner = customers.find(({ accountId }) => accountId === order.accountId);
      if (random.nextBoolean(0.5)) await addFile(sim, owner, order);
      if (random.nextBoolean(0.7)) await owner.callWithRetries('confirmOrder', order.id);
    }),
  );
}
