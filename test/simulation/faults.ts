import { createCancellationError, listItemKeys, TABLE } from './aws/dynamodb.ts';
import { CONNECTION_RESET, CRASH, NO_RESPONSE } from './aws/network.ts';
import { createErrorResponse, createJsonResponse } from './aws/responses.ts';
import { HOUR, MINUTE, SECOND } from './engine/scheduler.ts';
import {
  flipBit,
  rejectWriteAsFull,
  serveMaintenancePage,
  serveUndetectedError,
  storeFlippedBit,
  truncateListing,
} from './storage/responses.ts';
import { runSweep } from './sweeps.ts';

const createRejection = (call, status: number, code: string) => createErrorResponse(call, { status, code });
const createServerError = (call) => createRejection(call, 500, 'InternalError');

function createThrottlingResponse(call) {
  if (call.service === 's3') return createRejection(call, 503, 'SlowDown');
  if (!call.input.TransactItems) return createRejection(call, 400, 'ThrottlingException');
  return createErrorResponse(
    call,
    createCancellationError(call.input, 'ThrottlingError', () => true),
  );
}

function createConflictResponse(call, random) {
  const contendedKey = random.pickItem(listItemKeys(call.input));
  return createErrorResponse(
    call,
    createCancellationError(call.input, 'TransactionConflict', (item) => item === contendedKey),
  );
}

function createUnprocessedResponse({ operation, input }) {
  if (operation === 'BatchGetItem')
    return createJsonResponse({ Responses: { [TABLE]: [] }, UnprocessedKeys: input.RequestItems });
  if (operation === 'BatchWriteItem') return createJsonResponse({ UnprocessedItems: input.RequestItems });
  return createJsonResponse({ Successful: [], Failed: input.Entries.map(({ Id }) => ({ Id, Code: 'InternalError' })) });
}

function corruptRequestBody(call) {
  call.body = flipBit(call.body);
  call.fault = 'flipped bit';
}

const matchOperation = (operations: RegExp) => (call) => operations.test(call.operation);
const isFromLambda = (call) => call.invocation !== undefined;
const isReplicaUpload = (call) => call.store === 'replica' && call.method === 'PUT' && call.body.length > 0;

/** Each is `[weight, appliesTo, createFault]`. A fault with `persists` also affects the SDK's retries of the call. */
const REQUEST_FAULTS = {
  'crash before a call': [1, isFromLambda, () => ({ failBefore: CRASH })],
  'crash after a call': [1, isFromLambda, () => ({ failAfter: CRASH })],
  throttling: [
    1,
    () => true,
    (call, random) => ({ failBefore: createThrottlingResponse(call), persists: random.nextBoolean(0.3) }),
  ],
  'slow request': [1, () => true, (_, random) => ({ delayMs: random.nextLogUniform(20, 20 * SECOND) })],
  'slow upload': [
    2,
    (call) => call.isWrite && !isFromLambda(call),
    (_, random) => ({ delayMs: random.nextLogUniform(SECOND, 20 * MINUTE) }),
  ],
  'bytes corrupted in transit to the replica': [4, isReplicaUpload, corruptRequestBody],
  'flipped bit stored by the replica': [4, isReplicaUpload, storeFlippedBit],
  'maintenance page': [
    1,
    (call) => call.store === 'replica' && isFromLambda(call),
    (call, random) => serveMaintenancePage(call, { hasEtag: random.nextBoolean(0.5) }),
  ],
  'truncated page with no marker': [2, matchOperation(/^List/), truncateListing],
  '200 with an error and no ETag': [
    6,
    matchOperation(/^(CopyObject|Complete)/),
    (call, random) => serveUndetectedError(call, random.pickItem(['failBefore', 'failAfter'])),
  ],
  'connection reset before a request': [1, () => true, () => ({ failBefore: CONNECTION_RESET })],
  'write applied, response lost': [3, (call) => call.isWrite, () => ({ failAfter: CONNECTION_RESET })],
  'write applied, failure reported': [
    2,
    (call) => call.isWrite,
    (call) => ({ failAfter: createServerError(call), persists: true }),
  ],
  'transaction conflict': [
    4,
    matchOperation(/^(Transact|(Put|Update|Delete)Item)/),
    (call, random) => ({ failBefore: createConflictResponse(call, random) }),
  ],
  'batch not processed': [2, matchOperation(/Batch/), (call) => ({ failBefore: createUnprocessedResponse(call) })],
  'HEAD 403': [
    3,
    matchOperation(/^HeadObject/),
    (call) => ({ failBefore: createRejection(call, 403, 'AccessDenied') }),
  ],
  '200 with an error': [
    6,
    matchOperation(/^(CopyObject|Complete)/),
    (call, random) => ({ [random.pickItem(['failBefore', 'failAfter'])]: createRejection(call, 200, 'InternalError') }),
  ],
  '409 on a conditional write': [
    4,
    (call) => call.headers['if-none-match'],
    (call) => ({ failBefore: createRejection(call, 409, 'ConditionalRequestConflict') }),
  ],
  'wrong region': [
    1,
    (call) => call.service === 's3' && isFromLambda(call),
    (call) => ({
      failBefore: {
        ...createRejection(call, 301, 'PermanentRedirect'),
        headers: { 'x-amz-bucket-region': 'eu-west-1' },
      },
    }),
  ],
};

