import * as z from 'zod/mini';
import { ACCOUNT_ID, ACCOUNT_ID_RULE } from '../ids.ts';
import { limits, MAX_PARTS } from '../limits.ts';
import type { Api, BodyOf, QueryOf, RouteName } from '../types/api.ts';
import { eventTypes } from '../types/events.ts';
import { orderStatuses } from '../types/orders.ts';
import { replicationStatuses } from '../types/replication.ts';
import { identifier, integer, matching } from './common.ts';
import { crc32, fileInput, generatedId } from './files.ts';

function list<Item extends z.ZodMiniType>(item: Item, min: number, max: number): z.ZodMiniArray<Item> {
  const error = `must have ${min} to ${max} items`;
  return z.array(item).check(z.minLength(min, error), z.maxLength(max, error));
}

function oneOf<const Values extends readonly string[]>(values: Values): z.ZodMiniType<Values[number]> {
  const match = (text: unknown): unknown => values.find((value) => value.toLowerCase() === String(text).toLowerCase());
  return z.pipe(z.transform(match), z.enum(values));
}

const accountId = matching(ACCOUNT_ID, ACCOUNT_ID_RULE);
const flag = z.optional(z.boolean());
const text = z.string().check(z.maxLength(limits.textChars));
const reference = z.optional(
  z.string().check(
    z.overwrite((value) => value.trim().toWellFormed()),
    z.maxLength(limits.referenceChars),
  ),
);
const idPrefix = z.optional(z.string().check(z.trim(), z.maxLength(limits.accountIdChars)));
const files = z.array(fileInput);
const leaseToken = z.optional(generatedId);
const leaseSeconds = z.optional(integer(1, limits.leaseSeconds));
const expectedVersion = z.optional(integer(1, Number.MAX_SAFE_INTEGER));
const cursor = z.optional(z.string());
const page = { cursor, limit: z.optional(z.pipe(z.transform(Number), integer(1, limits.pageItems))) };
const units = z.optional(integer(0, limits.units));
const maxPrice = z.optional(integer(0, limits.amount));
const timeError = 'must be an RFC 3339 time with an offset, such as 2027-02-01T00:00:00Z';
const time = z.iso.datetime({ offset: true, error: timeError });
/** A query string turns the `+` of an unencoded offset into a space. */
const queryTime = z.optional(
  z.pipe(
    z.string().check(z.overwrite((value) => value.replace(/ (?=\d\d:\d\d$)(?<=:\d\d(\.\d+)? )/, '+'))),
    z.union([time, z.iso.date()], `${timeError}, or a date`),
  ),
);
const prefer = z.optional(oneOf(['primary', 'replica']));

const uploadRequest = z.strictObject({
  id: generatedId,
  parts: z.optional(list(integer(1, MAX_PARTS), 0, limits.urlsPerCall)),
  crc32s: z.optional(list(crc32, 0, limits.urlsPerCall)),
  listStored: flag,
});

const repair = z.strictObject({
  orderId: generatedId,
  fileId: generatedId,
  target: z.optional(z.enum(['primary', 'replica', 'manifest'])),
});

const nextClaim = z.strictObject({
  kinds: z.optional(list(identifier, 1, 50)),
  leaseSeconds,
  waitSeconds: z.optional(integer(0, limits.claimWaitSeconds)),
});

const fractionError = 'must be a number from 0 to 1';
const progress = z.strictObject({
  fraction: z.number(fractionError).check(z.gte(0, fractionError), z.lte(1, fractionError)),
  message: z.optional(z.string().check(z.maxLength(limits.progressMessageChars))),
});

const failureReport = { reason: z.optional(z.string()), diagnostics: z.optional(z.string()) };
const rejectedFile = z.strictObject({ fileId: generatedId, reason: z.string().check(z.minLength(1)) });

type RoutesWith<Part extends string> = {
  [Name in RouteName]: Api[Name] extends Record<Part, unknown> ? Name : never;
}[RouteName];

