import { limits } from '../../contract/limits.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, ReplyOf } from '../../contract/types/api.ts';
import { buildFileRows, buildFileSpecs } from '../files/file-specs.ts';
import { toFileResponsesWithUrls } from '../files/upload-urls.ts';
import type { Idempotency } from '../idempotency/idempotency.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { ApiError, createInvalidError, createTooLargeError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import { type FileRow, type FileSpec, isStored } from '../model/file.ts';
import { allocateFileIds, countInputs, deriveFileId, getFileNumber, hasRequiredFiles } from '../model/file-ids.ts';
import { findAddedFiles, retainKeys } from '../model/format-1-keys.ts';
import { resetInspection } from '../model/inspection.ts';
import { requireKind } from '../model/kinds.ts';
import type { OrderRow } from '../model/order.ts';
import { groupOrderFiles, type OrderWithFiles, readOrderWithFiles } from '../model/order-queries.ts';
import { toOrderResponse } from '../model/order-response.ts';
import { assertStatus } from '../model/order-status.ts';
import {
  applyWaiver,
  calculateEditedPrice,
  getPriceBaseline,
  isClearedForCharge,
  resetAcceptedPrice,
} from '../model/pricing.ts';
import type { Services } from '../services.ts';
import { advanceOrder } from './auto-confirm.ts';
import { commitOrder } from './commit.ts';
import { calculateExpiry } from './expiry.ts';
import { assertResumable, completeFileRows, isInRange, type NumberRange } from './file-rows.ts';
import { checkInspectionLimits } from './inspection.ts';
import { assertLastFileKnown, resolveContentTypes, validateAndPriceFiles } from './kinds.ts';
import { checkQuota } from './quota.ts';
import { readTrackedAccount } from './tracked-account.ts';

function getRemovedInputs(order: OrderRow, remove: readonly string[]): number[] {
  const numbers = remove.map((fileId, index) => {
    const number = getFileNumber(fileId);
    if (number >= 1 && number <= order.lastInput && deriveFileId(order, 'inputs', number) === fileId) return number;
    throw createInvalidError(`remove[${index}]`, 'is not a file of this order');
  });
  const removed = [...new Set([...order.removedInputs, ...numbers])];
  if (removed.length > limits.removedFilesPerOrder) {
    throw createTooLargeError('remove', `at most ${limits.removedFilesPerOrder} files can be removed from one order`);
  }
  return removed;
}

/** A price calculated from only some of the files would be wrong. */
function assertAllFilesRead(order: OrderRow, inputs: readonly FileRow[]): void {
  if (inputs.length === countInputs(order)) return;
  const advice = 'If the call that added its files failed, repeat that call first.';
  throw new ApiError('unavailable', `The order is still being written. ${advice}`);
}

function buildEditedOrder(
  { settings, clock }: Services,
  caller: Caller,
  order: OrderRow,
  retained: readonly FileRow[],
  specs: readonly FileSpec[],
): OrderRow {
  const kind = requireKind(settings, order.kind);
  const quote = validateAndPriceFiles(kind, retained, specs, 'add', (...size) =>
    calculateEditedPrice(order, kind, ...size),
  );
  const isStillComplete = specs.length === 0 && retained.length > 0 && quote.missingSlots.length === 0;
  const waiver = order.waived && caller.staff ? applyWaiver(order, quote.price) : order;
  const repriced = resetAcceptedPrice({ ...allocateFileIds(clock, waiver, 'inputs', specs.length), ...quote });
  return {
    ...repriced,
    priceBaseline: order.priceList ? undefined : getPriceBaseline(order),
    termsVersion: order.version + 1,
    // An unpaid order that only loses files keeps its position in the payment queue.
    paymentRequiredAt: isStillComplete && isClearedForCharge(repriced) ? order.paymentRequiredAt : undefined,
    expiresAt: calculateExpiry(settings, order.createdAt, clock.now()),
    lookAt: clock.now() + settings.sweepSeconds * SECOND_MS,
  };
}

