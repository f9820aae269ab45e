import { inspect } from 'node:util';
import { limits } from '../../contract/limits.ts';
import type { Verdict } from '../../contract/types/inspection.ts';
import { getErrorMessage, OutputError } from './errors.ts';
import type { JobOutcome } from './types.ts';

const formatValue = (value: unknown): string => inspect(value, { depth: 0, maxStringLength: 100, maxArrayLength: 5 });

/** An unknown field is an error, because a mistyped `units` or `rejected` would change what the customer pays. */
export function parseFields(value: unknown, subject: string, allowedNames: string[]): Record<string, unknown> {
  if (value === undefined || value === null) return {};
  const expectation = `expected an object with any of ${allowedNames.join(', ')}`;
  if (typeof value !== 'object' || Array.isArray(value)) {
    throw new OutputError(`${subject} is ${formatValue(value)}; ${expectation}.`);
  }
  const unknownName = Object.keys(value).find((name) => !allowedNames.includes(name));
  if (unknownName !== undefined) {
    throw new OutputError(`${subject} has the unknown field ${formatValue(unknownName)}; ${expectation}.`);
  }
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== null));
}

function assertValidUnits(units: unknown): void {
  if (units === undefined || (Number.isInteger(units) && Number(units) >= 0 && Number(units) <= limits.units)) return;
  throw new OutputError(`units must be an integer from 0 to ${limits.units}, got ${formatValue(units)}.`);
}

function measureJsonBytes(result: unknown): number {
  try {
    return Buffer.byteLength(JSON.stringify(result) ?? '');
  } catch (error) {
    throw new OutputError(`result cannot be serialized as JSON: ${getErrorMessage(error)}`);
  }
}

/** Checks what `completeOrder` would, so that nothing is uploaded for a job that cannot complete. */
export function parseJobOutcome(value: unknown): JobOutcome {
  const outcome: JobOutcome = parseFields(value, "The handler's return value", ['result', 'units', 'files']);
  assertValidUnits(outcome.units);
  const resultBytes = measureJsonBytes(outcome.result);
  if (resultBytes > limits.resultBytes) {
    throw new OutputError(`result is ${resultBytes} bytes as JSON; the maximum is ${limits.resultBytes}.`);
  }
  const { files = [] } = outcome;
  if (typeof files !== 'object' || !(Symbol.iterator in files)) {
    throw new OutputError(`files must be an array, got ${formatValue(files)}.`);
  }
  return outcome;
}

/** The server validates the fields' values. */
export function parseVerdict(value: unknown): Verdict {
  const verdict: Verdict = parseFields(value, "inspect's return value", ['units', 'rejected']);
  // JSON would turn NaN into null, which the server takes for absent.
  if (!verdict.rejected?.length) assertValidUnits(verdict.units);
  return verdict;
}
