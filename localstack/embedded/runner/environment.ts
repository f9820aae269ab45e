import { devNull } from 'node:os';
import type { Settings } from '../../../contract/settings.ts';
import { environmentNames, optionalEnvironmentNames } from '../../../contract/topology.ts';
import type { Names, Queues } from './resources.ts';
import { type Credentials, type Endpoints, REGION, type Services } from './services.ts';

export type Environment = Record<string, string>;

const NO_AWS_PROFILE: Environment = {
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: 'true',
};

/** The SDK takes options from the environment and from ~/.aws even when it is given keys and an endpoint. */
export function clearAwsEnvironment(): void {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  Object.assign(process.env, NO_AWS_PROFILE);
}

function requireVariables(names: string[], requiredBy: string): Environment {
  const missing = names.filter((name) => !process.env[name]);
  if (missing.length > 0) throw new Error(`${requiredBy} requires ${missing.join(' and ')} in the environment.`);
  return Object.fromEntries(names.map((name) => [name, process.env[name] ?? '']));
}

/** Reads the user's credentials only for an external server. S3 requires them; SQS and DynamoDB do not. */
export function readExternalCredentials({ s3, sqs, dynamodb }: Partial<Endpoints>): Credentials | undefined {
  if (s3) requireVariables(['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY'], '--s3');
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = process.env;
  return (s3 || sqs || dynamodb) && accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey } : undefined;
}

/** The only variables forwarded from the user's environment to the functions. */
export function readForwardedVariables({ replica }: Settings): Environment {
  const { replicaAccessKeyId, replicaSecretAccessKey, publicS3Endpoint } = optionalEnvironmentNames;
  const publicEndpoint = process.env[publicS3Endpoint];
  return {
    ...(replica.endpoint && requireVariables([replicaAccessKeyId, replicaSecretAccessKey], 'replica.endpoint')),
    ...(publicEndpoint && { [publicS3Endpoint]: publicEndpoint }),
  };
}

interface Deployment {
  services: Services;
  names: Names;
  queues: Queues;
  settings: Settings;
  settingsFile: string;
}

export function buildFunctionEnvironment({ services, names, queues, settings, settingsFile }: Deployment): Environment {
  const values: Record<keyof typeof environmentNames, string> = {
    ...names,
    settingsFile,
    replicaRegion: (settings.replica.endpoint && settings.replica.region) ?? REGION,
    replication: queues.replication.url,
    replicationDeadLetters: queues.replication.deadLetters.url,
    journal: queues.journal.url,
    events: queues.events.url,
    webhooks: queues.webhooks.url,
    jobs: queues.jobs.url,
    inspections: queues.inspections.url,
  };
  const entries = Object.entries(environmentNames).map(([key, name]) => [name, values[key as keyof typeof values]]);
  return {
    ...Object.fromEntries(entries),
    ...NO_AWS_PROFILE,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: services.credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: services.credentials.secretAccessKey,
    AWS_ENDPOINT_URL_S3: services.endpoints.s3,
    AWS_ENDPOINT_URL_SQS: services.endpoints.sqs,
    AWS_ENDPOINT_URL_DYNAMODB: services.endpoints.dynamodb,
  };
}
