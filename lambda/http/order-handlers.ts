import type { Order } from '../../contract/types/orders.ts';
import { completeUpload } from '../files/complete-upload.ts';
import { signUploads } from '../files/sign-uploads.ts';
import { toFileResponse } from '../model/file.ts';
import { readFile } from '../model/order-queries.ts';
import { getOrder } from '../model/order-response.ts';
import { cancelOrder, deleteOrder } from '../orders/close.ts';
import {
  type CreationOutcome,
  createOrder,
  getQuote,
  replayCreation,
  replayEquivalentCreation,
} from '../orders/create.ts';
import { getDownload, listDownloads } from '../orders/downloads.ts';
import { editFiles, replayEdit } from '../orders/edit.ts';
import type { NumberRange } from '../orders/file-rows.ts';
import { listOrders } from '../orders/list.ts';
import { refundOrder } from '../orders/refunds.ts';
import { applyRetention, listRetentionChanges } from '../orders/retention.ts';
import { updateOrder, waiveOrder } from '../orders/update.ts';
import type { PartialHandlers, RequestContext } from './handler.ts';
import { getPathScope } from './handler.ts';

/** Also the response to a repeat of any call that returns an order. */
export const getCurrentOrder = ({
  services,
  caller,
  params,
}: Pick<RequestContext<'getOrder'>, 'services' | 'caller' | 'params'>): Promise<Order> =>
  getOrder(services, caller, params.id);

export const orderHandlers = {
  listKinds: ({ services }) => ({
    items: Object.entries(services.settings.kinds).map(([name, kind]) => ({ name, ...kind })),
  }),
  quote: ({ services, body }) => getQuote(services, body),

  createOrder: {
    overlapsLookup: true,
    // An admin's keys belong to the account that it names.
    getScope: (caller, json) => caller.accountId ?? (json as { accountId?: unknown } | null)?.accountId,
    execute: ({ services, caller, body, idempotency }) => createOrder(services, caller, body, idempotency),
    replay: (context, { orderId }: CreationOutcome) =>
      replayCreation(context.services, context.caller, orderId, () => context.body),
    handleMismatch: (context, { orderId }: CreationOutcome) =>
      replayEquivalentCreation(context.services, context.caller, orderId, () => context.body),
  },
  listOrders: ({ services, caller, query }) => listOrders(services, caller, query),
  getOrder: getCurrentOrder,
  updateOrder: {
    getScope: getPathScope,
    execute: ({ services, caller, params, body, idempotency }) =>
      updateOrder(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  editFiles: {
    getScope: getPathScope,
    execute: ({ services, caller, params, body, idempotency }) =>
      editFiles(services, caller, params.id, body, idempotency),
    replay: (context, added?: NumberRange) =>
      replayEdit(context.services, context.caller, context.params.id, added, () => context.body),
  },
  cancelOrder: {
    execute: ({ services, caller, params, body, idempotency }) =>
      cancelOrder(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  deleteOrder: {
    execute: ({ services, caller, params, idempotency }) => deleteOrder(services, caller, params.id, idempotency),
  },
  waiveOrder: {
    execute: ({ services, caller, params, body, idempotency }) =>
      waiveOrder(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  refundOrder: {
    execute: ({ services, caller, params, body, idempotency }) =>
      refundOrder(services, caller, params.id, body, idempotency),
    replay: getCurrentOrder,
  },
  listRetentionChanges: ({ services, query }) => listRetentionChanges(services, query),
  applyRetention: { execute: ({ services, body, idempotency }) => applyRetention(services, body, idempotency) },

  signUploads: async ({ services, caller, params, body }) => ({
    files: await signUploads(services, caller, params.id, body.files),
  }),
  completeUpload: {
    execute: ({ services, caller, params, body }) => completeUpload(services, caller, params, body),
    replay: async ({ services, caller, params }) => toFileResponse((await readFile(services, caller, params)).file),
  },
  getDownload: ({ services, caller, params, query }) => getDownload(services, caller, params, query.prefer),
  listDownloads: ({ services, caller, params, query }) => listDownloads(services, caller, params.id, query),
} satisfies PartialHandlers;
