import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, Page } from '../../contract/types/api.ts';
import type { Job, Lease } from '../../contract/types/orders.ts';
import { oneOf } from '../aws/expressions.ts';
import { type ListQuery, listRows, listShards } from '../aws/listing.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS, toIsoString } from '../lib/clock.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { findClaimedLease } from '../model/format-1-keys.ts';
import {
  CLAIMABLE_PARTITION,
  changeInspection,
  type InspectionEntry,
  isInspectionClaimable,
} from '../model/inspection.ts';
import { getStagePartition, type OrderRow, type WorkType } from '../model/order.ts';
import { readListedOrders, readOrder } from '../model/order-queries.ts';
import { getOrder } from '../model/order-response.ts';
import { commitOrder } from '../orders/commit.ts';
import type { Services } from '../services.ts';
import { assertNotLeased, assertWorkType, createLease, toLeaseResponse } from './leases.ts';
import { commitExhaustion, dropResults, hasAttemptsLeft } from './termination.ts';

const MAX_CANDIDATES = 25;
const POLL_INTERVAL_MS = 500;

export interface ClaimOutcome {
  /** Absent from the idempotency records of format 1. */
  type?: WorkType;
  orderId: string;
  lease: Lease;
}

/** A file set counts once, at its first claim, because one that is replaced before that costs the operator nothing. */
function countInspection(order: OrderRow): OrderRow {
  if (order.inspection?.isCounted) return order;
  return { ...changeInspection(order, { isCounted: true }), inspectionCount: (order.inspectionCount ?? 0) + 1 };
}

async function commitClaim(
  services: Services,
  type: WorkType,
  order: OrderRow,
  { leaseSeconds }: BodyOf<'claimJob'>,
  idempotency: Idempotency,
): Promise<ClaimOutcome | typeof CONFLICT> {
  // Workers that claim by id may always reach an expired lease before `sweep` does.
  if (!hasAttemptsLeft(services, order)) {
    await commitExhaustion(services, order);
    return CONFLICT;
  }
  const lease = createLease(services, leaseSeconds);
  const claimed = {
    ...(type === 'job' ? dropResults(order) : countInspection(order)),
    lease,
    attempt: (order.attempt ?? 0) + 1,
    claimedAt: services.clock.now(),
    nextRetryAt: undefined,
  };
  const outcome: ClaimOutcome = { type, orderId: order.id, lease: toLeaseResponse(lease) };
  return (await commitOrder(services, order, claimed, { idempotency, outcome })) === CONFLICT ? CONFLICT : outcome;
}

export async function getJob(services: Services, caller: Caller, { orderId, lease }: ClaimOutcome): Promise<Job> {
  return { order: await getOrder(services, caller, orderId), lease };
}

function assertNotInBackoff({ clock }: Services, { id, attempt, nextRetryAt = 0 }: OrderRow): void {
  if (nextRetryAt <= clock.now()) return;
  const detail = `Attempt ${attempt} of order ${id} failed. The next can be claimed at ${toIsoString(nextRetryAt)}.`;
  throw new ApiError('lease_held', detail);
}

export async function claimById(
  services: Services,
  caller: Caller,
  type: WorkType,
  orderId: string,
  body: BodyOf<'claimJob'>,
  idempotency: Idempotency,
): Promise<Job> {
  const outcome = await retryOnConflict<ClaimOutcome>(services.clock, async () => {
    const order = await readOrder(services, caller, orderId);
    const earlierLease = type === 'job' && findClaimedLease(order, caller, idempotency.key);
    if (earlierLease) {
      idempotency.skipRecord();
      return { orderId, lease: toLeaseResponse(earlierLease) };
    }
    assertWorkType(order, type);
    assertNotLeased(services, order);
    assertNotInBackoff(services, order);
    return commitClaim(services, type, order, body, idempotency);
  });
  return getJob(services, caller, outcome);
}

async function listCandidates(services: Services, type: WorkType, kinds?: string[]): Promise<Page<OrderRow>> {
  const buildQuery = (partition: string): ListQuery => ({
    index: 'byStatus',
    partitions: listShards(partition),
    filter: kinds && { kind: oneOf(kinds) },
    oldestFirst: true,
    limit: MAX_CANDIDATES,
  });
  switch (type) {
    case 'job':
      return listRows<OrderRow>(services.table, buildQuery(getStagePartition('PROCESSING')));
    case 'inspection': {
      const { items, cursor } = await listRows<InspectionEntry>(services.table, buildQuery(CLAIMABLE_PARTITION));
      return { items: (await readListedOrders(services, items)).filter(isInspectionClaimable), cursor };
    }
  }
}

/** Keeps the oldest first and shuffles the rest, so that workers that lose the first claim do not conflict again. */
function shuffleCandidates({ clock }: Services, orders: readonly OrderRow[]): OrderRow[] {
  const ranked = orders.map((order, index) => ({ order, rank: index === 0 ? -1 : clock.random() }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ order }) => order);
}

function claimOldest(
  services: Services,
  type: WorkType,
  body: BodyOf<'claimNextJob'>,
  idempotency: Idempotency,
): Promise<ClaimOutcome | undefined> {
  return retryOnConflict(services.clock, async () => {
    const { items, cursor } = await listCandidates(services, type, body.kinds);
    for (const order of shuffleCandidates(services, items)) {
      const outcome = await commitClaim(services, type, order, body, idempotency);
      if (outcome !== CONFLICT) return outcome;
    }
    return cursor ? CONFLICT : undefined;
  });
}

/** Polls for up to `waitSeconds`. Several `types` are tried in a random order, so that no backlog starves another. */
export async function claimNext(
  services: Services,
  types: readonly WorkType[],
  body: BodyOf<'claimNextJob'>,
  idempotency: Idempotency,
): Promise<ClaimOutcome | undefined> {
  const { clock } = services;
  const deadline = clock.now() + (body.waitSeconds ?? 0) * SECOND_MS;
  const orderedTypes = types.length > 1 && clock.random() < 0.5 ? types.toReversed() : types;
  for (;;) {
    for (const type of orderedTypes) {
      const outcome = await claimOldest(services, type, body, idempotency);
      if (outcome) return outcome;
    }
    if (clock.now() >= deadline) return undefined;
    await clock.sleep(Math.min(POLL_INTERVAL_MS, deadline - clock.now()));
  }
}
