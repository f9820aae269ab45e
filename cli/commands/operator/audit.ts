import pLimit from 'p-limit';
import { formatCount } from '../../../client/format.ts';
import type { AuditDifference, Tollgate } from '../../../client/node/index.ts';
import { limits } from '../../../contract/limits.ts';
import { CliError } from '../../errors.ts';
import { iteratePages } from '../../paginate.ts';
import { printJson, printLine } from '../../terminal.ts';
import { createAdminClient, type OutputFlags } from './command.ts';
import { retryDuringMigration } from './ledger-migration.ts';
import { printProblems, withProgress } from './output.ts';

const ACCOUNT_CONCURRENCY = 4;

interface AuditReport {
  accounts: number;
  ledgerEntries: number;
  differences: (AuditDifference & { accountId: string })[];
  /** Each account with no difference, and the ledger entry up to which that holds. */
  proved: { accountId: string; sequence: number }[];
}

async function auditAccount(tollgate: Tollgate, accountId: string, report: AuditReport): Promise<void> {
  let sequence = 0;
  let isProved = true;
  const pages = iteratePages(async (cursor) => {
    const page = await retryDuringMigration((options) => tollgate.auditAccount(accountId, { cursor, ...options }));
    sequence = page.sequence;
    return page;
  });
  for await (const { items } of pages) {
    report.differences.push(...items.map((difference) => ({ accountId, ...difference })));
    isProved &&= items.length === 0;
  }
  report.accounts++;
  report.ledgerEntries += sequence;
  if (isProved) report.proved.push({ accountId, sequence });
}

async function auditAllAccounts(tollgate: Tollgate, report: AuditReport): Promise<void> {
  const limit = pLimit(ACCOUNT_CONCURRENCY);
  for await (const { items } of iteratePages((cursor) => tollgate.listAccounts({ cursor, limit: limits.pageItems }))) {
    await limit.map(items, ({ id }) => auditAccount(tollgate, id, report)).finally(limit.clearQueue);
  }
}

const formatSummary = (report: AuditReport): string =>
  `Audited ${formatCount(report.accounts, 'account')} and ${formatCount(report.ledgerEntries, 'ledger row')}: ` +
  `${formatCount(report.differences.length, 'difference')}.`;

/** Audits one account, or all of them. */
export async function auditAccounts(tollgate: Tollgate, accountId?: string): Promise<AuditReport> {
  const report: AuditReport = { accounts: 0, ledgerEntries: 0, differences: [], proved: [] };
  await withProgress(
    () => formatSummary(report),
    () => (accountId === undefined ? auditAllAccounts(tollgate, report) : auditAccount(tollgate, accountId, report)),
  );
  return report;
}

export function printAudit(report: AuditReport): void {
  printProblems(report.differences, {
    account: (difference) => difference.accountId,
    order: (difference) => difference.orderId,
    problem: (difference) => difference.problem,
  });
  printLine(formatSummary(report));
}

export function assertAuditPassed({ differences }: AuditReport): void {
  if (differences.length === 0) return;
  throw new CliError('The audit did not pass.', '`tollgate credits ledger ACCOUNT --all` lists every entry.');
}

export async function runAudit(accountId: string | undefined, { json }: OutputFlags): Promise<void> {
  const report = await auditAccounts(createAdminClient(), accountId);
  if (json) printJson(report);
  else {
    printProblems(report.proved, { account: (row) => row.accountId, 'proved to sequence': (row) => row.sequence });
    printAudit(report);
  }
  assertAuditPassed(report);
}