const DELIVERY_FAULT_WEIGHTS = {
  'lost event': 25,
  'late event': 10,
  'duplicate event': 10,
  'lost message': 5,
  'late message': 4,
  'duplicate message': 8,
  'inflated receive count': 4,
  'lost API response': 4,
  'missed sweep': 10,
  'overlapping sweeps': 10,
  'interrupted restore': 20,
};

export const rejectWith = (status: number, code: string) => (call) => ({
  failBefore: createRejection(call, status, code),
});

/** An actor's download gets a connection reset, because Tollgate cannot check it and actors have no timeout. */
const restrictToLambda = (respond) => (call) => (isFromLambda(call) ? respond(call) : { failBefore: CONNECTION_RESET });

/** By service: `[maxDurationMs, fault factories]`. An outage uses one factory throughout. */
const OUTAGES = {
  replica: [
    6 * HOUR,
    [
      rejectWith(503, 'ServiceUnavailable'),
      rejectWith(403, 'InvalidAccessKeyId'),
      rejectWith(301, 'PermanentRedirect'),
      restrictToLambda(() => ({ failBefore: NO_RESPONSE })),
      restrictToLambda((call) => ({ name: 'maintenance page outage', ...serveMaintenancePage(call) })),
      restrictToLambda((call) => ({
        name: 'maintenance page outage',
        ...serveMaintenancePage(call, { hasEtag: true }),
      })),
      rejectWriteAsFull,
    ],
  ],
  primary: [20 * MINUTE, [rejectWith(503, 'ServiceUnavailable')]],
  dynamodb: [10 * MINUTE, [rejectWith(500, 'InternalServerError')]],
  sqs: [HOUR, [rejectWith(503, 'ServiceUnavailable')]],
};

function planOutages({ random, scheduler }, withinMs: number) {
  return Object.entries(OUTAGES)
    .filter(([service]) => random.nextBoolean(service === 'replica' ? 0.6 : 0.25))
    .map(([service, [maxDurationMs, factories]]) => {
      const from = scheduler.now + random.nextInt(0, withinMs);
      return {
        service,
        from,
        until: from + random.nextLogUniform(5 * SECOND, maxDurationMs),
        createFault: random.pickItem(factories),
      };
    });
}

/** Starts injecting a seeded selection of faults, at a seeded rate. Outages begin within `withinMs`. */
export function startFaults(sim, withinMs: number) {
  const { random, scheduler } = sim;
  const rate = random.pickItem([0.002, 0.005, 0.01, 0.02]);
  // Swarm testing: omitting some faults lets the others reach states that the full set would prevent.
  const sampleEntries = (faults: object) => Object.entries(faults).filter(() => random.nextBoolean(0.8));
  const [requestFaults, deliveryWeights] = [
    sampleEntries(REQUEST_FAULTS),
    Object.fromEntries(sampleEntries(DELIVERY_FAULT_WEIGHTS)),
  ];
  const outages = planOutages(sim, withinMs);
  const persistentOutcomes = new Map();
  const rejectedKeySuffix = random.nextNonce().slice(0, random.pickItem([1, 2]));

  function getFileRejection(call) {
    const isFileWrite =
      call.store === 'replica' && /^(Put|Copy)/.test(call.operation) && call.key.startsWith('orders/');
    if (isFileWrite && call.key.endsWith(rejectedKeySuffix))
      return { name: 'file rejected by the replica', failBefore: createRejection(call, 403, 'AccessDenied') };
  }

  function getOutageFault(call) {
    const { now } = scheduler;
    const current = outages.find(
      ({ service, from, until }) => service === (call.store ?? call.service) && from <= now && now < until,
    );
    const fault = current?.createFault(call);
    return fault && { name: `${current.service} outage`, ...fault };
  }

  function getRandomFault(call) {
    const sdkCallId = call.headers['amz-sdk-invocation-id'];
    if (persistentOutcomes.has(sdkCallId)) return { failBefore: persistentOutcomes.get(sdkCallId) };
    const [name, [, , createFault] = []] =
      requestFaults.find(([, [weight, appliesTo]]) => appliesTo(call) && random.nextBoolean(weight * rate)) ?? [];
    const fault = name && { name, ...createFault(call, random) };
    if (fault?.persists && sdkCallId) persistentOutcomes.set(sdkCallId, fault.failBefore ?? fault.failAfter);
    return fault;
  }

  sim.getRequestFault = (call) => getOutageFault(call) ?? getFileRejection(call) ?? getRandomFault(call);
  sim.shouldInjectFault = (fault: string) => random.nextBoolean((deliveryWeights[fault] ?? 0) * rate);
  for (let freezeCount = random.nextInt(0, 3); freezeCount > 0; freezeCount--) {
    scheduler.scheduleStep(random.nextInt(0, withinMs), undefined, () => {
      sim.dynamodb.indexesFrozenUntil = scheduler.now + random.nextLogUniform(SECOND, 5 * MINUTE);
    });
  }

  return {
    /** Waits for the outages to end, then stops every fault except the replica's rejection of some files. */
    async stopTransientFaults() {
      const lastOutageEndsAt = Math.max(...outages.map(({ until }) => until));
      while (scheduler.now < lastOutageEndsAt) await scheduler.sleep(HOUR).then(() => runSweep(sim));
      sim.getRequestFault = getFileRejection;
      sim.shouldInjectFault = () => false;
      // `runUntilIdle` sweeps only when a row is due, and a changed target makes none due by itself.
      await runSweep(sim);
    },
    stopAllFaults() {
      sim.getRequestFault = () => undefined;
    },
  };
}
