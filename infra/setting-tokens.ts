import { Token, Tokenization } from 'aws-cdk-lib';
import {
  formatSettingPath,
  getStringRule,
  type SettingPath,
  type SettingsFile,
  setSetting,
} from '../contract/deferred-settings.ts';
import { resolveSettings } from '../contract/schemas/settings.ts';
import type { Settings, SettingsInput } from '../contract/settings.ts';
import type { Rule } from './rules.ts';

interface SettingToken {
  path: SettingPath;
  value: unknown;
}

/** How settings reach a function: literals in a file, and tokens in variables that CloudFormation resolves. */
export interface PackagedSettings {
  file: SettingsFile;
  environment: Record<string, string>;
}

/** What Tollgate's own variables leave of Lambda's 4 KB. */
const MAX_ENVIRONMENT_BYTES = 1600;
/** The real length is unknown at synthesis. This is that of a Cognito issuer. */
const ESTIMATED_TOKEN_BYTES = 64;

/** An object with a token among its keys is reported as a whole. */
function findTokens(value: unknown, path: SettingPath = []): SettingToken[] {
  if (Token.isUnresolved(value)) return [{ path, value }];
  if (typeof value !== 'object' || value === null) return [];
  if (Object.keys(value).some(Token.isUnresolved)) return [{ path, value }];
  return Object.entries(value).flatMap(([key, inner]) =>
    findTokens(inner, [...path, Array.isArray(value) ? Number(key) : key]),
  );
}

const findStringTokens = (settings: unknown): { path: SettingPath; value: string }[] =>
  findTokens(settings).flatMap(({ path, value }) =>
    typeof value === 'string' && path.length > 0 ? { path, value } : [],
  );

/** Equal tokens share a variable. */
function assignVariables(settings: unknown): Map<string, string> {
  const values = new Set(findStringTokens(settings).map(({ value }) => value));
  return new Map([...values].map((value, index) => [value, `TOLLGATE_SETTING_${index}`]));
}

function estimateEnvironmentBytes(input: SettingsInput): number {
  const texts = [...assignVariables(input)].map(([value, variable]) => {
    const fragments = Tokenization.reverseString(value).mapTokens({
      mapToken: () => 'x'.repeat(ESTIMATED_TOKEN_BYTES),
    });
    return variable + fragments.join({ join: (left, right) => left + right });
  });
  return Buffer.byteLength(texts.join(''));
}

export function buildTokenRules(input: SettingsInput): Rule[] {
  const environmentBytes = estimateEnvironmentBytes(input);
  return [
    ...findTokens(input).map(
      ({ path, value }): Rule => [
        formatSettingPath(path),
        typeof value !== 'string',
        'must be known at synthesis; a CDK token may be a string value, but not a number, a list or a name',
      ],
    ),
    [
      'settings',
      environmentBytes > MAX_ENVIRONMENT_BYTES,
      `CDK tokens would take about ${environmentBytes} bytes of Lambda's 4 KB environment; the maximum is ${MAX_ENVIRONMENT_BYTES}`,
    ],
  ];
}

/** As `resolveSettings`, but keeps string tokens. The functions validate their values on a cold start. */
export function resolveSettingsWithTokens(input: SettingsInput): Settings {
  const tokens = findStringTokens(input);
  if (tokens.length === 0) return resolveSettings(input);
  const withExamples = JSON.parse(JSON.stringify(input));
  for (const { path } of tokens) setSetting(withExamples, path, getStringRule(path).example);
  const settings = resolveSettings(withExamples);
  for (const { path, value } of tokens) {
    // The buckets' CORS rules take an origin as it is, and S3 matches it exactly.
    setSetting(settings, path, path[0] === 'corsOrigins' ? value.replace(/\/$/, '') : value);
  }
  return settings;
}

export function packageSettings(settings: Settings): PackagedSettings {
  const variables = assignVariables(settings);
  const deferred = findStringTokens(settings).map(({ path, value }) => ({
    path,
    variable: variables.get(value) as string,
  }));
  const file = { ...structuredClone(settings), ...(deferred.length > 0 && { deferred }) };
  // A token's string form differs between runs, which would change the asset hash.
  for (const { path } of deferred) setSetting(file, path, '');
  return { file, environment: Object.fromEntries([...variables].map(([value, variable]) => [variable, value])) };
}
