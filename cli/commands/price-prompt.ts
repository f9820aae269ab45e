import { createInterface } from 'node:readline/promises';
import { formatCount, formatNumber } from '../../client/format.ts';
import type { Order } from '../../client/node/index.ts';
import { escapeControlCharacters } from '../terminal.ts';

export function formatMeasuredPrice({ price, units, unit = 'unit', pricePerUnit, waivedAmount }: Order): string {
  const rate = pricePerUnit && units !== undefined ? `, for ${formatNumber(units)} × ${pricePerUnit} per ${unit}` : '';
  const waiver = waivedAmount ? `, of which ${formatNumber(waivedAmount)} is waived` : '';
  return `The price is ${formatCount(price, 'credit')}${rate}${waiver}.`;
}

/** Declines without a terminal, so that a script never pays more than its `--max-price`. */
export async function promptForPrice(order: Order, signal: AbortSignal): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  // With `terminal: false`, Ctrl-C stays a SIGINT of the process.
  using lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const question = escapeControlCharacters(`${formatMeasuredPrice(order)} Pay it? [y/N] `);
  const endOfInput = new Promise<string>((resolve) => lines.once('close', () => resolve('')));
  const answer = await Promise.race([lines.question(question, { signal }), endOfInput]);
  return /^y(es)?$/i.test(answer.trim());
}
