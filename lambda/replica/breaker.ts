import { FILE_PREFIX, PROBE_KEY } from '../../contract/object-keys.ts';
import { type RowKey, rowKeys } from '../../contract/table.ts';
import type { StoreName } from '../../contract/types/orders.ts';
import type { Cause } from '../../contract/types/replication.ts';
import { IS_NEW } from '../aws/expressions.ts';
import { putVerified, readObject } from '../aws/objects.ts';
import type { Store } from '../aws/store.ts';
import { InvalidResponseError, ignoreErrors, toErrorInfo } from '../lib/errors.ts';
import type { Services } from '../services.ts';

export interface Outage {
  cause: Cause;
  /** The replica rejects writes but still lists, as when it is full, so purges go on. Absent in format 1. */
  allowsPurges?: boolean;
  /** Another deployment has taken over the replica's contents, so no probe closes the breaker. */
  isFenced?: boolean;
}

/** Exists while a store's circuit breaker is open. */
export interface BreakerRow extends RowKey, Outage {
  since: number;
}

const PROBE_TIMEOUT_MS = 5000;
/** Some stores allow only one write per second to a key. */
const PROBE_KEY_COUNT = 8;

export const BREAKER_KEYS: Record<StoreName, RowKey> = {
  primary: rowKeys.replica('PRIMARY_BREAKER'),
  replica: rowKeys.replica('BREAKER'),
};

/** Every probe resolves to its error, if there is one. */
const captureError = (request: Promise<unknown>): Promise<unknown> =>
  request.then(
    () => undefined,
    (error: unknown) => error,
  );

/** Writes and reads a tiny object, as a copy must. The key names the primary, since deployments may share a replica. */
export function probeReplica({ primary, replica, clock }: Pick<Services, StoreName | 'clock'>): Promise<unknown> {
  const Key = `${PROBE_KEY}-${primary.id}-${Math.floor(clock.random() * PROBE_KEY_COUNT)}`;
  const writing = putVerified(replica, { Key }, Buffer.from('ok'), PROBE_TIMEOUT_MS);
  return captureError(writing.then(() => replica.send('HeadObject', { Key }, PROBE_TIMEOUT_MS)));
}

export function probeListing(store: Store): Promise<unknown> {
  return captureError(store.send('ListObjectsV2', { Prefix: FILE_PREFIX, MaxKeys: 1 }, PROBE_TIMEOUT_MS));
}

/** Reads a key that never exists. Only a working bucket responds with NoSuchKey. */
export function probePrimary({ primary }: Pick<Services, 'primary'>): Promise<unknown> {
  function rejectObject(): never {
    throw new InvalidResponseError('The primary store returned an object for a key that does not exist.');
  }
  const reading = readObject(primary, { Key: `${FILE_PREFIX}probe` }, PROBE_TIMEOUT_MS);
  return captureError(reading.then(rejectObject).catch(ignoreErrors('NoSuchKey')));
}

export async function openBreaker(
  { table, clock, log }: Services,
  storeName: StoreName,
  outage: Outage,
): Promise<void> {
  const row: BreakerRow = { ...BREAKER_KEYS[storeName], ...outage, since: clock.now() };
  if (await table.write({ put: row, when: IS_NEW })) {
    log.warn(`The ${storeName} is unhealthy; copies are parked`, { cause: outage.cause });
  }
}

/** Tests whether a replica whose breaker is open can still be purged, and records the result. */
export async function probePurgeAccess({ table, replica }: Services): Promise<boolean> {
  const allowsPurges = !(await probeListing(replica));
  await table.write({ update: BREAKER_KEYS.replica, set: { allowsPurges } });
  return allowsPurges;
}

/** Probes a store if its breaker is open, and closes it if the probe passes. Resolves to the breaker if it stays open. */
export async function probeOpenBreaker(services: Services, storeName: StoreName): Promise<BreakerRow | undefined> {
  const breaker = await services.table.get<BreakerRow>(BREAKER_KEYS[storeName]);
  if (!breaker || breaker.isFenced) return breaker;
  const error = await (storeName === 'replica' ? probeReplica : probePrimary)(services);
  await services.table.write(error ? { update: breaker, set: { cause: toErrorInfo(error) } } : { remove: breaker });
  return error ? breaker : undefined;
}
