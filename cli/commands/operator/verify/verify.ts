import { formatBytes, formatCount } from '../../../../client/format.ts';
import { limits } from '../../../../contract/limits.ts';
import { CliError, exitCodes } from '../../../errors.ts';
import { iteratePages } from '../../../paginate.ts';
import { printJson, printLine } from '../../../terminal.ts';
import { createAdminClient, type OutputFlags } from '../command.ts';
import { type Columns, printProblems, withProgress } from '../output.ts';
import { printJournalProblems } from '../restore/report.ts';
import { type Finding, hasProblems, hasUnreachableStore, listProblems, omitDeletedFiles } from './findings.ts';
import { inspectFiles } from './inspect.ts';
import { assertJournalIntact, formatJournalSummary, type JournalReport, verifyJournal } from './journal.ts';
import { awaitRepairs, queueRepairs, type RepairBatch, type RepairContext } from './repair.ts';

export interface VerifyFlags extends OutputFlags {
  deep?: boolean;
  repair?: boolean;
  wait: number;
}

interface VerifyReport {
  checked: number;
  /** Files whose first copy is still in progress. They are not differences. */
  copying: number;
  hashedBytes: number;
  /** The number of files repaired. The name is a key of `verify --json`. */
  mended: number;
  differences: Finding[];
  journal: JournalReport;
}

/** Half the maximum, so that a batch still fits in one page when newer files are listed with it. */
const PAGE_FILES: number = limits.pageItems / 2;

function formatProblem(file: Finding): string {
  const problems = listProblems(file).join(', ');
  // The reason is often `lastError`, which `problems` already quotes.
  return file.unmended && !problems.includes(file.unmended) ? `${problems}: ${file.unmended}` : problems;
}

const columns: Columns<Finding> = {
  order: (file) => file.orderId,
  file: (file) => file.fileId,
  problem: (file) => formatProblem(file),
  name: (file) => file.name,
};

/** Queues repairs page by page, so that they run while later pages are verified. */
async function verifyAllFiles(
  context: RepairContext,
  report: VerifyReport,
  shouldRepair = false,
): Promise<RepairBatch[]> {
  const batches: RepairBatch[] = [];
  const pages = iteratePages((cursor) =>
    context.tollgate.verifyReplication({ cursor, limit: PAGE_FILES, urls: context.deep }),
  );
  for await (const { items, pageCursor: cursor } of pages) {
    const files = await inspectFiles(context, items);
    const failedFiles = await omitDeletedFiles(context.tollgate, files.filter(hasProblems));
    report.checked += files.length;
    report.copying += files.filter((file) => file.replica === 'pending' && !hasProblems(file)).length;
    if (!shouldRepair) report.differences.push(...failedFiles);
    else if (failedFiles.length > 0) batches.push({ cursor, files: await queueRepairs(context, failedFiles) });
  }
  return batches;
}

function formatSummary(report: VerifyReport, flags: VerifyFlags): string {
  const counts = [
    `Checked ${formatCount(report.checked, 'file')}`,
    flags.deep && `hashed ${formatBytes(report.hashedBytes)}`,
    report.copying > 0 && `${report.copying} not copied yet`,
    flags.repair && `repaired ${report.mended}`,
  ];
  return `${counts.filter(Boolean).join(', ')}: ${formatCount(report.differences.length, 'difference')}.`;
}

function createUnreachableError(): CliError {
  const advice = 'See `tollgate replication status`, and run this again once the store recovers.';
  return new CliError('A store could not be reached.', advice, exitCodes.unreachable);
}

function createVerifyError(differences: Finding[], flags: VerifyFlags): CliError {
  if (differences.some(hasUnreachableStore)) return createUnreachableError();
  const files = formatCount(differences.length, 'file');
  if (flags.repair) return new CliError(`${files} could not be repaired.`, undefined, exitCodes.integrityFailure);
  return new CliError(
    `Verification failed for ${files}.`,
    'Run with --repair to restore them.',
    exitCodes.integrityFailure,
  );
}

export async function runVerify(flags: VerifyFlags): Promise<void> {
  const report: VerifyReport = {
    checked: 0,
    copying: 0,
    hashedBytes: 0,
    mended: 0,
    differences: [],
    journal: { checked: 0, differences: [] },
  };
  const context: RepairContext = {
    tollgate: createAdminClient(),
    deep: Boolean(flags.deep),
    timeoutMs: flags.wait * 1000,
    onBytes: (bytes) => {
      report.hashedBytes += bytes;
    },
    onRepaired: () => report.mended++,
    onRepairFailed: (file) => report.differences.push(file),
  };
  await withProgress(
    () => formatSummary(report, flags),
    async () => {
      await awaitRepairs(context, await verifyAllFiles(context, report, flags.repair));
      await verifyJournal(context.tollgate, report.journal, flags.repair);
    },
  );
  if (flags.json) printJson(report);
  else {
    printProblems(report.differences, columns);
    printJournalProblems(report.journal.differences);
    printLine(formatJournalSummary(report.journal));
    printLine(formatSummary(report, flags));
  }
  if (report.differences.length > 0) throw createVerifyError(report.differences, flags);
  if (report.journal.isUnreachable) throw createUnreachableError();
  assertJournalIntact(report.journal);
}
