import { Argument, type Command } from 'commander';
import type { Key, KeyRole } from '../../../contract/types/access.ts';
import { printDiagnostic } from '../../terminal.ts';
import { addListCommand, createAdminClient, type ListFlags } from './command.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { type Columns, printList, printRecord, printRevocation } from './output.ts';

const keyColumns: Columns<Key> = {
  id: (key) => key.id,
  role: (key) => key.role,
  account: (key) => key.accountId,
  created: (key) => key.createdAt,
  label: (key) => key.label,
};

export function addKeyCommands(keys: Command): void {
  addMutationCommand(keys, 'create', 'create a key')
    .addArgument(new Argument('<role>', "the key's role").choices(['account', 'worker', 'admin']))
    .option('--account <id>', 'the owning account, for the role "account"')
    .option('--label <text>', 'a description of the key')
    .action(async (role: KeyRole, flags: MutationFlags & { account?: string; label?: string }) => {
      const body = { role, accountId: flags.account, label: flags.label };
      const created = await runMutation(flags, (options) => createAdminClient().createKey({ ...body, ...options }));
      printRecord(created, { ...keyColumns, key: () => created.key }, flags);
      printDiagnostic('Save the key now: it is not shown again.');
    });
  addListCommand(keys, 'list', 'list keys, without their secrets').action((flags: ListFlags) =>
    printList(createAdminClient().paginate('listKeys'), keyColumns, flags),
  );
  addMutationCommand(keys, 'revoke <id>', 'revoke a key or an order token').action(
    async (id: string, flags: MutationFlags) => {
      await runMutation(flags, (options) => createAdminClient().revokeKey(id, options));
      printRevocation(id, flags);
    },
  );
}
