import type { Settings } from './settings.ts';
import { normalizeString, type StringRule, stringRules } from './string-rules.ts';

export type SettingPath = (string | number)[];

/** A string that was a CDK token at synthesis. CloudFormation resolves it into the environment variable. */
export interface DeferredSetting {
  path: SettingPath;
  variable: string;
}

/** The content of a function's settings file. */
export interface SettingsFile extends Settings {
  deferred?: DeferredSetting[];
}

const RULES_BY_SETTING: Record<string, StringRule> = {
  corsOrigins: stringRules.origin,
  extensions: stringRules.extension,
  contentTypes: stringRules.mediaRange,
  unit: stringRules.unit,
  endpoint: stringRules.trustedUrl,
  region: stringRules.text,
  bucket: stringRules.text,
  issuer: stringRules.trustedUrl,
  audience: stringRules.text,
  jwksUrl: stringRules.trustedUrl,
  accountClaim: stringRules.trustedClaim,
  staffClaim: stringRules.trustedClaim,
  staffValue: stringRules.text,
  algorithms: stringRules.algorithm,
};

export function getStringRule(path: SettingPath): StringRule {
  return RULES_BY_SETTING[path.findLast((key) => typeof key === 'string') ?? ''] ?? stringRules.text;
}

export const formatSettingPath = (path: SettingPath): string =>
  `settings${path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${key}`)).join('')}`;

type Container = Record<string | number, unknown>;

/** Where the schema has wrapped a string in a list, as for `jwt.audience`, `value` is wrapped too. */
export function setSetting(settings: object, path: SettingPath, value: string): void {
  const parent = path.slice(0, -1).reduce((container, key) => container[key] as Container, settings as Container);
  const key = path.at(-1) ?? '';
  parent[key] = Array.isArray(parent[key]) ? [value] : value;
}

/** Fills in the deferred settings from `env`, or throws one error that lists every invalid value. */
export function applyDeferredSettings(
  { deferred = [], ...settings }: SettingsFile,
  env: Record<string, string | undefined>,
): Settings {
  const problems = deferred.flatMap(({ path, variable }) => {
    const rule = getStringRule(path);
    const value = normalizeString(rule, env[variable] ?? '');
    setSetting(settings, path, value);
    const received = `its CDK token resolved to ${JSON.stringify(env[variable])} in ${variable}`;
    return rule.isValid(value) ? [] : `  ${formatSettingPath(path)}: ${rule.message} (${received})`;
  });
  if (problems.length > 0) throw new Error(`The settings are not valid:\n${problems.join('\n')}`);
  return settings;
}
