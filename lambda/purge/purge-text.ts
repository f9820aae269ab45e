import { functions } from '../../contract/topology.ts';
import type { Store } from '../aws/store.ts';
import { SECOND_MS } from '../lib/clock.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { JOURNAL_KEY, type JournalRow } from '../model/journal.ts';
import { getNoteKey, getNotePrefix, getOrderTextPrefix } from '../model/journal-keys.ts';
import type { TextPurgeTask, TextScope } from '../model/purge-task.ts';
import type { ReplicaClient } from '../replica/client.ts';
import type { Services } from '../services.ts';
import { getGraceMs } from '../tasks/due.ts';
import type { TaskResult } from '../tasks/task.ts';
import { eraseObjects } from './erase.ts';
import { finishPass } from './passes.ts';

async function eraseText({ table }: Services, store: Store, scope: TextScope): Promise<void> {
  if ('orderId' in scope) return eraseObjects(store, getOrderTextPrefix(scope.orderId), () => true);
  const journal = await table.get<JournalRow>(JOURNAL_KEY);
  await mapConcurrently(journal ? [journal.id, ...journal.predecessorIds] : [], (journalId) => {
    const firstKeptKey = getNoteKey(journalId, scope.accountId, { id: '', createdAt: scope.erasedAt + 1 });
    return eraseObjects(store, getNotePrefix(journalId, scope.accountId), (key) => key < firstKeptKey);
  });
}

/** Runs one pass. A second follows once any invocation that had already read the text has ended. */
export async function runTextPurgeTask(
  services: Services,
  replicaClient: ReplicaClient,
  task: TextPurgeTask,
): Promise<TaskResult> {
  const startedAt = services.clock.now();
  await replicaClient.runWithDiagnosis('purge', () => eraseText(services, replicaClient.stores.replica, task.scope));
  const lastPassAt = task.createdAt + functions.replicate.timeoutSeconds * SECOND_MS + getGraceMs(services.settings);
  return finishPass(services, task, [lastPassAt], startedAt);
}
