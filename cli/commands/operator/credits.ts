import { pipeline } from 'node:stream/promises';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { streamStatementCsv } from '../../../client/statement.ts';
import { limits } from '../../../contract/limits.ts';
import type { LedgerEntry } from '../../../contract/types/credits.ts';
import { iteratePages } from '../../paginate.ts';
import { printLine } from '../../terminal.ts';
import { addListCommand, addTimeRangeOptions, createAdminClient, type ListFlags } from './command.ts';
import { retryDuringMigration } from './ledger-migration.ts';
import { addMutationCommand, type MutationFlags, runMutation } from './mutation.ts';
import { type Columns, printList, printOutcome } from './output.ts';

interface CreditFlags extends MutationFlags {
  note?: string;
  expiresAt?: string;
}

interface LedgerFlags extends ListFlags {
  from?: string;
  to?: string;
  csv?: boolean;
}

const ledgerColumns: Columns<LedgerEntry> = {
  sequence: (entry) => entry.sequence,
  time: (entry) => entry.createdAt,
  type: ({ type, reason }) => (reason ? `${type} (${reason})` : type),
  amount: (entry) => entry.amount,
  balance: (entry) => entry.balanceAfter,
  order: (entry) => entry.orderId,
  note: (entry) => entry.note,
};

function parseSignedInteger(text: string): number {
  if (!/^[+-]?\d+$/.test(text)) throw new InvalidArgumentError('Expected an integer, such as 1000 or -5.');
  return Number(text);
}

/** A date means the start of that day in UTC, as in `from` and `to`. The server validates the result. */
const expandDate = (text: string): string => (/^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T00:00:00Z` : text);

async function addCredits(id: string, amount: number, flags: CreditFlags): Promise<void> {
  const { note, expiresAt } = flags;
  const { balance } = await runMutation(flags, (options) =>
    createAdminClient().addCredits(id, { amount, note, expiresAt, ...options }),
  );
  const expiry = expiresAt ? ` This top-up expires at ${expiresAt}.` : '';
  printOutcome({ balance, expiresAt }, `The balance of ${id} is ${balance}.${expiry}`, flags);
}

async function* iterateLedger(id: string, { from, to }: LedgerFlags): AsyncGenerator<LedgerEntry> {
  const tollgate = createAdminClient();
  const pages = iteratePages((cursor) =>
    retryDuringMigration((options) =>
      tollgate.listLedger(id, { from, to, cursor, limit: limits.pageItems, ...options }),
    ),
  );
  for await (const { items } of pages) yield* items;
}

async function printStatement(entries: AsyncIterable<LedgerEntry>): Promise<void> {
  const csv = streamStatementCsv(entries);
  if (process.stdout.isTTY) {
    // A terminal would interpret a note's control characters.
    for await (const records of csv) for (const line of records.trim().split('\r\n')) printLine(line);
    return;
  }
  await pipeline(csv, process.stdout, { end: false }).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

export function addCreditCommands(credits: Command): void {
  addMutationCommand(credits, 'add', 'grant or deduct credit')
    .argument('<account>', 'the account id')
    .argument('<amount>', 'credits; a negative amount is an adjustment', parseSignedInteger)
    .option('--note <text>', 'stored in the ledger entry')
    .option('--expires-at <time>', 'an RFC 3339 time, or a date, which means its start in UTC', expandDate)
    .action(addCredits);
  addTimeRangeOptions(addListCommand(credits, 'ledger <account>', 'list ledger entries, newest first'))
    .addOption(new Option('--csv', 'print the whole range as a CSV statement').conflicts(['json', 'limit']))
    .action((id: string, flags: LedgerFlags) => {
      const entries = iterateLedger(id, flags);
      return flags.csv ? printStatement(entries) : printList(entries, ledgerColumns, flags);
    });
}
