import { readFileSync } from 'node:fs';

export const manual = readFileSync(new URL('../../docs/settings.md', import.meta.url), 'utf8');

/** The rows of every table in docs/settings.md whose first heading is `heading`. */
export function readTableRows(heading: string): string[][] {
  const tables = manual.split('\n\n').filter((block) => block.startsWith(`| ${heading} `));
  const splitCells = (line: string) =>
    line
      .split('|')
      .slice(1, -1)
      .map((cell) => cell.trim());
  return tables.flatMap((table) => table.split('\n').slice(2).map(splitCells));
}

export function parseQuantity(text: string): number | undefined {
  const [, digits, unit] = /^([\d,]+)(?: ([KMG])iB)?$/.exec(text) ?? [];
  return digits && Number(digits.replaceAll(',', '')) * 1024 ** ' KMG'.indexOf(unit ?? ' ');
}

export const stripBackticks = (cell: string) => cell.replaceAll('`', '');
