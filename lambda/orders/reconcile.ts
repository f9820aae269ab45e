import { getObjectKey } from '../../contract/object-keys.ts';
import { findParts } from '../aws/multipart.ts';
import { listMissingFileIds, reconcilePendingFiles } from '../files/record.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import type { FileRow } from '../model/file.ts';
import { getWorkType, isQueuedForPayment, type OrderRow } from '../model/order.ts';
import { findOrderWithFiles, rescheduleOrder } from '../model/order-queries.ts';
import { getAmountDue } from '../model/pricing.ts';
import type { Services } from '../services.ts';
import { advanceOrder } from './auto-confirm.ts';
import { expireOrder } from './expire.ts';
import { extendExpiry } from './expiry.ts';

/** Any other order's confirm asks S3 itself, so only its replication waits for a poll. */
const MAX_SWEEPS_BETWEEN_POLLS = { automatic: 15, other: 240 };

async function getLastProgressTime({ primary }: Services, file: FileRow): Promise<number> {
  if (file.storedAt || !file.uploadId) return file.storedAt ?? 0;
  const upload = { Key: getObjectKey(file.orderId, file.id), UploadId: file.uploadId };
  const parts = (await findParts(primary, upload)) ?? [];
  return Math.max(0, ...parts.map(({ LastModified }) => LastModified?.getTime() ?? 0));
}

async function getCurrentExpiry(services: Services, order: OrderRow, files: readonly FileRow[]): Promise<number> {
  if (order.expiresAt > services.clock.now()) return order.expiresAt;
  // The customer is not to lose an order that waits for the operator.
  if (getWorkType(order) === 'inspection') return extendExpiry(services.settings, order, [services.clock.now()]);
  const progress = await mapConcurrently(files, (file) => getLastProgressTime(services, file));
  return extendExpiry(services.settings, order, progress);
}

/** Recovers from lost S3 events, and expires the order when due. Each write is conditional on the version read here. */
export async function reconcileWaitingOrder(services: Services, orderId: string): Promise<unknown> {
  const contents = await findOrderWithFiles(services, orderId);
  if (contents?.order.status !== 'WAITING') return undefined;
  const { order } = contents;
  const inputs = await reconcilePendingFiles(services, contents.inputs);
  const awaitsPaymentTask = isQueuedForPayment(order) && getAmountDue(order) > 0;
  if (!awaitsPaymentTask && listMissingFileIds(order, 'inputs', inputs).length === 0)
    await advanceOrder(services, order);
  const expiresAt = await getCurrentExpiry(services, order, inputs);
  const now = services.clock.now();
  if (expiresAt <= now) return expireOrder(services, order);
  const sweepMs = services.settings.sweepSeconds * SECOND_MS;
  const isAutomatic = order.autoConfirm || order.inspection?.status === 'AWAITING_FILES';
  const maxIntervalMs = MAX_SWEEPS_BETWEEN_POLLS[isAutomatic ? 'automatic' : 'other'] * sweepMs;
  const lookAt = now + Math.min(Math.max(now - order.createdAt, sweepMs), maxIntervalMs);
  return rescheduleOrder(services, order, { lookAt, expiresAt });
}
