import { RemovalPolicy, Token } from 'aws-cdk-lib';
import type { ICertificate } from 'aws-cdk-lib/aws-certificatemanager';
import type { IAlias, IKey } from 'aws-cdk-lib/aws-kms';
import { SettingsError } from '../contract/schemas/settings.ts';
import type { Settings, SettingsInput } from '../contract/settings.ts';
import type { Domain, Throttle, TollgateProps } from './props.ts';
import { assertRules, buildRangeRule, buildUnknownKeyRules, formatViolation, type Rule } from './rules.ts';
import { buildTokenRules, resolveSettingsWithTokens } from './setting-tokens.ts';

const MIN_NODE_VERSION = 24;
const HOST_NAME = /^([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]*$/;
const EMAIL_ADDRESS = /^[^\s@,;]+@[^\s@,;]+\.[^\s@,;]+$/;

const KNOWN_PROPS: Record<keyof TollgateProps, true> = {
  settings: true,
  replicaBucket: true,
  replicaSecret: true,
  encryptionKey: true,
  domain: true,
  throttle: true,
  runtime: true,
  logRetention: true,
  removalPolicy: true,
  alarmTopic: true,
  alarmEmail: true,
  replicationLagAlarmAfter: true,
  stuckOrderAlarmAfter: true,
};

/** Returns the settings with defaults applied, or throws one `SettingsError` that lists every invalid prop. */
export function validateProps(props: TollgateProps, region: string): Settings {
  const input = props.settings ?? {};
  const problems = [
    ...[
      ...buildTokenRules(input),
      ...buildKeyRules(props),
      ...buildLimitRules(props),
      ...buildResourceRules(props, region),
      ...buildReplicaRules(props, region),
    ].flatMap(formatViolation),
    ...listSchemaProblems(input),
  ];
  if (problems.length > 0) throw new SettingsError(keepFirstPerField(problems));
  return resolveSettingsWithTokens(input);
}

export function validateRemovalPolicy(removalPolicy?: RemovalPolicy): void {
  assertRules([buildRemovalPolicyRule(removalPolicy)]);
}

function listSchemaProblems(input: SettingsInput): string[] {
  try {
    resolveSettingsWithTokens(input);
    return [];
  } catch (error) {
    if (!(error instanceof SettingsError)) throw error;
    return error.problems.map((problem) => (problem.startsWith('settings:') ? problem : `settings.${problem}`));
  }
}

function buildKeyRules(props: TollgateProps): Rule[] {
  return [
    ...buildUnknownKeyRules(props, KNOWN_PROPS),
    ...buildUnknownKeyRules<Domain>(props.domain, { domainName: true, certificate: true, hostedZone: true }, 'domain.'),
    ...buildUnknownKeyRules<Throttle>(props.throttle, { requestsPerSecond: true, burst: true }, 'throttle.'),
  ];
}

function buildLimitRules({ settings, throttle, domain, runtime, alarmEmail, removalPolicy }: TollgateProps): Rule[] {
  const domainName = domain?.domainName;
  return [
    buildRangeRule('settings.sweepSeconds', settings?.sweepSeconds, 60, 3600, 60),
    buildRangeRule('settings.replication.maxConcurrency', settings?.replication?.maxConcurrency, 2, 1000),
    buildRangeRule('throttle.requestsPerSecond', throttle?.requestsPerSecond, 1, 1_000_000),
    buildRangeRule('throttle.burst', throttle?.burst, 1, 1_000_000),
    [
      'domain.domainName',
      domain && !Token.isUnresolved(domainName) && !HOST_NAME.test(domainName ?? ''),
      'must be a host name in lower case, such as uploads.example.com',
      domainName,
    ],
    [
      'runtime',
      runtime && !Token.isUnresolved(runtime.name) && !isSupportedRuntime(runtime.name),
      `must be nodejs${MIN_NODE_VERSION}.x or later`,
      runtime?.name,
    ],
    [
      'alarmEmail',
      alarmEmail !== undefined && !Token.isUnresolved(alarmEmail) && !EMAIL_ADDRESS.test(alarmEmail),
      'must be one e-mail address',
      alarmEmail,
    ],
    buildRemovalPolicyRule(removalPolicy),
  ];
}

/** A bucket has no snapshots, and deletion protection would make the rollback of `RETAIN_ON_UPDATE_OR_DELETE` fail. */
function buildRemovalPolicyRule(policy?: RemovalPolicy): Rule {
  const isViolated = ![undefined, RemovalPolicy.RETAIN, RemovalPolicy.DESTROY].includes(policy);
  return ['removalPolicy', isViolated, 'must be RemovalPolicy.RETAIN or RemovalPolicy.DESTROY', policy];
}

function buildResourceRules(props: TollgateProps, stackRegion: string): Rule[] {
  const { encryptionKey, replicaBucket, replicaSecret, domain } = props;
  const certificateRegion = domain?.certificate && getCertificateRegion(domain.certificate);
  const areRegionsKnown = certificateRegion && ![certificateRegion, stackRegion].some(Token.isUnresolved);
  return [
    buildAliasRule('encryptionKey', getAliasName(encryptionKey)),
    ...Object.entries({ replicaBucket, replicaSecret }).map(([field, resource]) => {
      const aliasName = getAliasName(resource?.encryptionKey);
      // An AWS-managed key needs no grant.
      return buildAliasRule(`${field}.encryptionKey`, aliasName?.startsWith('alias/aws/') ? undefined : aliasName);
    }),
    [
      'domain.certificate',
      areRegionsKnown && certificateRegion !== stackRegion,
      `must be in the stack's region, ${stackRegion}, because the API is regional`,
      certificateRegion,
    ],
  ];
}

function buildAliasRule(field: string, aliasName?: string): Rule {
  const message =
    'must be a key, as from Key.fromKeyArn or Key.fromLookup, because IAM cannot grant access to an alias';
  return [field, aliasName, message, aliasName];
}

function getAliasName(key?: IKey | IAlias): string | undefined {
  if (!key) return undefined;
  return 'aliasName' in key ? key.aliasName : /:(alias\/.+)$/.exec(key.keyArn)?.[1];
}

/** An imported certificate reports the importing stack's region, so its ARN takes precedence. */
function getCertificateRegion({ certificateArn, env }: ICertificate): string {
  const [prefix, , , region] = certificateArn.split(':');
  return prefix === 'arn' && region ? region : env.region;
}

function isSupportedRuntime(name: string): boolean {
  return Number(/^nodejs(\d+)\.x$/.exec(name)?.[1]) >= MIN_NODE_VERSION;
}

function buildReplicaRules({ settings, replicaBucket, replicaSecret }: TollgateProps, stackRegion: string): Rule[] {
  const { endpoint, bucket, region } = settings?.replica ?? {};
  return [
    [
      'replicaBucket',
      replicaBucket && (bucket || endpoint),
      'cannot be combined with settings.replica.bucket or settings.replica.endpoint',
    ],
    ['replicaSecret', endpoint && !replicaSecret, 'is required with settings.replica.endpoint'],
    ['replicaSecret', replicaSecret && !endpoint, 'requires settings.replica.endpoint'],
    [
      'settings.replica.endpoint',
      endpoint && !Token.isUnresolved(endpoint) && !/^https:/i.test(endpoint),
      'must be an https URL on AWS',
      endpoint,
    ],
    [
      'settings.replica.region',
      region && region !== stackRegion && !bucket && !replicaBucket,
      'requires settings.replica.bucket, or the bucket of a TollgateReplicaStack as replicaBucket',
      region,
    ],
  ];
}

/** AWS's range is narrower than the schema's and a token violates both, so only a field's first problem is kept. */
function keepFirstPerField(problems: string[]): string[] {
  const fields = problems.map((problem) => problem.split(': ')[0]);
  // A list token looks like a list with one invalid item.
  const findFirstIndex = (field = ''): number => fields.findIndex((other) => [other, `${other}[0]`].includes(field));
  return problems.filter((_, index) => findFirstIndex(fields[index]) === index);
}
