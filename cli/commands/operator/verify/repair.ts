import { limits } from '../../../../contract/limits.ts';
import type { VerifiedFile } from '../../../../contract/types/replication.ts';
import { pollUntil } from '../../../poll.ts';
import { formatCause } from '../output.ts';
import {
  buildRepair,
  type Finding,
  getFileKey,
  hasProblems,
  hasUnreachableStore,
  needsRepair,
  omitDeletedFiles,
} from './findings.ts';
import { type InspectionContext, inspectFiles } from './inspect.ts';

/** Files under repair, and the cursor of the `verifyReplication` page that lists them. */
export interface RepairBatch {
  cursor?: string;
  files: Finding[];
}

export interface RepairContext extends InspectionContext {
  timeoutMs: number;
  onRepaired(file: Finding): void;
  onRepairFailed(file: Finding): void;
}

const getFailureReason = (file: Finding): string =>
  hasUnreachableStore(file)
    ? 'a store cannot be reached'
    : (file.replication.lastError?.message ?? 'the repair failed');

/** Resolves to the files whose repair was queued, and reports the others through `onRepairFailed`. */
export async function queueRepairs(context: RepairContext, files: Finding[]): Promise<Finding[]> {
  const repairs = files.flatMap((file) => buildRepair(file) ?? []);
  const outcomes = repairs.length > 0 ? (await context.tollgate.repairReplication({ files: repairs })).files : [];
  return files.filter((file) => {
    const outcome = outcomes.find((candidate) => getFileKey(candidate) === getFileKey(file));
    if (!outcome?.queued) context.onRepairFailed({ ...file, unmended: outcome?.reason ?? getFailureReason(file) });
    return outcome?.queued;
  });
}

function hasRepairEnded(previous: Finding, current: VerifiedFile): boolean {
  switch (current.replication.status) {
    case 'PENDING':
    case 'RETRYING':
      return false;
    case 'REPLICATED':
    case 'FAILED':
      return !(needsRepair(previous.manifest) && current.manifest === 'pending');
  }
}

/** Verifies again the files whose repair has ended, and resolves to those still pending. */
async function recheckBatch(context: RepairContext, { cursor, files }: RepairBatch): Promise<Finding[]> {
  const { items } = await context.tollgate.verifyReplication({ cursor, limit: limits.pageItems, urls: context.deep });
  const listedFiles = new Map(items.map((item) => [getFileKey(item), item]));
  const finishedFiles: VerifiedFile[] = [];
  const [pendingFiles, unlistedFiles]: [Finding[], Finding[]] = [[], []];
  for (const file of files) {
    const current = listedFiles.get(getFileKey(file));
    if (!current) unlistedFiles.push(file);
    else if (hasRepairEnded(file, current)) finishedFiles.push(current);
    else pendingFiles.push({ ...file, replication: current.replication });
  }
  for (const file of await inspectFiles(context, finishedFiles)) {
    if (hasProblems(file)) context.onRepairFailed({ ...file, unmended: getFailureReason(file) });
    else context.onRepaired(file);
  }
  // A file is briefly absent from the index while its status changes.
  return [...pendingFiles, ...(await omitDeletedFiles(context.tollgate, unlistedFiles))];
}

/** Waits for the queued repairs, until none has ended for `context.timeoutMs`. */
export async function awaitRepairs(context: RepairContext, batches: RepairBatch[]): Promise<void> {
  let deadline = Date.now() + context.timeoutMs;
  for (let { cursor, files } of batches.filter((batch) => batch.files.length > 0)) {
    const countPendingFiles = async (): Promise<number> => {
      const pendingFiles = await recheckBatch(context, { cursor, files });
      if (pendingFiles.length < files.length) deadline = Date.now() + context.timeoutMs;
      files = pendingFiles;
      return files.length;
    };
    await pollUntil(countPendingFiles, (pendingCount) => pendingCount === 0, { getDeadline: () => deadline });
    for (const file of files) {
      const cause = formatCause(file.replication.lastError);
      context.onRepairFailed({ ...file, unmended: `the repair is still in progress${cause ? ` (${cause})` : ''}` });
    }
  }
}
