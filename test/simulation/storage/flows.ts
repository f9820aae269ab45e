import { runOrderPlan } from '../actors/customer.ts';
import { KINDS, LARGE_FILE, SETTINGS } from '../actors/plans.ts';
import { addFile, downloadFiles, prepareFiles, recordFiles } from '../actors/uploads.ts';
import { CONNECTION_RESET, CRASH } from '../aws/network.ts';
import { createErrorResponse } from '../aws/responses.ts';
import { HOUR, MINUTE, SECOND } from '../engine/scheduler.ts';
import { rejectWith } from '../faults.ts';
import { type Flow, SMALL_FILE, stopFaultsAfterDelay } from '../flow.ts';
import {
  checkDownloadsAreAvailable,
  checkNoAttemptIsSpent,
  checkNoPaidOrderExpires,
  checkReplicaIsNotProbed,
  checkReplicaIsNotThrottled,
} from '../model/flow-checks.ts';
import { checkGuarantees } from '../model/invariants.ts';
import { runSweep, runUntilIdle } from '../sweeps.ts';
import { corruptObject } from './corruption.ts';
import { requestRepairs } from './repair.ts';
import {
  rejectWriteAsFull,
  serveMaintenancePage,
  serveUndetectedError,
  storeFlippedBit,
  truncateListing,
} from './responses.ts';
import { changeReplicaTarget } from './scenarios.ts';
import { runSecondDeployment } from './second-deployment.ts';
import { restoreTable } from './table-restore.ts';

const JOB_WITH_RESULT = { claims: true, results: [SMALL_FILE] };

/** Applies `inject` to the functions' requests whose `<store> <operation> <key>` matches `pattern`. */
const injectOnRequests = (pattern: RegExp, inject: (call) => object | undefined) => (call) =>
  call.invocation && pattern.test(`${call.store} ${call.operation} ${call.key}`) ? inject(call) : undefined;

/** Waits until the order has completed and is replicated, then runs `steps` in sequence. */
const runAfterCompletion =
  (...steps: Flow['steps'][]) =>
  async (context) => {
    await runUntilIdle(context.sim, context.actors);
    for (const step of steps) await step(context);
  };

const restoreBackup = ({ sim, getBackup }) => restoreTable(sim, getBackup());
const downloadOrderFiles = ({ sim, owner, order }) => downloadFiles(sim, owner, order, 'primary');
const getOrder = ({ owner, order }) => owner.callWithRetries('getOrder', order.id);
const deleteOrder = ({ owner, order }) => owner.callWithRetries('deleteOrder', order.id);

/** `runUntilIdle` would skip the sweep, because a changed target makes no row due. The first sweep may crash. */
async function sweepTwice({ sim }) {
  await runSweep(sim);
  await sim.scheduler.sleep(MINUTE);
  await runSweep(sim);
}

const corruptInput =
  (store: 'primary' | 'replica', fault: string) =>
  ({ sim, order }) =>
    corruptObject(sim, store, `orders/${order.id}/${[...order.files.keys()][0]}`, fault);

const repairInput =
  (target?: string) =>
  ({ sim, actors, order }) =>
    requestRepairs(sim, actors.admin, [{ orderId: order.id, fileId: [...order.files.keys()][0], target }]);

const sweepAtExpiryWith =
  (injectFault: Flow['injectFault']) =>
  async ({ sim, setFaultInjector }) => {
    setFaultInjector(injectFault);
    // The first sweep extends the expiry if it finds an upload that the backup had not recorded.
    for (let sweepCount = 0; sweepCount < 2; sweepCount++) {
      await sim.scheduler.sleep(2 * SETTINGS.orderExpirySeconds * SECOND);
      await runSweep(sim);
    }
    setFaultInjector(undefined);
  };

/** A second order's copy fails, which opens the breaker. The replica is never emptied by anything but a purge. */
async function fillReplica({ sim, actors, owner, setFaultInjector }) {
  setFaultInjector(injectOnRequests(/^replica/, rejectWriteAsFull));
  const plan = { kind: 'default', files: [SMALL_FILE], race: [], after: ['waitForJob', 'cancel'] };
  await runOrderPlan(sim, actors.actorLog, { owner }, plan);
}

const delayReplication = ({ setFaultInjector }) =>
  setFaultInjector((call) => (call.invocation?.purpose === 'replicate' ? { delayMs: SECOND } : undefined));

