import { formatCount } from '../../../../client/format.ts';
import type { JournalProblem, JournalSummary, Restore, RestoreCounts } from '../../../../contract/types/journal.ts';
import { printLine } from '../../../terminal.ts';
import { type Columns, printProblems, printTable } from '../output.ts';

const COUNT_NAMES: Record<keyof RestoreCounts, string> = {
  accounts: 'account',
  ledgerEntries: 'ledger row',
  orders: 'order',
  keys: 'key',
};

const problemColumns: Columns<JournalProblem> = {
  order: (item) => item.orderId,
  account: (item) => item.accountId,
  problem: (item) => item.problem,
};

const formatCounts = (counts: RestoreCounts): string =>
  Object.entries(COUNT_NAMES)
    .map(([name, noun]) => formatCount(counts[name as keyof RestoreCounts], noun))
    .join(', ');

export const printJournalProblems = (problems: JournalProblem[]): void => printProblems(problems, problemColumns);

export function printJournals(journals: JournalSummary[]): void {
  printTable(journals, {
    journal: (journal) => journal.id,
    'last record': (journal) => journal.lastRecordAt,
    segments: (journal) => journal.segmentCount,
    complete: (journal) => journal.isComplete,
    'replaced by': (journal) => journal.replacedBy,
    deployment: (journal) => journal.deployment,
  });
}

export function formatProgress(restore: Restore): string {
  switch (restore.status) {
    case 'READING':
      return `Read ${restore.segmentsRead} of ${formatCount(restore.segmentCount, 'segment')}.`;
    case 'PLANNING':
    case 'PLANNED':
      return `Found ${formatCounts(restore.found)}.`;
    case 'APPLYING':
    case 'DONE':
      return `Restored ${formatCounts(restore.restored)}.`;
  }
}

function printListedProblems({ problems, problemCounts }: Restore): void {
  printJournalProblems(problems);
  const unlistedCount = Object.values(problemCounts).reduce((total, count) => total + count, -problems.length);
  if (unlistedCount > 0) printLine(`${formatCount(unlistedCount, 'more problem')} cannot be listed.`);
}

export function printPlan(restore: Restore, journal?: JournalSummary): void {
  const owner = journal?.deployment ? ` of the deployment "${journal.deployment}"` : '';
  printLine(
    `Journal ${restore.journalId}${owner}: the last record is of ${restore.lastRecordAt ?? 'an unknown time'}.`,
  );
  if (journal?.replacedBy)
    printLine(`Journal ${journal.replacedBy} has replaced it, and holds later changes and deletions.`);
  printLine(`Found ${formatCounts(restore.found)}.`);
  printLine(`To add: ${formatCounts(restore.absent)}. What the table has already is brought up to date.`);
}

export function printDryRun(restore: Restore): void {
  printListedProblems(restore);
  printLine('A deployment that still writes this journal will stop writing to the replica.');
  printLine(
    `Nothing has been ${restore.status === 'APPLYING' ? 'changed by this run' : 'changed'}. Add --yes to restore.`,
  );
}

export function printResult(restore: Restore): void {
  const lostFiles = formatCount(restore.problemCounts.lost_file ?? 0, 'file');
  printLine(formatProgress(restore));
  printListedProblems(restore);
  printLine('Not restored:');
  printLine(
    `- Changes after the last record, ${restore.lastRecordAt ?? 'whose time is unknown'}. Repeat any top-ups since then.`,
  );
  printLine('- Unpaid orders. Their owners must upload again.');
  printLine(`- ${lostFiles} not yet copied to the replica. \`tollgate replication list --status FAILED\` names them.`);
  printLine('- Webhooks and their secrets. Create them again with `tollgate webhooks add`.');
  printLine('Files are being copied back to the primary; see `tollgate replication status`.');
}
