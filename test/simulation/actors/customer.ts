import { MINUTE, SECOND } from '../engine/scheduler.ts';
import { runSweep } from '../sweeps.ts';
import { sleepWithBackoff } from './actor-log.ts';
import { refundOrder } from './billing.ts';
import { SETTINGS } from './plans.ts';
import { downloadFiles, PRIVATE_TEXT, prepareFiles, putRandomBytes, recordFiles, uploadFile } from './uploads.ts';

const MAX_CONFIRM_POLLS = 7;

const listInputs = (order) => [...order.files.values()].filter(({ set, removedAt }) => set === 'inputs' && !removedAt);

/** Once an object is deleted, its unexpired upload URL satisfies `If-None-Match` again. */
async function putAfterDeletion({ sim, order }, files) {
  if (!order.plan.putsAfterDeletion) return;
  await sim.scheduler.sleep(sim.random.nextLogUniform(100, 1.2 * SETTINGS.uploadUrlSeconds * SECOND));
  for (const file of files) if (await putRandomBytes(sim, file)) sim.incrementCounter('PUT after deletion');
}

async function closeOrder(context, route: string) {
  const { status } = await context.owner.callWithRetries(route, context.order.id);
  if (status < 300) await putAfterDeletion(context, listInputs(context.order));
}

/** Resolves to the request, and the files that it added. */
async function replaceFile(
  context,
  oldFile = context.sim.random.pickItem(listInputs(context.order)),
  fileCount = context.sim.random.nextInt(1, 2),
) {
  const { sim, owner, order } = context;
  const { contents, declarations } = prepareFiles(sim, Array(fileCount).fill({ size: 20 }));
  const edit = { remove: [oldFile.id], add: declarations, idempotencyKey: sim.random.nextNonce() };
  const { status, body, respondedAt } = await owner.callWithRetries('editFiles', order.id, edit);
  if (status !== 200) return;
  oldFile.removedAt = respondedAt;
  const added = recordFiles(order, body.added, contents, 'inputs');
  await Promise.all([
    ...added.map((file) => uploadFile(sim, owner, order, file)),
    putAfterDeletion(context, [oldFile]),
  ]);
  return { edit, added };
}

/** A duplicate of the first request arrives after the second has replaced its file again. */
async function replaceTwice(context) {
  const first = await replaceFile(context, undefined, 1);
  if (first && (await replaceFile(context, first.added[0])))
    await context.owner.callWithRetries('editFiles', context.order.id, first.edit);
}

/** Resolves to what the next confirm adds to its body, or to `undefined` if the customer gives up. */
async function answerInspection(context, { code, rejected }) {
  const { owner, order } = context;
  if (code === 'files_rejected') return (await replaceFile(context, order.files.get(rejected[0].fileId))) && {};
  if (code !== 'order_changed' || !order.plan.acceptsPrice) return undefined;
  return { expectedVersion: (await owner.callWithRetries('getOrder', order.id)).body.version };
}

async function pollConfirm(context) {
  const { sim, owner, order } = context;
  let request = {};
  for (let pollCount = 0; request && pollCount < MAX_CONFIRM_POLLS; pollCount++) {
    const { status, body } = await owner.callWithRetries('confirmOrder', order.id, request);
    if (status === 409) request = await answerInspection(context, body);
    else if (status !== 402 && body.status !== 'WAITING') return;
    else await sleepWithBackoff(sim, status === 402 || body.reason ? pollCount + 4 : pollCount);
  }
}

/** Another account calls two routes with this account's ids. */
function callAsOtherAccount({ sim, owner, otherCustomer, order, request }) {
  const fileId = listInputs(order)[0].id;
  const requests = [
    ...['getOrder', 'confirmOrder', 'cancelOrder', 'deleteOrder', 'listDownloads'].map((route) => [route, order.id]),
    ['createOrderToken', order.id, {}],
    ['editFiles', order.id, { remove: [fileId] }],
    ['signUploads', order.id, { files: [{ id: fileId }] }],
    ['completeUpload', order.id, fileId, {}],
    ['getDownload', order.id, fileId],
    ['getAccount', owner.accountId],
    ['listLedger', owner.accountId],
    ['listOrders', { accountId: owner.accountId }],
    ['createOrder', { ...request, accountId: owner.accountId }],
  ];
  return Promise.all(
    [1, 2].map(async () =>
      Object.assign(await otherCustomer.callOnce(...sim.random.pickItem(requests)), { isCrossAccount: true }),
    ),
  );
}