/** Sweeps through the times of all four purge passes. */
async function deleteBehindMaintenancePage(context) {
  const { sim, setFaultInjector } = context;
  setFaultInjector(injectOnRequests(/^replica DeleteObject/, serveMaintenancePage));
  await deleteOrder(context);
  for (const delayMs of [5 * MINUTE, 10 * MINUTE, 25 * HOUR])
    await sim.scheduler.sleep(delayMs).then(() => runSweep(sim));
  await stopFaultsAfterDelay(context);
}

/** Runs while the first worker's PUT is delayed, so that this copy is verified before that PUT is served. */
function sendDuplicateCopyMessage({ sim }) {
  const { pk, sk, generation } = sim.dynamodb.listRows().find(({ copyStatus }) => copyStatus);
  sim.sqs.broker.getQueue('replication').send(JSON.stringify({ pk, sk, generation }), 2);
}

async function addFileAndConfirm({ sim, owner, order }) {
  await addFile(sim, owner, order);
  await owner.callWithRetries('confirmOrder', order.id);
}

/** Adds and removes a file with the number of one that the table lost, then delivers the lost one's S3 event again. */
async function reissueFileNumber({ sim, owner, order }) {
  const [, lostFile] = order.files.values();
  await addFile(sim, owner, order);
  const addedFile = [...order.files.values()].at(-1);
  addedFile.removedAt = (await owner.callWithRetries('editFiles', order.id, { remove: [addedFile.id] })).respondedAt;
  const object = { key: `orders/${order.id}/${lostFile.id}`, size: lostFile.bytes.length, eTag: 'unused' };
  await sim.lambda.invoke('ingest', { Records: [{ eventName: 'ObjectCreated:Put', s3: { object } }] });
}

/** A PENDING file makes the listing query the primary for new uploads. */
async function listDownloadsWithPendingFile({ sim, owner, order }) {
  const { contents, declarations } = prepareFiles(sim, [SMALL_FILE]);
  const { body } = await owner.callWithRetries('editFiles', order.id, { add: declarations });
  recordFiles(order, body.added, contents, 'inputs');
  await owner.callOnce('listDownloads', order.id);
}

const restoreToBeforeEdit = (step: Flow['steps'], expectedStatus: string): Flow => ({
  crashTargets: [],
  backupBefore: 'editFiles',
  plan: { race: [] },
  steps: (context) => addFileAndConfirm(context).then(() => runAfterCompletion(restoreBackup, step)(context)),
  expectedStatus,
});

const restoreToWaiting = (...steps: Flow['steps'][]) => ({
  crashTargets: [],
  backupBefore: 'confirmOrder',
  steps: runAfterCompletion(restoreBackup, ...steps),
  expectedStatus: 'WAITING',
});

const TABLE_RESTORES: Record<string, Flow> = {
  'restore the table to before a payment': { ...restoreToWaiting(), crashTargets: ['sweep'], job: JOB_WITH_RESULT },
  'restore the table to before a payment in an outage of the replica': {
    ...restoreToWaiting(),
    injectFault: injectOnRequests(/^replica/, rejectWith(503, 'ServiceUnavailable')),
    steps: (context) => stopFaultsAfterDelay(context).then(() => restoreBackup(context)),
    invariants: [[4, checkNoPaidOrderExpires]],
  },
  'restore the table, and reach expiry in an outage of the replica': restoreToWaiting(
    sweepAtExpiryWith(injectOnRequests(/^replica/, rejectWith(503, 'ServiceUnavailable'))),
  ),
  'restore the table, and reach expiry behind a maintenance page': restoreToWaiting(
    sweepAtExpiryWith(injectOnRequests(/^replica/, serveMaintenancePage)),
  ),
  'restore the table, and reach expiry with truncated listings': restoreToWaiting(
    sweepAtExpiryWith(injectOnRequests(/^replica List/, truncateListing)),
  ),
  'restore the table to before an edit, and edit again': restoreToBeforeEdit(addFileAndConfirm, 'COMPLETED'),
  'restore the table to before an edit, and receive a late event': restoreToBeforeEdit(reissueFileNumber, 'WAITING'),
  'restore the table to before a result was added': {
    crashTargets: [],
    backupBefore: 'addResults',
    job: JOB_WITH_RESULT,
    steps: runAfterCompletion(restoreBackup),
    expectedStatus: 'COMPLETED',
  },
  'restore the table to before a completion': {
    crashTargets: ['replicate'],
    crashTargetPattern: /PURGE#|results|res_/,
    // A crash delays the restore by a visibility timeout, which must not reach the job's deadline.
    settings: { kinds: { default: { ...KINDS.default, processingSeconds: 86_400 } } },
    backupBefore: 'completeOrder',
    job: JOB_WITH_RESULT,
    steps: runAfterCompletion(restoreBackup),
    expectedStatus: 'COMPLETED',
  },
};

