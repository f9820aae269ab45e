import type { Cause } from '../../../contract/types/replication.ts';
import { escapeControlCharacters, printDiagnostic, printJson, printLine } from '../../terminal.ts';
import type { ListFlags, OutputFlags } from './command.ts';

type Cell = string | number | boolean | undefined;

/** Cell accessors, keyed by column heading. */
export type Columns<Item> = Record<string, (item: Item) => Cell>;

const PROGRESS_INTERVAL_MS = 2000;
const MAX_PROBLEM_ROWS = 100;

function formatCell(cell: Cell): string {
  if (typeof cell === 'boolean') return cell ? 'yes' : 'no';
  return escapeControlCharacters(String(cell ?? '-'));
}

/** Put user-supplied text in the last column, where its display width cannot misalign the others. */
function printAligned(rows: Cell[][]): void {
  const texts = rows.map((row) => row.map(formatCell));
  const widths = texts.reduce<number[]>(
    (maxWidths, row) => row.map((text, index) => Math.max(text.length, maxWidths[index] ?? 0)),
    [],
  );
  for (const row of texts) {
    const padded = row.map((text, index) => text.padEnd(widths[index] ?? 0));
    printLine(padded.join('  ').trimEnd());
  }
}

export function printTable<Item>(items: Item[], columns: Columns<Item>): void {
  const headings = Object.keys(columns).map((heading) => heading.toUpperCase());
  const rows = items.map((item) => Object.values(columns).map((getCell) => getCell(item)));
  if (rows.length > 0) printAligned([headings, ...rows]);
}

export function printProblems<Item>(items: Item[], columns: Columns<Item>): void {
  printTable(items.slice(0, MAX_PROBLEM_ROWS), columns);
  if (items.length > MAX_PROBLEM_ROWS)
    printLine(`... and ${items.length - MAX_PROBLEM_ROWS} more, which --json lists.`);
}

/** Prints one line for each field that is not undefined. */
export function printRecord<Item>(item: Item, fields: Columns<Item>, { json }: OutputFlags): void {
  const rows = Object.entries(fields).map(([name, getCell]) => [name, getCell(item)]);
  if (json) printJson(item);
  else printAligned(rows.filter(([, cell]) => cell !== undefined));
}

export function printOutcome(value: unknown, message: string, { json }: OutputFlags): void {
  if (json) printJson(value);
  else printLine(message);
}

export function printRevocation(id: string, flags: OutputFlags): void {
  printOutcome({ id, revoked: true }, `Revoked ${id}. It stops working within 10 seconds.`, flags);
}

export async function printList<Item>(
  source: AsyncIterable<Item>,
  columns: Columns<Item>,
  flags: ListFlags,
): Promise<void> {
  const items: Item[] = [];
  let hasMore = false;
  for await (const item of source) {
    hasMore = !flags.all && items.length === flags.limit;
    if (hasMore) break;
    items.push(item);
  }
  if (flags.json) printJson(items);
  else if (items.length === 0) printDiagnostic('No results.');
  else printTable(items, columns);
  if (hasMore) printDiagnostic(`Showing the first ${items.length} items. Add --all to list the rest.`);
}

export const formatCause = (cause?: Cause): string | undefined => cause && `${cause.type}: ${cause.message}`;

/**
 * Prints `formatProgress()` every `PROGRESS_INTERVAL_MS` while `task` runs. The total is unknown, so there is no
 * progress bar.
 */
export async function withProgress<Result>(formatProgress: () => string, task: () => Promise<Result>): Promise<Result> {
  const timer = setInterval(() => printDiagnostic(formatProgress()), PROGRESS_INTERVAL_MS);
  return task().finally(() => clearInterval(timer));
}