/** Removing the last pending file starts the inspection, or confirms an `autoConfirm` order. */
async function buildResponse(
  services: Services,
  caller: Caller,
  contents: OrderWithFiles,
  added: readonly FileRow[],
): Promise<ReplyOf<'editFiles'>> {
  const mayHaveChanged = contents.inputs.every(isStored) && (await advanceOrder(services, contents.order));
  const current = mayHaveChanged ? await readOrderWithFiles(services, caller, contents.order.id) : contents;
  return { order: toOrderResponse(caller, current), added: await toFileResponsesWithUrls(services, added) };
}

/** The files and the price change in one versioned write, so a confirm sees either the old set or the new one. */
export function editFiles(
  services: Services,
  caller: Caller,
  orderId: string,
  { add = [], remove = [] }: BodyOf<'editFiles'>,
  idempotency: Idempotency,
): Promise<ReplyOf<'editFiles'>> {
  const specs = buildFileSpecs(add, 'add');
  const removedIds = new Set(remove);
  return retryOnConflict(services.clock, async () => {
    const contents = await readOrderWithFiles(services, caller, orderId);
    const { order, inputs } = contents;
    if (caller.role === 'order' && !caller.allowEdits)
      throw new ApiError('forbidden', 'This token was created without allowEdits, so it may not change files.');
    const addedEarlier = findAddedFiles(order, inputs, idempotency.key, [specs, remove]);
    if (addedEarlier) idempotency.skipRecord();
    const removedInputs = getRemovedInputs(order, remove);
    const changesNothing = add.length === 0 && removedInputs.length === order.removedInputs.length;
    if (addedEarlier || changesNothing) return buildResponse(services, caller, contents, addedEarlier ?? []);
    assertStatus(order, 'WAITING');
    assertAllFilesRead(order, inputs);
    assertResumable(specs, 'add', idempotency);

    const retained = inputs.filter(({ id }) => !removedIds.has(id));
    const spentKeys = retainKeys(
      order,
      inputs.filter(({ id }) => removedIds.has(id)),
    );
    const edited = {
      ...buildEditedOrder(services, caller, resetInspection(order), retained, specs),
      removedInputs,
      spentKeys,
    };
    if (order.autoConfirm && hasRequiredFiles(order) && !hasRequiredFiles(edited)) {
      assertLastFileKnown(services.settings, order.kind, 'remove');
    }
    const account = await readTrackedAccount(services, order.accountId);
    await checkInspectionLimits(services, account, order);
    const typedSpecs = resolveContentTypes(requireKind(services.settings, order.kind), specs);
    const added = buildFileRows(edited, 'inputs', typedSpecs, order.lastInput);
    const committed = await commitOrder(services, order, edited, {
      accountCondition: checkQuota(services, caller, account, order, edited),
      newFiles: added,
      idempotency,
      outcome: { after: order.lastInput, last: edited.lastInput } satisfies NumberRange,
    });
    if (committed === CONFLICT) return CONFLICT;
    return buildResponse(services, caller, groupOrderFiles(committed, [...retained, ...added]), added);
  });
}

export async function replayEdit(
  services: Services,
  caller: Caller,
  orderId: string,
  range: NumberRange = { after: 0, last: 0 },
  getBody: () => BodyOf<'editFiles'>,
): Promise<ReplyOf<'editFiles'>> {
  const getSpecs = (): FileSpec[] => buildFileSpecs(getBody().add ?? [], 'add');
  const contents = await completeFileRows(
    services,
    await readOrderWithFiles(services, caller, orderId),
    'inputs',
    range,
    getSpecs,
  );
  const added = contents.inputs.filter(({ id }) => isInRange(range, id));
  return { order: toOrderResponse(caller, contents), added: await toFileResponsesWithUrls(services, added) };
}