const injectOnce = (pattern: RegExp, inject: (call) => object, flow?: Partial<Flow>): Flow => ({
  crashTargets: [],
  injectFault: injectOnRequests(pattern, inject),
  maxFaultCount: 1,
  expectedStatus: 'COMPLETED',
  ...flow,
});

const WRONG_RESPONSES: Record<string, Flow> = {
  'copy an empty file to a maintenance page': {
    crashTargets: [],
    hasExternalReplica: true,
    plan: { files: [{ size: 0 }] },
    injectFault: injectOnRequests(/^replica/, serveMaintenancePage),
    steps: stopFaultsAfterDelay,
    invariants: [[2, checkNoAttemptIsSpent]],
    expectedStatus: 'COMPLETED',
  },
  'store a flipped bit in a copy': injectOnce(/^replica PutObject orders/, storeFlippedBit, {
    hasExternalReplica: true,
  }),
  'store a flipped bit in a copy, under a random ETag': injectOnce(/^replica PutObject orders/, storeFlippedBit, {
    crashTargets: ['replicate'],
    crashTargetPattern: /FILE#|orders\//,
    hasExternalReplica: true,
    stores: { replicaDialect: 'opaque' },
  }),
  'store a flipped bit in one part of a copy': injectOnce(/^replica UploadPart/, storeFlippedBit, {
    hasExternalReplica: true,
    plan: { files: [LARGE_FILE] },
  }),
  'store a flipped bit over a verified copy': injectOnce(
    /^replica PutObject orders/,
    (call) => ({ ...storeFlippedBit(call), delayMs: 5 * SECOND }),
    { hasExternalReplica: true, steps: sendDuplicateCopyMessage },
  ),
  'store a flipped bit in an upload': {
    crashTargets: [],
    injectFault: (call) => (call.method === 'PUT' && !call.invocation ? storeFlippedBit(call) : undefined),
    expectedStatus: 'EXPIRED',
  },
  'delete behind a maintenance page': {
    crashTargets: [],
    steps: runAfterCompletion(deleteBehindMaintenancePage),
    expectedStatus: 'COMPLETED',
  },
  'store a flipped bit in a manifest': injectOnce(/^replica PutObject manifests/, storeFlippedBit, {
    hasExternalReplica: true,
    // A copy that finished later would have the manifest written again.
    plan: { before: ['waitForSweep'] },
  }),
  'complete an upload with an error inside a 200': injectOnce(/^primary Complete/, serveUndetectedError, {
    crashTargets: ['completeUpload'],
    plan: { files: [{ size: 20, multipart: true }] },
  }),
  'copy with an error inside a 200': injectOnce(/^replica CopyObject/, serveUndetectedError),
  'reset one connection to the replica': injectOnce(/^replica CopyObject/, () => ({ failBefore: CONNECTION_RESET }), {
    invariants: [[2, checkReplicaIsNotThrottled]],
  }),
};

/** The first invocation crashes after its copy is written, and `store` is corrupted before the second starts. */
const corruptBeforeRetry = (store: 'primary' | 'replica') =>
  injectOnce(/^replica CopyObject/, () => ({ failAfter: CRASH }), {
    steps: (context) => context.sim.scheduler.sleep(5 * SECOND).then(() => corruptInput(store, 'bit rot')(context)),
  });

