import { formatCount } from '../../../../client/format.ts';
import { hasCode, type Tollgate } from '../../../../client/node/index.ts';
import type { JournalProblem } from '../../../../contract/types/journal.ts';
import { CliError, exitCodes } from '../../../errors.ts';
import { iteratePages } from '../../../paginate.ts';

export interface JournalReport {
  /** Accounts, ledger entries and keys. */
  checked: number;
  differences: JournalProblem[];
  isUnreachable?: boolean;
  /** The journal that `--repair` began in place of the one with differences. */
  rebuiltAs?: string;
}

/** Such a table needs a restore. Rebuilding would make its older state the journal's. */
const isBehindJournal = ({ type }: JournalProblem): boolean => type === 'conflict';

export async function verifyJournal(tollgate: Tollgate, report: JournalReport, shouldRepair = false): Promise<void> {
  const pages = iteratePages(async (cursor) => {
    const page = await tollgate.verifyJournal({ cursor, retries: 2 });
    report.checked += page.checked;
    return page;
  });
  try {
    for await (const { items } of pages) report.differences.push(...items);
  } catch (error) {
    if (!hasCode(error, 'unavailable')) throw error;
    report.isUnreachable = true;
  }
  if (shouldRepair && report.differences.length > 0 && !report.differences.some(isBehindJournal))
    report.rebuiltAs = (await tollgate.rebuildJournal()).id;
}

export function formatJournalSummary({ checked, differences, isUnreachable, rebuiltAs }: JournalReport): string {
  if (isUnreachable) return 'The journal could not be read.';
  const summary = `Compared ${formatCount(checked, 'record')} with the journal: ${formatCount(differences.length, 'difference')}.`;
  return rebuiltAs ? `${summary} The table is being copied to a new journal, ${rebuiltAs}.` : summary;
}

export function assertJournalIntact({ differences, rebuiltAs }: JournalReport): void {
  if (differences.length === 0 || rebuiltAs) return;
  const advice = differences.some(isBehindJournal)
    ? 'Run `tollgate restore`.'
    : 'Run with --repair to write a new journal.';
  throw new CliError('The journal differs from the table.', advice, exitCodes.integrityFailure);
}
