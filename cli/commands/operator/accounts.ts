import type { Command } from 'commander';
import { accountColumns, printAccount } from './account-output.ts';
import { addJsonCommand, addListCommand, createAdminClient, type ListFlags, type OutputFlags } from './command.ts';
import { eraseAccount } from './erase-account.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { printList } from './output.ts';

export function addAccountCommands(accounts: Command): void {
  addListCommand(accounts, 'list', 'list accounts, newest first')
    .option('--id-prefix <text>', 'only accounts whose id starts with this')
    .action((flags: ListFlags & { idPrefix?: string }) =>
      printList(createAdminClient().paginate('listAccounts', { idPrefix: flags.idPrefix }), accountColumns, flags),
    );
  addJsonCommand(accounts, 'show <account>', 'show an account').action(async (id: string, flags: OutputFlags) =>
    printAccount(await createAdminClient().getAccount(id), flags),
  );
  addMutationCommand(accounts, 'set <account>', 'create an account, or change one')
    .alias('create')
    .option('--privileged', 'never charge it')
    .option('--no-privileged', 'charge it normally')
    .action(async (id: string, flags: MutationFlags & { privileged?: boolean }) => {
      const { privileged } = flags;
      const account = await runMutation(flags, (options) =>
        createAdminClient().putAccount(id, { privileged, ...options }),
      );
      printAccount(account, flags);
    });
  addMutationCommand(accounts, 'erase <account>', "permanently delete an account's orders, keys and ledger notes")
    .option('--yes', 'erase it; otherwise only show what would be deleted')
    .action(eraseAccount);
}
