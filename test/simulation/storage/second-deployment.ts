import { createActors } from '../actors/actors.ts';
import { SETTINGS } from '../actors/plans.ts';
import { prepareFiles, recordFiles, uploadFile } from '../actors/uploads.ts';
import { SECOND } from '../engine/scheduler.ts';
import { createSimulation } from '../simulation.ts';

const MAX_ORDERS = 4;

/** Has the same name as `sim` and its own table, queues and primary bucket, but shares the replica bucket. */
async function createSecondDeployment(sim) {
  const { scheduler, product } = sim;
  const second = await scheduler.runExclusively(() =>
    createSimulation({
      seed: sim.random.nextNonce(),
      hasExternalReplica: true,
      settings: SETTINGS,
      scheduler,
      product,
    }),
  );
  const handleLocally = second.s3.handleCall.bind(second.s3);
  second.s3.handleCall = (call) => {
    if (call.store !== 'replica') return handleLocally(call);
    call.invocation.isSecondDeployment = true;
    return sim.s3.handleCall(call);
  };
  second.logTrace = (line: string) => sim.logTrace(`second deployment: ${line}`);
  return second;
}

async function uploadAndCancel(second, owner, idempotencyKey: string) {
  const { contents, declarations } = prepareFiles(second, [{ size: 20 }]);
  const { body } = await owner.callWithRetries('createOrder', { files: declarations, idempotencyKey });
  const order = { id: body.id, files: new Map() };
  await uploadFile(second, owner, order, recordFiles(order, body.files, contents, 'inputs')[0]);
  await second.scheduler.sleep(5 * SECOND);
  await owner.callWithRetries('cancelOrder', order.id);
  await second.scheduler.sleep(5 * SECOND);
}

/** A second deployment creates and cancels orders under account ids and idempotency keys that the first has used. */
export async function runSecondDeployment(sim, { actorLog }) {
  const second = await createSecondDeployment(sim);
  const balances = actorLog.accounts.map(() => 100);
  const { customers } = await createActors(second, balances, () => ({ outcomes: [] }));
  const creations = actorLog.exchanges.filter(({ route, status }) => route === 'createOrder' && status === 201);
  const accountIdByKey = new Map(creations.map(({ args, accountId }) => [args[0].idempotencyKey, accountId]));
  for (const [idempotencyKey, accountId] of [...accountIdByKey].slice(0, MAX_ORDERS)) {
    await uploadAndCancel(second, customers[actorLog.accounts.indexOf(accountId)], idempotencyKey);
  }
  sim.incrementCounter('second deployment');
}
