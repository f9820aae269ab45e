import { deepStrictEqual } from 'node:assert';
import { addCredits } from './actors/billing.ts';
import { runOrderPlan } from './actors/customer.ts';
import { LARGE_FILE } from './actors/plans.ts';
import { prepareFiles, recordFiles } from './actors/uploads.ts';
import { createErrorResponse } from './aws/responses.ts';
import { BILLING_FLOWS } from './billing-flows.ts';
import { MINUTE } from './engine/scheduler.ts';
import { FILE_WITHOUT_CHECKSUM, type Flow, MULTIPART_FILE, SMALL_FILE, stopFaultsAfterDelay } from './flow.ts';
import { GUARD_FLOWS } from './guard-flows.ts';
import { INSPECTION_FLOWS } from './inspection-flows.ts';
import { RESTORE_FLOWS } from './restore/flows.ts';
import { STORAGE_FLOWS } from './storage/flows.ts';

const LOST_EVENTS = ['lost event'];

const rejectReplicaRequests = (matchesCall) => (call) =>
  call.store === 'replica' && matchesCall(call)
    ? { failBefore: createErrorResponse(call, { status: 403, code: 'AccessDenied' }) }
    : undefined;

async function topUpAfterDelay({ sim, actors, order }) {
  await sim.scheduler.sleep(MINUTE / 2);
  await addCredits(sim, actors.admin, order.accountId, 100);
}

/** The balance covers only the newer order, which must wait behind the older one. */
async function queueOrderAndCancelOlder({ sim, actors, owner, order }) {
  const plan = { kind: 'default', files: [SMALL_FILE], autoConfirm: true, after: ['waitForJob'] };
  await runOrderPlan(sim, actors.actorLog, { owner }, plan);
  await owner.callWithRetries('cancelOrder', order.id);
}

async function addManyFilesAndCancel({ sim, owner, order }) {
  const { contents, declarations } = prepareFiles(sim, Array(101).fill(SMALL_FILE));
  const { body } = await owner.callWithRetries('editFiles', order.id, {
    add: declarations,
    idempotencyKey: sim.random.nextNonce(),
  });
  recordFiles(order, body.added, contents, 'inputs');
  const { files } = (await owner.callWithRetries('getOrder', order.id)).body;
  deepStrictEqual(
    files.map(({ id }) => id),
    [...order.files.keys()],
  );
  await owner.callWithRetries('cancelOrder', order.id);
}

const ORDER_FLOWS: Record<string, Flow> = {
  'top up, create, upload, confirm, copy and complete': {
    crashTargets: [
      'addCredits',
      'createOrder',
      'ingest',
      'confirmOrder',
      'deliver',
      'replicate',
      'listDownloads',
      'completeOrder',
    ],
    expectedStatus: 'COMPLETED',
  },
  'confirm with no event': { crashTargets: ['confirmOrder'], deliveryFaults: LOST_EVENTS, expectedStatus: 'COMPLETED' },
  'create more files than one transaction holds': {
    crashTargets: ['createOrder'],
    plan: { files: Array(91).fill(SMALL_FILE), abandonsUploads: true, race: ['cancel'] },
    expectedStatus: 'CANCELLED',
  },
  'upload in parts, with autoConfirm': {
    crashTargets: ['signUploads', 'completeUpload', 'ingest'],
    plan: { files: [MULTIPART_FILE], autoConfirm: true, race: [] },
    expectedStatus: 'COMPLETED',
  },
  'autoConfirm after a top-up': {
    crashTargets: ['ingest', 'addCredits', 'deliver'],
    plan: { autoConfirm: true, race: [] },
    openingBalance: 0,
    steps: topUpAfterDelay,
    expectedStatus: 'COMPLETED',
  },
  'autoConfirm by the payment task, after an older order is cancelled': {
    crashTargets: ['cancelOrder', 'deliver'],
    plan: { files: Array(3).fill(SMALL_FILE), autoConfirm: true, race: [], after: ['waitForJob'] },
    openingBalance: 4,
    steps: queueOrderAndCancelOlder,
    expectedStatus: 'CANCELLED,COMPLETED',
  },
  'send an unclaimed job again': {
    crashTargets: ['sweep'],
    crashTargetPattern: /#ORDER|^jobs/,
    job: { outcomes: [] },
    expectedStatus: 'FAILED',
  },
  'autoConfirm by the sweep': {
    crashTargets: ['sweep'],
    plan: { autoConfirm: true, race: [] },
    deliveryFaults: LOST_EVENTS,
    expectedStatus: 'COMPLETED',
  },
  'replace a file': { crashTargets: ['editFiles'], plan: { before: ['replaceFile'] }, expectedStatus: 'COMPLETED' },
  'add more files than one transaction holds': {
    crashTargets: ['editFiles'],
    plan: { race: [] },
    steps: addManyFilesAndCancel,
    expectedStatus: 'CANCELLED',
  },
  'repeat a create and an edit after later changes': {
    crashTargets: ['createOrder', 'editFiles'],
    plan: { before: ['replaceTwice'], after: ['waitForJob', 'repeatCreate'] },
    expectedStatus: 'COMPLETED',
  },
  'claim, attach results and complete': {
    crashTargets: ['claimJob', 'heartbeat', 'addResults', 'completeOrder'],
    job: { claims: true, heartbeats: true, results: [SMALL_FILE] },
    expectedStatus: 'COMPLETED',
  },
  'fail and refund': { crashTargets: ['failOrder'], job: { outcomes: ['failOrder'] }, expectedStatus: 'FAILED' },
  'let a lease expire, and pass the deadline': {
    crashTargets: ['sweep'],
    job: { claims: true, outcomes: [] },
    expectedStatus: 'FAILED',
  },
  'cancel an open upload': {
    crashTargets: ['cancelOrder', 'replicate'],
    plan: { files: [MULTIPART_FILE], abandonsUploads: true, race: ['cancel'] },
    expectedStatus: 'CANCELLED',
  },
  'delete, and PUT again': {
    crashTargets: ['deleteOrder', 'ingest', 'replicate'],
    plan: { files: [FILE_WITHOUT_CHECKSUM], after: ['waitForJob', 'delete'], putsAfterDeletion: true },
    expectedStatus: 'COMPLETED',
  },
  expire: {
    crashTargets: ['sweep'],
    plan: { files: [MULTIPART_FILE], abandonsUploads: true, race: [] },
    expectedStatus: 'EXPIRED',
  },
  'copy through Lambda in one request': {
    crashTargets: ['replicate'],
    hasExternalReplica: true,
    expectedStatus: 'COMPLETED',
  },
  'copy through Lambda in parts': {
    crashTargets: ['replicate'],
    hasExternalReplica: true,
    plan: { files: [LARGE_FILE] },
    crashTargetPattern: /(FILE#|orders\/)/,
    expectedStatus: 'COMPLETED',
  },
  'suspend a copy in an outage, and resume it': {
    crashTargets: ['replicate', 'sweep'],
    injectFault: rejectReplicaRequests(() => true),
    steps: stopFaultsAfterDelay,
    expectedStatus: 'COMPLETED',
  },
  'exhaust the attempts for a file, and retry it': {
    crashTargets: ['replicate', 'retryReplication'],
    injectFault: rejectReplicaRequests(({ key }) => key.startsWith('orders/')),
    expectedStatus: 'COMPLETED',
  },
};

export const FLOWS = {
  ...ORDER_FLOWS,
  ...GUARD_FLOWS,
  ...BILLING_FLOWS,
  ...INSPECTION_FLOWS,
  ...STORAGE_FLOWS,
  ...RESTORE_FLOWS,
};
