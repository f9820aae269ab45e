import type { Update } from '../aws/expressions.ts';
import { mapConcurrently } from '../lib/concurrency.ts';
import { buildPendingCopyFields, type CopyFields } from '../model/copy.ts';
import type { StoredFile } from '../model/file.ts';
import type { Services } from '../services.ts';
import { enqueueTasks } from '../tasks/task.ts';

/** Restarts a copy with its attempt count reset, unless its row has changed since it was read. */
export function buildRequeue(services: Services, file: StoredFile, changes?: Partial<CopyFields>): Update {
  return {
    update: file,
    set: { ...buildPendingCopyFields(services, file.id), ...changes },
    add: { generation: 1 },
    when: { generation: file.generation, statusPk: file.statusPk },
  };
}

/** `files` are the rows as they were before `buildRequeue` was applied. */
export function enqueueRequeued(services: Services, files: readonly StoredFile[]): Promise<void> {
  const tasks = files.map((file) => ({ ...file, generation: file.generation + 1 }));
  return enqueueTasks(services, 'replication', tasks);
}

export async function requeueCopies(
  services: Services,
  files: readonly StoredFile[],
  changes?: Partial<CopyFields>,
): Promise<void> {
  const wasWritten = await mapConcurrently(files, (file) =>
    services.table.write(buildRequeue(services, file, changes)),
  );
  await enqueueRequeued(
    services,
    files.filter((_, index) => wasWritten[index]),
  );
}
