import type { KeyRow } from '../../contract/api-keys.ts';
import type { JournalProblem } from '../../contract/types/journal.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import type { Store } from '../aws/store.ts';
import { isDefined } from '../lib/arrays.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { isInterruption, toErrorInfo } from '../lib/errors.ts';
import { listFileIds } from '../model/file-ids.ts';
import type { LedgerRow } from '../model/ledger.ts';
import { buildManifest, matchesOrder, readManifest } from '../model/manifest.ts';
import type { OrderRow } from '../model/order.ts';
import { findOrderWithFiles } from '../model/order-queries.ts';
import { wasConfirmed } from '../model/order-status.ts';
import { buildTextPurgeTask } from '../model/purge-task.ts';
import type { ReplicaClient } from '../replica/client.ts';
import { storeManifest } from '../replication/write-manifest.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';
import { readJournalObject, writeJournalObject } from './objects.ts';
import type { TextObject } from './records.ts';

// A segment is never rewritten, so whatever a deletion must erase is in objects of its own, which are written first.

/** The sets whose manifests list the order's files. */
export function listFinalSets(order: OrderRow): FileSet[] {
  const sets: FileSet[] = order.status === 'COMPLETED' ? ['inputs', 'results'] : ['inputs'];
  return sets.filter((set) => wasConfirmed(order) && listFileIds(order, set).length > 0);
}

async function ensureManifest(
  services: Services,
  replicaClient: ReplicaClient,
  order: OrderRow,
  set: FileSet,
): Promise<void> {
  const stored = await replicaClient.runWithDiagnosis('manifest', () =>
    readManifest(replicaClient.stores.replica, order.id, set),
  );
  // Format 1's manifests lack the content types.
  if (typeof stored === 'object' && matchesOrder(stored, order) && stored.files[0]?.contentType) return;
  const contents = await findOrderWithFiles(services, order.id);
  if (!contents || contents.order.purgedAt) return;
  await storeManifest(services, replicaClient, buildManifest(contents.order, set, contents[set]));
}

/** A manifest's own task may be queued behind any number of copies. It retries one that is optional here and fails. */
export async function ensureManifests(
  services: Services,
  replicaClient: ReplicaClient,
  orders: OrderRow[],
  isOptional: boolean,
): Promise<void> {
  const manifests = orders.flatMap((order) => listFinalSets(order).map((set) => ({ order, set })));
  await mapConcurrently(manifests, ({ order, set }) =>
    ensureManifest(services, replicaClient, order, set).catch((error: unknown) => {
      if (!isOptional || isInterruption(error)) throw error;
      services.log.warn('Could not write a manifest for the journal', { orderId: order.id, cause: toErrorInfo(error) });
    }),
  );
}

export async function findTextProblem(store: Store, { key, body }: TextObject): Promise<JournalProblem | undefined> {
  const stored = await readJournalObject(store, key);
  if (stored.problem || JSON.stringify(stored.body) === JSON.stringify(body)) return stored.problem;
  return { type: 'difference', key, problem: `${key} differs from the table` };
}

/** Those of `texts` that the table no longer holds. */
export async function selectErasedTexts({ table }: Services, texts: readonly TextObject[]): Promise<TextObject[]> {
  const rows = await table.getMany<Partial<OrderRow & LedgerRow & KeyRow> & TextObject['source']>(
    texts.map(({ source }) => source),
  );
  return texts.filter(({ scope }, index) => {
    const row = rows[index];
    return scope && 'orderId' in scope ? row?.deletedAt : (row?.note ?? row?.label) === undefined;
  });
}

export async function ensureTexts(services: Services, store: Store, texts: readonly TextObject[]): Promise<void> {
  const written = await mapConcurrently(texts, async (text) => {
    if (!(await findTextProblem(store, text))) return undefined;
    await writeJournalObject(store, text.key, text.body);
    return text;
  });
  // The first pass of a concurrent deletion's purge may have come too early.
  const erased = await selectErasedTexts(services, written.filter(isDefined));
  const purges = erased.flatMap(({ scope }) => (scope ? [buildTextPurgeTask(services, scope)] : []));
  await services.table.putMany(purges);
  await enqueueTasks(services, 'replication', purges);
}