const ACTIONS = {
  confirm: pollConfirm,
  replaceFile,
  replaceTwice,
  callAsOtherAccount,
  confirmOnce: ({ owner, order }) => owner.callOnce('confirmOrder', order.id),
  cancel: (context) => closeOrder(context, 'cancelOrder'),
  delete: (context) => closeOrder(context, 'deleteOrder'),
  waive: ({ admin, order }) => admin.callWithRetries('waiveOrder', order.id),
  refund: ({ sim, admin, order }) => refundOrder(sim, admin, order, sim.random.nextInt(1, 4)),
  repeatCreate: ({ owner, request }) => owner.callWithRetries('createOrder', request),
  waitForUrlExpiry: ({ sim }) => sim.scheduler.sleep((SETTINGS.uploadUrlSeconds + 1) * SECOND),
  waitForClaim: ({ sim }) => sim.scheduler.sleep(2 * SECOND),
  waitForSweep: ({ sim }) => sim.scheduler.sleep(3 * MINUTE).then(() => runSweep(sim)),
  waitForJob: ({ sim }) => sim.scheduler.sleep(30 * SECOND),
  waitRandomly: ({ sim }) => sim.scheduler.sleep(sim.random.nextLogUniform(SECOND, 5 * MINUTE)),
  overwriteFiles: ({ sim, order }) =>
    Promise.all(listInputs(order).map((file) => file.acknowledgedAt && putRandomBytes(sim, file))),
  async readOrder({ sim, owner, order }) {
    await owner.callOnce('getOrder', order.id);
    if (sim.random.nextBoolean(0.3)) await owner.callOnce('listOrders', { limit: 3 });
    else await downloadFiles(sim, owner, order, sim.random.pickItem(['primary', 'replica']));
  },
};

/** Creates an order and runs the actions of `plan` on it. */
export async function runOrderPlan(sim, actorLog, participants: { owner; otherCustomer; admin }, plan) {
  const { owner } = participants;
  const { contents, declarations } = prepareFiles(sim, plan.files);
  const { kind, units, maxPrice, autoConfirm } = plan;
  const request = {
    kind,
    units,
    maxPrice,
    autoConfirm,
    files: declarations,
    reference: PRIVATE_TEXT,
    metadata: { PRIVATE_TEXT },
    idempotencyKey: sim.random.nextNonce(),
  };
  const duplicateRequest = plan.createsTwice && owner.callWithRetries('createOrder', request);
  const [{ status, body }] = await Promise.all([owner.callWithRetries('createOrder', request), duplicateRequest]);
  if (status !== 201) throw new Error(`Expected status 201 from createOrder, got ${status}: ${body.detail}`);
  const order = { id: body.id, accountId: owner.accountId, plan, files: new Map(), exchanges: [], downloads: [] };
  actorLog.orders.set(order.id, order);
  recordFiles(order, body.files, contents, 'inputs');
  // The order can expire while an outage delays the response.
  if (body.status !== 'WAITING') return;

  const context = { sim, ...participants, order, request };
  for (const action of plan.before ?? []) await ACTIONS[action](context);
  const pendingFiles = listInputs(order).filter(({ acknowledgedAt }) => !acknowledgedAt);
  const filesToSend = pendingFiles.filter(({ partSizeBytes }) => partSizeBytes || !plan.abandonsUploads);
  const uploads = Promise.all(filesToSend.map((file) => uploadFile(sim, owner, order, file)));
  if (!plan.uploadsInRace) await uploads;
  const concurrentActions = (plan.race ?? []).map((action) =>
    sim.scheduler.sleep(sim.random.nextLogUniform(1, 80)).then(() => ACTIONS[action](context)),
  );
  await Promise.all([uploads, ...concurrentActions]);
  for (const action of plan.after ?? []) await ACTIONS[action](context);
}
