import { getManifestPrefix, getObjectKey, getOrderPrefix } from '../../contract/object-keys.ts';
import { listObjects } from '../aws/objects.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { awaitAllSettled } from '../lib/concurrency.ts';
import { getHttpStatus, toErrorInfo } from '../lib/errors.ts';
import { FILE_ID_PREFIXES } from '../model/file-ids.ts';
import type { OrderRow } from '../model/order.ts';
import { rescheduleOrder } from '../model/order-queries.ts';
import { wasReplacedSince } from '../replica/targets.ts';
import type { Services } from '../services.ts';
import { closeOrder } from './close.ts';
import { commitOrder } from './commit.ts';

const SWEEPS_BEFORE_EXPIRY_RETRY = 5;

const LISTING_TIMEOUT_MS = 5 * SECOND_MS;

/** Only a confirmed order has manifests or results. A WAITING one has them if the table was restored from a backup. */
async function mayHaveBeenConfirmed(services: Services, { id, createdAt }: OrderRow): Promise<boolean> {
  const { primary, replica } = services;
  const [primaryKeys = [], ...replicaKeys] = await awaitAllSettled(
    [
      listObjects(primary, getOrderPrefix(id), LISTING_TIMEOUT_MS),
      listObjects(replica, getManifestPrefix(id), LISTING_TIMEOUT_MS),
      listObjects(replica, getObjectKey(id, FILE_ID_PREFIXES.results), LISTING_TIMEOUT_MS),
    ].map(async (listing) => [...(await listing).keys()]),
  );
  const isInput = (key: string): boolean => key.startsWith(getObjectKey(id, FILE_ID_PREFIXES.inputs));
  if (![...primaryKeys, ...replicaKeys.flat()].every(isInput)) return true;
  return primaryKeys.length > 0 && wasReplacedSince(services, createdAt);
}

async function postponeExpiry(services: Services, order: OrderRow, error: unknown): Promise<void> {
  const expiryRetryAt = services.clock.now() + SWEEPS_BEFORE_EXPIRY_RETRY * services.settings.sweepSeconds * SECOND_MS;
  await rescheduleOrder(services, order, { expiryRetryAt, lookAt: expiryRetryAt });
  // An outage has its own alarm. A missing permission would otherwise stop all expiry unnoticed.
  if (getHttpStatus(error) === 403) throw error;
  services.log.warn('Postponed an expiry, because a store could not be listed', { cause: toErrorInfo(error) });
}

export async function expireOrder(services: Services, order: OrderRow): Promise<unknown> {
  let isBlocked: boolean;
  try {
    isBlocked = await mayHaveBeenConfirmed(services, order);
  } catch (error) {
    return postponeExpiry(services, order, error);
  }
  const now = services.clock.now();
  if (!isBlocked)
    return commitOrder(services, order, closeOrder(services, order, 'EXPIRED'), { event: 'order.expired' });
  // It also leaves the payment queue, where it would delay the account's other orders indefinitely.
  const blocked = { ...order, expiryBlockedAt: now, autoConfirm: false, paymentRequiredAt: undefined };
  return commitOrder(services, order, blocked);
}
