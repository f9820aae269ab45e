import type { Command } from 'commander';
import { parseHttpUrl, parsePositiveInteger } from '../../options.ts';
import { addJsonCommand } from './command.ts';
import type { DoctorFlags } from './doctor/context.ts';
import type { RecoverFlags } from './recover/recover.ts';
import type { RestoreFlags } from './restore/restore.ts';
import type { VerifyFlags } from './verify/verify.ts';

/** The implementations are imported lazily, to keep the other commands' startup fast. */
export function addCheckCommands(program: Command): void {
  addJsonCommand(program, 'verify', 'compare the table with the primary, the replica and the journal')
    .option('--deep', 'read and hash both copies of every file')
    .option('--repair', 'have the server rewrite damaged copies, manifests and journals')
    .option(
      '--wait <seconds>',
      'stop waiting once no repair has finished for this many seconds',
      parsePositiveInteger,
      600,
    )
    .action(async (flags: VerifyFlags) => (await import('./verify/verify.ts')).runVerify(flags));

  addJsonCommand(program, 'recover <dir>', 'restore files from the replica, without the API or the table')
    .option('--bucket <name>', "the replica's bucket (default: the local stack's)")
    .option('--endpoint <url>', 'the URL of a store other than Amazon S3', (text) => parseHttpUrl(text).href)
    .option('--region <region>', "the bucket's region (default: AWS_REGION, or us-east-1)")
    .option('--order <id>', 'only this order')
    .action(async (directory: string, flags: RecoverFlags) =>
      (await import('./recover/recover.ts')).runRecover(directory, flags),
    );

  addJsonCommand(
    program,
    'restore [journal]',
    "bring back accounts, ledgers, orders and keys from the replica's journal",
  )
    .option('--yes', 'restore; without it, only show what was found')
    .action(async (journalId: string | undefined, flags: RestoreFlags) =>
      (await import('./restore/restore.ts')).runRestore(journalId, flags),
    );

  addJsonCommand(program, 'audit [account]', 'check balances against ledgers, and orders against charges').action(
    async (accountId: string | undefined, flags) => (await import('./audit.ts')).runAudit(accountId, flags),
  );

  addJsonCommand(program, 'doctor', 'check a live deployment end to end with a test order')
    .option(
      '--origin <url>',
      "the origin whose CORS access is checked (default: the console's)",
      (text) => parseHttpUrl(text).origin,
    )
    .option('--kind <kind>', 'the kind of the test order')
    .option('--wait <seconds>', 'the timeout of each asynchronous step', parsePositiveInteger, 90)
    .action(async (flags: DoctorFlags) => (await import('./doctor/doctor.ts')).runDoctor(flags));
}
