import { type ClaimOutcome, claimById, claimNext, getJob } from '../jobs/claims.ts';
import { completeOrder, failOrder } from '../jobs/finish.ts';
import { renewLease } from '../jobs/leases.ts';
import { releaseLease } from '../jobs/release.ts';
import { addResults, replayResults } from '../jobs/results.ts';
import { reportInspection, retryInspection } from '../jobs/verdicts.ts';
import type { WorkType } from '../model/order.ts';
import type { NumberRange } from '../orders/file-rows.ts';
import { type Command, getCredentialScope, type PartialHandlers, type RequestContext } from './handler.ts';
import { getCurrentOrder } from './order-handlers.ts';

function createClaimCommand(type: WorkType): Command<'claimJob', ClaimOutcome> {
  return {
    // Two workers that choose the same key must not share a lease.
    getScope: getCredentialScope,
    execute: ({ services, caller, params, body, idempotency }) =>
      claimById(services, caller, type, params.id, body, idempotency),
    replay: ({ services, caller }, claim) => getJob(services, caller, claim),
  };
}

/** With one type, the response names its claim `job`. With both, it names the claim after its type. */
function createNextClaimCommand(...types: WorkType[]): Command<'claimNextWork', ClaimOutcome> {
  const buildResponse = async ({ services, caller }: RequestContext<'claimNextWork'>, claim?: ClaimOutcome) =>
    claim ? { [(types.length > 1 && claim.type) || 'job']: await getJob(services, caller, claim) } : {};
  return {
    isPoll: true,
    getScope: getCredentialScope,
    execute: async (context) =>
      buildResponse(context, await claimNext(context.services, types, context.body, context.idempotency)),
    replay: buildResponse,
  };
}

export const workerHandlers = {
  claimNextJob: createNextClaimCommand('job'),
  claimNextInspection: createNextClaimCommand('inspection'),
  claimNextWork: createNextClaimCommand('job', 'inspection'),
  claimJob: createClaimCommand('job'),
  claimInspection: createClaimCommand('inspection'),
  heartbeat: {
    execute: ({ services, caller, params, body, idempotency }) =>
      renewLease(services, caller, params.id, body, idempotency),
  },
  releaseLease: {
    execute: ({ services, caller, params, body, idempotency }) =>
      releaseLease(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  reportInspection: {
    execute: ({ services, caller, params, body, idempotency }) =>
      reportInspection(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  retryInspection: {
    execute: ({ services, caller, params, idempotency }) => retryInspection(services, caller, params.id, idempotency),
    replay: getCurrentOrder,
  },
  addResults: {
    execute: ({ services, caller, params, body, idempotency }) =>
      addResults(services, caller, params.id, body, idempotency),
    replay: (context, added: NumberRange) =>
      replayResults(context.services, context.caller, context.params.id, added, () => context.body),
  },
  completeOrder: {
    execute: ({ services, caller, params, body, idempotency }) =>
      completeOrder(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  failOrder: {
    execute: ({ services, caller, params, body, idempotency }) =>
      failOrder(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
} satisfies PartialHandlers;
