import { limits } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf } from '../../contract/types/api.ts';
import type { Order } from '../../contract/types/orders.ts';
import { listMissingFileIds, reconcilePendingFiles } from '../files/record.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { serializeBoundedJson } from '../lib/bounded-json.ts';
import { ApiError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { OrderRow } from '../model/order.ts';
import { groupOrderFiles, readOrderWithFiles } from '../model/order-queries.ts';
import { toOrderResponse, toUpdatedOrderResponse } from '../model/order-response.ts';
import { assertStatus } from '../model/order-status.ts';
import { getNetCost, priceUnits } from '../model/pricing.ts';
import { endOrder } from '../model/retention.ts';
import { commitRefund } from '../orders/refunds.ts';
import type { Services } from '../services.ts';
import { assertJobAccess, releaseExpiredLease } from './leases.ts';
import { commitFailure, truncateReport } from './termination.ts';

/** A caller with no token may have seen results that were dropped since, and would end a paid job with nothing to deliver. */
function assertResultsNotDropped(order: OrderRow, leaseToken?: string): void {
  if (leaseToken !== undefined) return;
  if (order.droppedResults === 0 || order.lastResult > order.droppedResults) return;
  const advice = 'Attach results, or claim the job and complete it with that leaseToken.';
  throw new ApiError('lease_lost', `The results of order ${order.id} were dropped when their lease ended. ${advice}`);
}

export function completeOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  body: BodyOf<'completeOrder'>,
  idempotency: Idempotency,
): Promise<Order> {
  const resultJson = serializeBoundedJson(body.result, 'result', limits.resultBytes);
  return retryOnConflict(services.clock, async () => {
    const contents = await readOrderWithFiles(services, caller, orderId);
    const { order } = contents;
    assertJobAccess(services, caller, order, body.leaseToken);
    if (order.status === 'COMPLETED') return toOrderResponse(caller, contents);
    assertStatus(order, 'PROCESSING');
    const base = releaseExpiredLease(services, caller, order, body.leaseToken);
    assertResultsNotDropped(base, body.leaseToken);
    const results = await reconcilePendingFiles(services, groupOrderFiles(base, contents.results).results);
    const missing = listMissingFileIds(base, 'results', results);
    if (missing.length > 0)
      throw new ApiError('upload_incomplete', `These results are not uploaded: ${missing.join(', ')}.`);
    const completed = { ...endOrder(services, base, 'COMPLETED'), resultJson, usedUnits: body.units };
    const units = Math.max(0, (order.units ?? 0) - (body.units ?? Infinity));
    const amount = Math.min(priceUnits(order.priceList, units), getNetCost(order));
    const committed = await commitRefund(
      services,
      order,
      completed,
      { reason: 'unused_units', amount, units },
      { event: 'order.completed', idempotency },
    );
    return committed === CONFLICT ? CONFLICT : toUpdatedOrderResponse(caller, committed, { ...contents, results });
  });
}

export function failOrder(
  services: Services,
  caller: Caller,
  orderId: string,
  body: BodyOf<'failOrder'>,
  idempotency: Idempotency,
): Promise<Order> {
  const { reason, diagnostics } = truncateReport(body);
  return retryOnConflict(services.clock, async () => {
    const contents = await readOrderWithFiles(services, caller, orderId);
    assertJobAccess(services, caller, contents.order, body.leaseToken);
    if (contents.order.status === 'FAILED') return toOrderResponse(caller, contents);
    assertStatus(contents.order, 'PROCESSING');
    const committed = await commitFailure(services, { ...contents.order, diagnostics }, reason, idempotency);
    return committed === CONFLICT ? CONFLICT : toUpdatedOrderResponse(caller, committed, contents);
  });
}
