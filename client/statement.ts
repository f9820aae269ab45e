// Shared by the CLI and the console. The SDK's entry points do not import it.

import type { LedgerEntry } from '../contract/types/credits.ts';

/** Without it, Excel decodes the file in the system's legacy code page. */
const BYTE_ORDER_MARK = '\uFEFF';

/** Spreadsheets may skip whitespace and control characters before a formula, and accept full-width operators. */
const FORMULA_PREFIX = /^[\t\r\n]|^[\s\p{Cc}\p{Cf}]*[=+\-@＝＋－＠]/u;

const COLUMNS = [
  'sequence',
  'createdAt',
  'type',
  'amount',
  'balanceAfter',
  'reason',
  'orderId',
  'kind',
  'units',
  'expiresAt',
  'id',
  'note',
] as const satisfies (keyof LedgerEntry)[];

/** Text is always quoted, because an import may also split on semicolons and tabs. An apostrophe disables a formula. */
function formatField(value: string | number | undefined): string {
  if (typeof value !== 'string') return String(value ?? '');
  return `"${FORMULA_PREFIX.test(value) ? "'" : ''}${value.replaceAll('"', '""')}"`;
}

/** Yields an RFC 4180 statement of `entries`, in their order. It yields nothing if their first read fails. */
export async function* streamStatementCsv(entries: AsyncIterable<LedgerEntry>): AsyncGenerator<string> {
  let pendingHeader = `${BYTE_ORDER_MARK}${COLUMNS.join()}\r\n`;
  for await (const entry of entries) {
    yield `${pendingHeader}${COLUMNS.map((column) => formatField(entry[column])).join()}\r\n`;
    pendingHeader = '';
  }
  if (pendingHeader) yield pendingHeader;
}
