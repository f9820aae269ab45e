import { limits } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, ReplyOf } from '../../contract/types/api.ts';
import { buildFileRows, buildFileSpecs } from '../files/file-specs.ts';
import { toFileResponsesWithUrls } from '../files/upload-urls.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { createTooLargeError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { FileSpec } from '../model/file.ts';
import { allocateFileIds } from '../model/file-ids.ts';
import { findAddedFiles, retainKeys } from '../model/format-1-keys.ts';
import { readOrderWithFiles } from '../model/order-queries.ts';
import { assertStatus } from '../model/order-status.ts';
import { commitOrder } from '../orders/commit.ts';
import { assertResumable, completeFileRows, isInRange, type NumberRange } from '../orders/file-rows.ts';
import type { Services } from '../services.ts';
import { assertJobAccess, releaseExpiredLease } from './leases.ts';
import { dropResults } from './termination.ts';

export async function addResults(
  services: Services,
  caller: Caller,
  orderId: string,
  { files, leaseToken, replace = false }: BodyOf<'addResults'>,
  idempotency: Idempotency,
): Promise<ReplyOf<'addResults'>> {
  const specs = buildFileSpecs(files, 'files');
  const added = await retryOnConflict(services.clock, async () => {
    const { order, results } = await readOrderWithFiles(services, caller, orderId);
    const addedEarlier = findAddedFiles(order, results, idempotency.key, [specs, replace]);
    if (addedEarlier) {
      idempotency.skipRecord();
      return addedEarlier;
    }
    assertJobAccess(services, caller, order, leaseToken);
    assertStatus(order, 'PROCESSING');
    assertResumable(specs, 'files', idempotency);
    const base = releaseExpiredLease(services, caller, replace ? dropResults(order) : order, leaseToken);
    const spentKeys = retainKeys(order, replace ? results : []);
    const changed = { ...allocateFileIds(services.clock, base, 'results', specs.length), spentKeys };
    if (changed.lastResult - changed.droppedResults > limits.resultsPerOrder) {
      throw createTooLargeError('files', `an order holds at most ${limits.resultsPerOrder} results`);
    }
    const newFiles = buildFileRows(changed, 'results', specs, order.lastResult);
    const outcome: NumberRange = { after: order.lastResult, last: changed.lastResult };
    return (await commitOrder(services, order, changed, { newFiles, idempotency, outcome })) === CONFLICT
      ? CONFLICT
      : newFiles;
  });
  return { added: await toFileResponsesWithUrls(services, added) };
}

export async function replayResults(
  services: Services,
  caller: Caller,
  orderId: string,
  range: NumberRange,
  getBody: () => BodyOf<'addResults'>,
): Promise<ReplyOf<'addResults'>> {
  const getSpecs = (): FileSpec[] => buildFileSpecs(getBody().files, 'files');
  const { results } = await completeFileRows(
    services,
    await readOrderWithFiles(services, caller, orderId),
    'results',
    range,
    getSpecs,
  );
  return {
    added: await toFileResponsesWithUrls(
      services,
      results.filter(({ id }) => isInRange(range, id)),
    ),
  };
}
