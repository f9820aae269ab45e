import { limits } from '../../contract/limits.ts';
import { rowKeys } from '../../contract/table.ts';
import type { Caller } from '../../contract/types/access.ts';
import type { BodyOf, ReplyOf } from '../../contract/types/api.ts';
import type { Order, OrderInput } from '../../contract/types/orders.ts';
import { buildFileRows, buildFileSpecs } from '../files/file-specs.ts';
import { toFileResponsesWithUrls } from '../files/upload-urls.ts';
import { createMismatchError, type Idempotency } from '../idempotency/idempotency.ts';
import { isDefined } from '../lib/arrays.ts';
import { serializeBoundedJson } from '../lib/bounded-json.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { digestValues } from '../lib/digest.ts';
import { ApiError, createInvalidError, createNotFoundError } from '../lib/errors.ts';
import { CONFLICT, retryOnConflict } from '../lib/retry.ts';
import type { AccountRow } from '../model/account.ts';
import type { FileRow, FileSpec } from '../model/file.ts';
import { deriveOrderId } from '../model/format-1-keys.ts';
import { requireKind } from '../model/kinds.ts';
import type { OrderRow } from '../model/order.ts';
import { findOrder, findOrderWithFiles, groupOrderFiles, type OrderWithFiles } from '../model/order-queries.ts';
import { toOrderResponse } from '../model/order-response.ts';
import {
  assertUnitsAffordable,
  calculatePrice,
  getPriceList,
  priceUnits,
  resetAcceptedPrice,
} from '../model/pricing.ts';
import { assertOwnAccount } from '../model/visibility.ts';
import type { Services } from '../services.ts';
import { commitOrder } from './commit.ts';
import { calculateExpiry } from './expiry.ts';
import { completeFileRows } from './file-rows.ts';
import { checkInspectionLimits } from './inspection.ts';
import { assertLastFileKnown, type Quote, resolveContentTypes, validateAndPriceFiles } from './kinds.ts';
import { checkQuota } from './quota.ts';
import { readTrackedAccount } from './tracked-account.ts';

export interface CreationOutcome {
  orderId: string;
}

const DEFAULT_KIND = 'default';

function quoteOrder({ settings }: Services, input: BodyOf<'quote'>): Quote & { specs: FileSpec[] } {
  const specs = buildFileSpecs(input.files, 'files');
  const kindName = input.kind ?? DEFAULT_KIND;
  const kind = requireKind(settings, kindName);
  if (kind.pricePerUnit > 0 && !kind.inspect && input.units === undefined) {
    throw createInvalidError(
      'units',
      `is required, because the kind "${kindName}" is priced per ${kind.unit ?? 'unit'}`,
    );
  }
  const quote = validateAndPriceFiles(kind, [], specs, 'files', (...size) => calculatePrice(kind, ...size));
  const price = quote.price + priceUnits(kind, input.units);
  assertUnitsAffordable(price);
  return { specs, ...quote, price };
}

export function getQuote(services: Services, input: BodyOf<'quote'>): ReplyOf<'quote'> {
  const { price, missingSlots } = quoteOrder(services, input);
  return { price, missingSlots };
}

const serializeMetadata = ({ metadata }: OrderInput): string | undefined =>
  serializeBoundedJson(metadata, 'metadata', limits.metadataBytes);

/** Equal for two bodies that describe the same order. It depends on no setting. */
function digestInput(input: OrderInput, specs: FileSpec[] = buildFileSpecs(input.files, 'files')): string {
  const { kind = DEFAULT_KIND, autoConfirm = false, units, maxPrice, reference } = input;
  // Without these it is format 1's digest.
  const additions = [units, maxPrice === undefined ? undefined : { maxPrice }, reference || undefined].filter(
    isDefined,
  );
  return digestValues(kind, autoConfirm, serializeMetadata(input), specs, ...additions);
}

