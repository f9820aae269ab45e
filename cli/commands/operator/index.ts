import type { Command } from 'commander';
import { addAccountCommands } from './accounts.ts';
import { addCheckCommands } from './checks.ts';
import { addCreditCommands } from './credits.ts';
import { addKeyCommands } from './keys.ts';
import { addOrderCommands } from './orders.ts';
import { addReplicationCommands } from './replication.ts';
import { addRetentionCommands } from './retention.ts';
import { addWebhookCommands } from './webhooks.ts';

export function addOperatorCommands(program: Command): void {
  addAccountCommands(program.command('accounts').description('list, show, create and erase accounts'));
  addCreditCommands(program.command('credits').description('change a balance, or read its ledger'));
  addKeyCommands(program.command('keys').description('create, list and revoke API keys'));
  addOrderCommands(program.command('orders').description('inspect orders and change their status'));
  addRetentionCommands(program.command('retention').description('apply retention settings to ended orders'));
  addWebhookCommands(program.command('webhooks').description('manage endpoints and their deliveries'));
  addReplicationCommands(program.command('replication').description('monitor replication and retry failed copies'));
  addCheckCommands(program);
}
