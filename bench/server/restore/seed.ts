import { writeJournalObject } from '../../../lambda/journal/objects.ts';
import { deriveFileId } from '../../../lambda/model/file-ids.ts';
import { getSegmentKey } from '../../../lambda/model/journal-keys.ts';
import type { OrderRow } from '../../../lambda/model/order.ts';
import { MemoryStore } from '../../../test/simulation/aws/memory.ts';
import { MINUTE } from '../../../test/simulation/engine/scheduler.ts';
import { createSimulation } from '../../../test/simulation/simulation.ts';
import { createCaller } from '../../../test/support/caller.ts';

export type Simulation = Awaited<ReturnType<typeof createSimulation>>;

const ORDERS_PER_ACCOUNT = 100;
const BYTES = Buffer.from('solid');

async function placeOrders(sim: Simulation): Promise<void> {
  const admin = createCaller(sim.lambda.callGateway, await sim.issueKey({ role: 'admin' }));
  await admin.call('putAccount', 'acme');
  await admin.call('addCredits', 'acme', { amount: ORDERS_PER_ACCOUNT });
  for (let index = 0; index < ORDERS_PER_ACCOUNT; index++) {
    const request = { accountId: 'acme', metadata: { index }, files: [{ name: 'a.stl', size: BYTES.length }] };
    const { id, files } = await admin.call('createOrder', { ...request, idempotencyKey: `order-${index}` });
    await sim.network.fetchSigned('PUT', files[0].upload, BYTES);
    await admin.call('confirmOrder', id);
    await admin.call('completeOrder', id, {});
  }
  await sim.scheduler.sleep(MINUTE);
}

/** Gives the account, its orders and its requests other ids. */
function renameIds(text: string, copyIndex: number): string {
  // Long enough that no original id starts with it.
  const prefix = copyIndex.toString(16).padStart(8, '0');
  const renamed = text.replaceAll('"acme"', `"acme-${prefix}"`).replace(/(ord_|igest":")\w{8}/g, `$1${prefix}`);
  // A file's id derives from its order's id and salt.
  const order = { id: /ord_\w+/.exec(renamed)?.[0] } as OrderRow;
  return renamed.replace(/"inputSalts":.*?]],/g, '').replace(/fil_\w+/g, () => deriveFileId(order, 'inputs', 1));
}

/**
 * A deployment with an empty table, whose replica holds `orderCount` completed orders. One account's orders are placed
 * through the API, and the objects that they leave are copied under other ids.
 */
export async function seedReplica(orderCount: number): Promise<Simulation> {
  const sim = await createSimulation({ seed: 1 });
  await sim.runScenario(() => placeOrders(sim));
  sim.isScheduled = false;
  sim.sqs.onVisibleAt = () => {};
  const { replica } = sim.lambda.services;
  const objects: [string, Buffer][] = [...sim.s3.getContents('replica').objects];
  let segmentCount = objects.filter(([key]) => key.includes('/segments/')).length;
  for (let copyIndex = 1; copyIndex < orderCount / ORDERS_PER_ACCOUNT; copyIndex++) {
    for (const [key, bytes] of objects) {
      const [Key, Body] = [renameIds(key, copyIndex), renameIds(String(bytes), copyIndex)];
      const journalId = /^journal\/(\w+)\/segments\//.exec(key)?.[1];
      if (journalId) await writeJournalObject(replica, getSegmentKey(journalId, ++segmentCount), JSON.parse(Body).body);
      else if (key.startsWith('journal/orders/')) await writeJournalObject(replica, Key, JSON.parse(Body).body);
      else if (Key !== key) await replica.send('PutObject', { Key, Body: Buffer.from(Body) });
    }
    sim.s3.history.length = 0;
  }
  sim.dynamodb.restoreBackup({ store: new MemoryStore(), stepIndex: 0 });
  sim.s3.destroyContents('primary', 'region lost');
  return sim;
}
