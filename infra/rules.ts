import { Token } from 'aws-cdk-lib';
import { SettingsError } from '../contract/schemas/settings.ts';

export type Rule = [field: string, isViolated: unknown, message: string, received?: unknown];

export function buildRangeRule(field: string, value: number | undefined, min: number, max: number, step = 1): Rule {
  const isResolved = value !== undefined && !Token.isUnresolved(value);
  const kind = step === 1 ? 'a whole number' : `a multiple of ${step}`;
  const isViolated = isResolved && !(value >= min && value <= max && value % step === 0);
  return [field, isViolated, `must be ${kind} from ${min} to ${max} on AWS`, value];
}

/** Rejects a misspelt key, which TypeScript misses in a spread object and JavaScript always. */
export function buildUnknownKeyRules<Shape extends object>(
  value: Shape | undefined,
  knownKeys: Record<keyof Shape, true>,
  prefix = '',
): Rule[] {
  const message = `is not a known key; expected one of ${Object.keys(knownKeys).join(', ')}`;
  return Object.keys(value ?? {}).map((key) => [prefix + key, !Object.hasOwn(knownKeys, key), message]);
}

export function formatViolation([field, isViolated, message, received]: Rule): string[] {
  if (!isViolated) return [];
  return [`${field}: ${message}${received === undefined ? '' : ` (received ${JSON.stringify(received)})`}`];
}

/** Throws one `SettingsError` that lists every violated rule. */
export function assertRules(rules: Rule[]): void {
  const problems = rules.flatMap(formatViolation);
  if (problems.length > 0) throw new SettingsError(problems);
}
