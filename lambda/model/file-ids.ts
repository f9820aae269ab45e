import { limits } from '../../contract/limits.ts';
import type { FileSet } from '../../contract/types/orders.ts';
import type { Clock } from '../lib/clock.ts';
import { digestValues } from '../lib/digest.ts';
import type { FileIdSalt, OrderRow } from './order.ts';

export const FILE_ID_PREFIXES: Record<FileSet, string> = { inputs: 'fil_', results: 'res_' };
const NUMBER_DIGITS = 6;
const SALT_CHARS = 10;
/** Results can be replaced without limit. The live ones need at most half of this many salts. */
const MAX_RESULT_SALTS = 2 * limits.resultsPerOrder;

/** Ids sort in the order in which files were added, and are derived from the order row. */
export function deriveFileId(order: OrderRow, set: FileSet, number: number): string {
  const salts = set === 'inputs' ? order.inputSalts : order.resultSalts;
  const [, salt = ''] = salts?.findLast(([firstNumber]) => firstNumber <= number) ?? [];
  const suffix = digestValues(order.id + salt, set, number).slice(0, 10);
  return `${FILE_ID_PREFIXES[set]}${String(number).padStart(NUMBER_DIGITS, '0')}${suffix}`;
}

/** A table that was restored from a backup issues numbers again. The salt keeps it from reusing their object keys. */
export function allocateFileIds(clock: Clock, order: OrderRow, set: FileSet, count: number): OrderRow {
  if (count === 0) return order;
  const { lastInput, inputSalts = [], lastResult, resultSalts = [] } = order;
  const salt: FileIdSalt = [(set === 'inputs' ? lastInput : lastResult) + 1, clock.nonce().slice(0, SALT_CHARS)];
  if (set === 'inputs') return { ...order, lastInput: lastInput + count, inputSalts: [...inputSalts, salt] };
  return { ...order, lastResult: lastResult + count, resultSalts: [...resultSalts, salt].slice(-MAX_RESULT_SALTS) };
}

export const getFileSet = (fileId: string): FileSet =>
  fileId.startsWith(FILE_ID_PREFIXES.results) ? 'results' : 'inputs';

export const getFileNumber = (fileId: string): number =>
  Number(fileId.slice(FILE_ID_PREFIXES.inputs.length).slice(0, NUMBER_DIGITS));

function hasFileNumber(order: OrderRow, set: FileSet, number: number): boolean {
  if (order.purgedAt) return false;
  if (set === 'results') return number > order.droppedResults && number <= order.lastResult;
  return number >= 1 && number <= order.lastInput && !order.removedInputs.includes(number);
}

/** Whether a file that once had a row still belongs to its order. */
export const hasFile = (order: OrderRow, fileId: string): boolean =>
  hasFileNumber(order, getFileSet(fileId), getFileNumber(fileId));

/** Whether this very id was issued and then dropped. An id that a restored table has never seen was not. */
export function wasRemoved(order: OrderRow, fileId: string): boolean {
  const [set, number] = [getFileSet(fileId), getFileNumber(fileId)];
  const wasIssued = number <= (set === 'inputs' ? order.lastInput : order.lastResult);
  return wasIssued && deriveFileId(order, set, number) === fileId && !hasFileNumber(order, set, number);
}

export const countInputs = (order: OrderRow): number => order.lastInput - order.removedInputs.length;

export const hasRequiredFiles = (order: OrderRow): boolean => order.missingSlots.length === 0 && countInputs(order) > 0;

export function listFileIds(order: OrderRow, set: FileSet): string[] {
  const [after, last] = set === 'inputs' ? [0, order.lastInput] : [order.droppedResults, order.lastResult];
  return Array.from({ length: last - after }, (_, index) => after + index + 1)
    .filter((number) => hasFileNumber(order, set, number))
    .map((number) => deriveFileId(order, set, number));
}

export function findFirstInputId(order: OrderRow): string | undefined {
  for (let number = 1; number <= order.lastInput; number++) {
    if (hasFileNumber(order, 'inputs', number)) return deriveFileId(order, 'inputs', number);
  }
}