export const bodySchemas: { [Name in RoutesWith<'body'>]: z.ZodMiniType<BodyOf<Name>> } = {
  quote: z.strictObject({ kind: z.optional(identifier), files, units }),
  putAccount: z.strictObject({ privileged: flag }),
  addCredits: z.strictObject({
    amount: integer(-limits.amount, limits.amount).check(z.refine((amount) => amount !== 0, 'must not be 0')),
    note: z.optional(text),
    expiresAt: z.optional(time),
  }),
  createKey: z.strictObject({
    role: z.enum(['account', 'worker', 'admin']),
    accountId: z.optional(accountId),
    label: z.optional(text),
  }),
  createOrderToken: z.strictObject({
    expiresInSeconds: z.optional(integer(1, limits.orderTokenSeconds)),
    allowEdits: flag,
  }),
  createOrder: z.strictObject({
    accountId: z.optional(accountId),
    kind: z.optional(identifier),
    units,
    maxPrice,
    autoConfirm: flag,
    draft: flag,
    reference,
    metadata: z.optional(z.record(z.string(), z.unknown())),
    files,
  }),
  updateOrder: z.strictObject({ autoConfirm: flag, units, maxPrice, expectedVersion }),
  confirmOrder: z.strictObject({ expectedVersion }),
  waiveOrder: z.strictObject({ expectedVersion }),
  cancelOrder: z.strictObject({ onlyIfWaiting: flag }),
  refundOrder: z.strictObject({ amount: integer(1, limits.amount), note: z.optional(text) }),
  applyRetention: z.strictObject({ orderIds: list(generatedId, 1, limits.pageItems) }),
  editFiles: z.strictObject({ add: z.optional(files), remove: z.optional(list(generatedId, 0, limits.filesPerOrder)) }),
  signUploads: z.strictObject({ files: list(uploadRequest, 1, limits.urlsPerCall) }),
  completeUpload: z.strictObject({ crc32: z.optional(crc32) }),
  claimNextJob: nextClaim,
  claimJob: z.strictObject({ leaseSeconds }),
  heartbeat: z.strictObject({ leaseToken: generatedId, leaseSeconds, progress: z.optional(progress) }),
  releaseLease: z.strictObject({
    leaseToken: generatedId,
    cause: z.optional(z.enum(['error', 'shutdown'])),
    ...failureReport,
  }),
  addResults: z.strictObject({ leaseToken, files: files.check(z.minLength(1)), replace: flag }),
  completeOrder: z.strictObject({ leaseToken, result: z.optional(z.unknown()), units }),
  failOrder: z.strictObject({ leaseToken, ...failureReport }),
  claimNextInspection: nextClaim,
  claimInspection: z.strictObject({ leaseSeconds }),
  reportInspection: z.strictObject({
    leaseToken: generatedId,
    units,
    rejected: z.optional(list(rejectedFile, 0, limits.filesPerOrder)),
  }),
  claimNextWork: nextClaim,
  retryReplication: z.strictObject({ orderId: z.optional(generatedId), fileId: z.optional(generatedId) }),
  repairReplication: z.strictObject({ files: list(repair, 1, limits.repairsPerCall) }),
  verifyJournal: z.strictObject({ cursor }),
  continueRestore: z.strictObject({ apply: flag }),
  createWebhook: z.strictObject({ url: text, events: z.optional(list(z.enum(eventTypes), 1, eventTypes.length)) }),
  updateWebhook: z.strictObject({ enabled: z.boolean() }),
};

export const querySchemas: { [Name in RoutesWith<'query'>]: z.ZodMiniType<QueryOf<Name>> } = {
  listAccounts: z.strictObject({ ...page, idPrefix }),
  listLedger: z.strictObject({ ...page, from: queryTime, to: queryTime }),
  listRetentionChanges: z.strictObject(page),
  auditAccount: z.strictObject({ cursor }),
  listKeys: z.strictObject(page),
  listOrderTokens: z.strictObject(page),
  listOrders: z.strictObject({
    ...page,
    status: z.optional(oneOf(orderStatuses)),
    accountId: z.optional(accountId),
    reference,
    idPrefix,
    from: queryTime,
    to: queryTime,
    files: z.optional(z.stringbool()),
    expiryBlocked: z.optional(z.stringbool()),
    inspectionStalled: z.optional(z.stringbool()),
  }),
  getDownload: z.strictObject({ prefer }),
  listDownloads: z.strictObject({ prefer, cursor }),
  listReplication: z.strictObject({ ...page, status: z.optional(oneOf(replicationStatuses)) }),
  verifyReplication: z.strictObject({ ...page, urls: z.optional(z.stringbool()) }),
  listDeliveries: z.strictObject(page),
};
