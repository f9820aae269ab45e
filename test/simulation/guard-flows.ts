import { limits } from '../../contract/limits.ts';
import { addCredits } from './actors/billing.ts';
import { KINDS } from './actors/plans.ts';
import { addFile, prepareFiles, putRandomBytes, recordFiles } from './actors/uploads.ts';
import { MINUTE, SECOND } from './engine/scheduler.ts';
import { FILE_WITHOUT_CHECKSUM, type Flow, SMALL_FILE } from './flow.ts';
import * as checks from './model/flow-checks.ts';
import { runSweep, runUntilIdle } from './sweeps.ts';

const delayCalls = (purpose: string, operation: string) => (call) =>
  call.invocation?.purpose === purpose && call.operation === operation ? { delayMs: SECOND } : undefined;

async function cancelDuringConfirm({ sim, owner, order }) {
  const confirmation = owner.callWithRetries('confirmOrder', order.id);
  await sim.scheduler.sleep(SECOND / 2);
  await Promise.all([confirmation, owner.callWithRetries('cancelOrder', order.id)]);
}

async function disableAutoConfirm({ sim, owner, order }) {
  await sim.scheduler.sleep(SECOND / 2);
  await owner.callWithRetries('updateOrder', order.id, { autoConfirm: false });
}

/** Runs after confirm has returned, and before `deliver` has sent the job. */
function dropNextJobMessage({ sim }) {
  const { onJob } = sim;
  sim.onJob = async () => Object.assign(sim, { onJob });
}

async function reuseEditKey({ sim, owner, order }) {
  const { contents, declarations } = prepareFiles(sim, [SMALL_FILE, SMALL_FILE]);
  const sendEdit = (file) => owner.callWithRetries('editFiles', order.id, { add: [file], idempotencyKey: 'reused' });
  recordFiles(order, (await sendEdit(declarations[0])).body.added, contents, 'inputs');
  await sendEdit(declarations[1]);
}

async function restrictKindAndRepeatCreate({ sim, actors, owner }) {
  await sim.lambda.redeploy({ settings: { kinds: { default: { ...KINDS.default, maxFiles: 1 } } } });
  const { args } = actors.actorLog.exchanges.find(({ route }) => route === 'createOrder');
  await owner.callWithRetries('createOrder', ...args);
}

/** The order is already waived, so the first request under this key changes nothing. */
async function repeatWaiverAfterEdit({ sim, actors, owner, order }) {
  const waiveOrder = () => actors.admin.callWithRetries('waiveOrder', order.id, { idempotencyKey: 'redundant' });
  await waiveOrder();
  await addFile(sim, owner, order);
  await waiveOrder();
}

/** The order has ended by then, so no event is sent to these endpoints. */
async function createWebhooksAtLimit({ sim, actors }) {
  await runUntilIdle(sim, actors);
  const createWebhook = () => actors.admin.callWithRetries('createWebhook', { url: 'http://127.0.0.1:9/' });
  for (let count = 1; count < limits.webhooks; count++) await createWebhook();
  await Promise.all([createWebhook(), createWebhook(), createWebhook()]);
}

/** One worker attaches a result and lets its lease expire. No other worker takes the job. */
const completeAsAdmin = ({ sweepsFirst }, expectedStatus: string): Flow => ({
  crashTargets: [],
  job: { claims: true, results: [SMALL_FILE], outcomes: [] },
  async steps({ sim, actors, order }) {
    await sim.scheduler.sleep(5 * MINUTE);
    sim.onJob = async () => {};
    if (sweepsFirst) await runSweep(sim);
    await actors.admin.callWithRetries('completeOrder', order.id, {});
  },
  invariants: [[4, checks.checkCompletionKeepsResults]],
  expectedStatus,
});

async function putAfterFirstPurge({ sim, order }) {
  await sim.scheduler.sleep(10 * SECOND);
  for (const file of order.files.values()) await putRandomBytes(sim, file);
}