function buildOrder(
  services: Services,
  caller: Caller,
  accountId: string,
  input: OrderInput,
): { order: OrderRow; files: FileRow[] } {
  const { settings, clock } = services;
  const { specs, ...quote } = quoteOrder(services, input);
  if (!input.draft && quote.missingSlots.length > 0) {
    throw createInvalidError('files', `needs a file for the slot ${quote.missingSlots.join(' and the slot ')}`);
  }
  if (!input.draft && specs.length === 0) throw createInvalidError('files', 'must name at least one file');
  const { kind = DEFAULT_KIND, autoConfirm = false, units, maxPrice } = input;
  const kindSettings = requireKind(settings, kind);
  if (input.draft && autoConfirm) assertLastFileKnown(settings, kind, 'autoConfirm');
  // Random, so that neither another deployment nor a restored table can arrive at the same object keys.
  const id = `ord_${clock.nonce()}`;
  const now = clock.now();
  const order: OrderRow = {
    ...rowKeys.order(id),
    ...{ id, accountId, kind, autoConfirm, units, maxPrice, ...quote },
    reference: input.reference || undefined,
    metadataJson: serializeMetadata(input),
    status: 'WAITING',
    version: 0,
    termsVersion: 1,
    requestDigest: digestInput(input, specs),
    priceList: getPriceList(kindSettings),
    inspection: kindSettings.inspect
      ? { status: 'AWAITING_FILES', maxCount: kindSettings.maxInspections, declaredUnits: units }
      : undefined,
    waived: false,
    // No price is higher, so an order that staff create stays free whatever is added to it.
    waiverLimit: caller.staff ? limits.amount : undefined,
    lastInput: specs.length,
    removedInputs: [],
    droppedResults: 0,
    lastResult: 0,
    createdAt: now,
    expiresAt: calculateExpiry(settings, now, now),
    lookAt: now + settings.sweepSeconds * SECOND_MS,
  };
  return {
    order: resetAcceptedPrice(order),
    files: buildFileRows(order, 'inputs', resolveContentTypes(kindSettings, specs), 0),
  };
}

async function buildResponse(services: Services, caller: Caller, contents: OrderWithFiles): Promise<Order> {
  const view = toOrderResponse(caller, contents);
  return contents.order.status === 'WAITING'
    ? { ...view, files: await toFileResponsesWithUrls(services, contents.inputs) }
    : view;
}

export async function replayCreation(
  services: Services,
  caller: Caller,
  orderId: string,
  getInput: () => OrderInput,
): Promise<Order> {
  const contents = await findOrderWithFiles(services, orderId);
  if (!contents) throw createNotFoundError('order');
  const { order } = contents;
  if (order.deletedAt) throw new ApiError('order_closed', 'The order that this key created has been deleted.');
  const range = { after: 0, last: (order.inputSalts?.[0]?.[0] ?? order.lastInput + 1) - 1 };
  const getSpecs = (): FileSpec[] => buildFileSpecs(getInput().files, 'files');
  return buildResponse(services, caller, await completeFileRows(services, contents, 'inputs', range, getSpecs));
}

/** For a key that is known to have created `orderId`, sent with a body that is not known to be the same. */
export async function replayEquivalentCreation(
  services: Services,
  caller: Caller,
  orderId: string,
  getInput: () => OrderInput,
): Promise<Order> {
  const order = await findOrder(services, orderId);
  try {
    if (order?.requestDigest === digestInput(getInput())) return replayCreation(services, caller, orderId, getInput);
  } catch (error) {
    // An invalid body cannot be the one that created the order.
    if (!(error instanceof ApiError)) throw error;
  }
  throw createMismatchError(orderId);
}

export function createOrder(
  services: Services,
  caller: Caller,
  input: OrderInput,
  idempotency: Idempotency,
): Promise<Order> {
  const accountId = input.accountId ?? caller.accountId;
  if (!accountId) throw createInvalidError('accountId', 'is required when an admin creates an order');
  assertOwnAccount(caller, accountId);
  return retryOnConflict(services.clock, async () => {
    const [account, format1Order] = (await awaitAllSettled<unknown>([
      readTrackedAccount(services, accountId),
      idempotency.key ? findOrder(services, deriveOrderId(accountId, idempotency.key)) : Promise.resolve(),
    ])) as [AccountRow, OrderRow?];
    if (format1Order) {
      idempotency.skipRecord();
      return replayEquivalentCreation(services, caller, format1Order.id, () => input);
    }
    const { order, files } = buildOrder(services, caller, accountId, input);
    await checkInspectionLimits(services, account, order);
    const keyedOrder = { ...order, idempotencyDigest: idempotency.journalDigest };
    const created = await commitOrder(services, undefined, keyedOrder, {
      accountCondition: checkQuota(services, caller, account, undefined, order),
      newFiles: files,
      idempotency,
      outcome: { orderId: order.id } satisfies CreationOutcome,
    });
    return created === CONFLICT ? CONFLICT : buildResponse(services, caller, groupOrderFiles(created, files));
  });
}
