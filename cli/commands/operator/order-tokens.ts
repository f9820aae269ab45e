import type { Command } from 'commander';
import type { OrderTokenSummary } from '../../../contract/types/access.ts';
import { parsePositiveInteger } from '../../options.ts';
import { addListCommand, createAdminClient, type ListFlags } from './command.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { type Columns, printList, printRecord, printRevocation } from './output.ts';

const tokenColumns: Columns<OrderTokenSummary> = {
  id: (token) => token.id,
  'allows edits': (token) => token.allowEdits,
  created: (token) => token.createdAt,
  expires: (token) => token.expiresAt,
};

export function addOrderTokenCommands(orders: Command): void {
  addMutationCommand(orders, 'token <order>', 'create a token scoped to this order')
    .option('--expires-in <seconds>', "the token's lifetime", parsePositiveInteger)
    .option('--allow-edits', 'allow the token to add and remove files')
    .action(async (id: string, flags: MutationFlags & { expiresIn?: number; allowEdits?: boolean }) => {
      const body = { expiresInSeconds: flags.expiresIn, allowEdits: flags.allowEdits };
      const created = await runMutation(flags, (options) =>
        createAdminClient().createOrderToken(id, { ...body, ...options }),
      );
      printRecord(created, { ...tokenColumns, token: () => created.token }, flags);
    });
  addListCommand(orders, 'tokens <order>', "list an order's unexpired tokens, without their secrets").action(
    (id: string, flags: ListFlags) =>
      printList(createAdminClient().paginate('listOrderTokens', id), tokenColumns, flags),
  );
  addMutationCommand(orders, 'revoke-token <order> <token-id>', "revoke one of an order's tokens").action(
    async (id: string, tokenId: string, flags: MutationFlags) => {
      await runMutation(flags, (options) => createAdminClient().revokeOrderToken(id, tokenId, options));
      printRevocation(tokenId, flags);
    },
  );
}