/** Races and request sequences that each need one guard, and that random runs produce rarely or never. */
export const GUARD_FLOWS: Record<string, Flow> = {
  'cancel while the transaction of a confirm is delayed': {
    crashTargets: [],
    plan: { race: [] },
    injectFault: delayCalls('confirmOrder', 'TransactWriteItems'),
    steps: cancelDuringConfirm,
    expectedStatus: 'CANCELLED',
  },
  'turn autoConfirm off during ingest': {
    crashTargets: [],
    plan: { autoConfirm: true, race: [] },
    injectFault: delayCalls('ingest', 'Query'),
    steps: disableAutoConfirm,
    invariants: [[3, checks.checkNothingIsCharged]],
    expectedStatus: 'EXPIRED',
  },
  'send a create and a top-up twice concurrently': {
    crashTargets: [],
    plan: { createsTwice: true },
    steps: ({ sim, actors, order }) =>
      Promise.all([1, 2].map(() => addCredits(sim, actors.admin, order.accountId, 7, { note: 'duplicate' }))),
    expectedStatus: 'COMPLETED',
  },
  "reuse an edit's key with another body": {
    crashTargets: [],
    plan: { race: [] },
    steps: reuseEditKey,
    invariants: [[3, checks.checkKeyReuseIsRejected]],
    expectedStatus: 'EXPIRED',
  },
  'repeat a create after its kind is restricted': {
    crashTargets: [],
    plan: { files: [SMALL_FILE, SMALL_FILE] },
    steps: restrictKindAndRepeatCreate,
    invariants: [[3, checks.checkRepeatsAreReplayed]],
    expectedStatus: 'COMPLETED',
  },
  'repeat a redundant waiver after an edit': {
    crashTargets: [],
    plan: { before: ['waive'], race: [] },
    steps: repeatWaiverAfterEdit,
    invariants: [[3, checks.checkRepeatsAreReplayed]],
    expectedStatus: 'EXPIRED',
  },
  'create webhooks concurrently at the limit': {
    crashTargets: [],
    settings: { allowLoopbackWebhooks: true },
    steps: createWebhooksAtLimit,
    invariants: [[3, checks.checkWebhookLimit]],
    expectedStatus: 'COMPLETED',
  },
  'lose the job message': { crashTargets: [], steps: dropNextJobMessage, expectedStatus: 'COMPLETED' },
  'complete as an admin after the lease has expired': completeAsAdmin({ sweepsFirst: false }, 'COMPLETED'),
  'complete as an admin after the sweep has dropped the results': completeAsAdmin({ sweepsFirst: true }, 'FAILED'),
  'remove retentionDays before the purge': {
    crashTargets: [],
    settings: { kinds: { default: { ...KINDS.default, retentionDays: 1 } } },
    plan: { after: ['waitForJob'] },
    steps: ({ sim }) => sim.lambda.redeploy({ settings: { kinds: KINDS } }),
    expectedStatus: 'COMPLETED',
  },
  'complete a single PUT with a wrong crc32': {
    crashTargets: [],
    plan: { files: [FILE_WITHOUT_CHECKSUM], race: [] },
    steps: ({ owner, order }) =>
      owner.callWithRetries('completeUpload', order.id, [...order.files.keys()][0], { crc32: '00000000' }),
    invariants: [[4, checks.checkWrongChecksumIsRejected]],
    expectedStatus: 'EXPIRED',
  },
  'PUT other bytes after confirm': {
    crashTargets: [],
    plan: { files: [FILE_WITHOUT_CHECKSUM], after: ['overwriteFiles'] },
    expectedStatus: 'COMPLETED',
  },
  'PUT after the first purge, with no event': {
    crashTargets: [],
    plan: { files: [FILE_WITHOUT_CHECKSUM], race: ['cancel'] },
    deliveryFaults: ['lost event'],
    steps: putAfterFirstPurge,
    expectedStatus: 'CANCELLED',
  },
};
