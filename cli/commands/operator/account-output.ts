import { formatBytes } from '../../../client/format.ts';
import type { Account } from '../../../contract/types/credits.ts';
import { printLine } from '../../terminal.ts';
import type { OutputFlags } from './command.ts';
import { type Columns, printRecord, printTable } from './output.ts';

export const accountColumns: Columns<Account> = {
  id: (account) => account.id,
  balance: (account) => account.balance,
  privileged: (account) => account.privileged,
  'open orders': (account) => account.openOrders,
  'open bytes': (account) => formatBytes(account.openBytes),
  created: (account) => account.createdAt,
  erasure: (account) => account.erasure,
};

export function printAccount(account: Account, flags: OutputFlags): void {
  printRecord(account, { ...accountColumns, erased: ({ erasedAt }) => erasedAt }, flags);
  if (flags.json || account.expiringCredits.length === 0) return;
  printLine('');
  printTable(account.expiringCredits, { credits: ({ amount }) => amount, expires: ({ expiresAt }) => expiresAt });
}
