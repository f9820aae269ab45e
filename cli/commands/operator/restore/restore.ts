import type { Tollgate } from '../../../../client/node/index.ts';
import type { Restore, RestoreStatus } from '../../../../contract/types/journal.ts';
import { CliError, exitCodes } from '../../../errors.ts';
import { printDiagnostic, printJson } from '../../../terminal.ts';
import { assertAuditPassed, auditAccounts, printAudit } from '../audit.ts';
import { createAdminClient, type OutputFlags } from '../command.ts';
import { withProgress } from '../output.ts';
import { formatProgress, printDryRun, printJournals, printPlan, printResult } from './report.ts';

export interface RestoreFlags extends OutputFlags {
  yes?: boolean;
}

/** The server keeps the checkpoint, so an interrupted command resumes when it is run again. */
async function runWhile(tollgate: Tollgate, start: Restore, statuses: RestoreStatus[]): Promise<Restore> {
  const apply = statuses.includes('APPLYING');
  let restore = start;
  await withProgress(
    () => formatProgress(restore),
    async () => {
      while (statuses.includes(restore.status)) restore = await tollgate.continueRestore(restore.journalId, { apply });
    },
  );
  return restore;
}

function assertIntact({ problemCounts: { lost_file: _lostFileCount, ...problemCounts } }: Restore): void {
  if (Object.keys(problemCounts).length === 0) return;
  const advice = 'If the store has an intact version of an object that is named above, put it back and run this again.';
  throw new CliError('The journal is damaged, or conflicts with newer data.', advice, exitCodes.integrityFailure);
}

export async function runRestore(givenId: string | undefined, { yes, json }: RestoreFlags): Promise<void> {
  const tollgate = createAdminClient();
  const { items: journals, defaultId } = await tollgate.listJournals();
  const journalId = givenId ?? defaultId;
  if (!journalId) {
    if (json) printJson({ journals });
    else printJournals(journals);
    if (journals.length > 0) {
      throw new CliError(
        'The replica holds these journals of other deployments.',
        'Name one: tollgate restore JOURNAL',
        exitCodes.usage,
      );
    }
    throw new CliError(
      'The replica holds no journal to restore from.',
      "Point this deployment's `replica` at the store that survived.",
    );
  }
  const plan = await runWhile(tollgate, await tollgate.startRestore(journalId), ['READING', 'PLANNING']);
  if (!json)
    printPlan(
      plan,
      journals.find(({ id }) => id === journalId),
    );
  if (!yes) {
    if (json) printJson(plan);
    else printDryRun(plan);
    return assertIntact(plan);
  }
  if (plan.status === 'APPLYING') printDiagnostic('Resuming an interrupted restore.');
  const restore = await runWhile(tollgate, plan, ['PLANNED', 'APPLYING']);
  if (!json) printResult(restore);
  const audit = await auditAccounts(tollgate);
  if (json) printJson({ ...restore, audit });
  else printAudit(audit);
  assertIntact(restore);
  assertAuditPassed(audit);
}