const REPAIRS: Record<string, Flow> = {
  'copy again from a primary that became corrupt': corruptBeforeRetry('primary'),
  'copy again onto a replica that became corrupt': corruptBeforeRetry('replica'),
  'repair a corrupt primary': {
    crashTargets: ['verifyReplication', 'repairReplication', 'replicate'],
    crashTargetPattern: /FILE#|orders\/|IDEMPOTENCY#/,
    steps: runAfterCompletion(corruptInput('primary', 'bit rot')),
    expectedStatus: 'COMPLETED',
  },
  'request a repair of the replica from a corrupt primary': {
    crashTargets: [],
    steps: runAfterCompletion(corruptInput('primary', 'bit rot'), repairInput('replica')),
    expectedStatus: 'COMPLETED',
  },
  'request a repair of the primary from a corrupt replica': {
    crashTargets: [],
    steps: runAfterCompletion(corruptInput('replica', 'bit rot'), repairInput('primary')),
    expectedStatus: 'COMPLETED',
  },
  'lose the primary copy during a repair of the replica': {
    crashTargets: [],
    steps: runAfterCompletion(
      delayReplication,
      repairInput('replica'),
      corruptInput('primary', 'object lost'),
      downloadOrderFiles,
    ),
    expectedStatus: 'COMPLETED',
  },
  'repair from a copy with another ETag and no checksum': {
    crashTargets: [],
    hasExternalReplica: true,
    stores: { replicaDialect: 'gcs' },
    steps: runAfterCompletion(
      corruptInput('replica', 'ETag changed'),
      corruptInput('primary', 'object lost'),
      downloadOrderFiles,
    ),
    expectedStatus: 'COMPLETED',
  },
  'repair a truncated manifest': {
    crashTargets: ['repairReplication', 'replicate'],
    crashTargetPattern: /SEAL#|manifests\//,
    steps: runAfterCompletion(({ sim, order }) =>
      corruptObject(sim, 'replica', `manifests/${order.id}/inputs.json`, 'object truncated'),
    ),
    expectedStatus: 'COMPLETED',
  },
};

export const STORAGE_FLOWS: Record<string, Flow> = {
  ...TABLE_RESTORES,
  ...WRONG_RESPONSES,
  ...REPAIRS,
  'delete from versioned buckets, one of them GCS': {
    crashTargets: ['replicate'],
    crashTargetPattern: /^replica\//,
    hasExternalReplica: true,
    stores: { versionedBuckets: ['primary', 'replica'], replicaDialect: 'gcs' },
    plan: { files: Array(4).fill(SMALL_FILE) },
    steps: runAfterCompletion(deleteOrder),
    expectedStatus: 'COMPLETED',
  },
  'delete a key that is already gone from GCS': injectOnce(
    /^replica DeleteObject orders/,
    (call) => ({ failAfter: createErrorResponse(call, { status: 404, code: 'NoSuchKey' }) }),
    {
      hasExternalReplica: true,
      stores: { replicaDialect: 'gcs' },
      steps: runAfterCompletion(deleteOrder),
      invariants: [[6, checkReplicaIsNotProbed]],
    },
  ),
  'list downloads in an outage of the primary': {
    crashTargets: [],
    plan: { race: [], after: ['waitForJob'] },
    injectFault: (call) =>
      call.invocation?.purpose === 'listDownloads' && call.store === 'primary'
        ? rejectWith(503, 'ServiceUnavailable')(call)
        : undefined,
    steps: listDownloadsWithPendingFile,
    invariants: [[2, checkDownloadsAreAvailable]],
    expectedStatus: 'EXPIRED',
  },
  'delete from a full replica': {
    crashTargets: ['replicate'],
    crashTargetPattern: /PURGE#|BREAKER/,
    steps: runAfterCompletion(fillReplica, deleteOrder),
    expectedStatus: 'COMPLETED,CANCELLED',
  },
  'copy in an outage of the primary': {
    crashTargets: ['replicate', 'sweep'],
    hasExternalReplica: true,
    injectFault: (call) =>
      ['replicate', 'sweep'].includes(call.invocation?.purpose) && call.store === 'primary'
        ? rejectWith(500, 'InternalError')(call)
        : undefined,
    steps: async (context) => {
      await context.sim.scheduler.sleep(MINUTE);
      await runSweep(context.sim);
      await stopFaultsAfterDelay(context);
    },
    invariants: [[2, checkNoAttemptIsSpent]],
    expectedStatus: 'COMPLETED',
  },
  'change the replica target': {
    crashTargets: ['sweep'],
    steps: runAfterCompletion(({ sim }) => changeReplicaTarget(sim), getOrder, sweepTwice),
    expectedStatus: 'COMPLETED',
  },
  'restore the table to before a payment, and change the replica target': {
    ...restoreToWaiting(({ sim }) => changeReplicaTarget(sim)),
    // The first sweep records the replica in the table.
    plan: { before: ['waitForSweep'] },
    async check(sim, actors) {
      const { violations, statuses } = await checkGuarantees(sim, actors);
      // The table does not know of the payment, so only the former replica has its manifest.
      return { violations: violations.filter(({ invariant }) => invariant !== 'checkManifestsAreComplete'), statuses };
    },
    invariants: [[4, checkNoPaidOrderExpires]],
  },
  'share the replica bucket with a second deployment': {
    crashTargets: [],
    hasExternalReplica: true,
    steps: runAfterCompletion(({ sim, actors }) => runSecondDeployment(sim, actors)),
    expectedStatus: 'COMPLETED',
  },
};
