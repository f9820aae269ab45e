import { join } from 'node:path';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import { type Emulator, type EmulatorOptions, startDynamoDb, startS3, startSqs } from '../emulators/index.ts';
import type { DataDirectory } from './data-directory.ts';
import { startOnPreviousPort } from './ports.ts';
import type { ReplicaSwitch } from './replica-switch.ts';
import type { ResourceScope } from './resource-scope.ts';

export const REGION = 'us-east-1';
export const AWS_ACCOUNT_ID = '000000000000';

export type Endpoints = Record<'s3' | 'sqs' | 'dynamodb', string>;

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
}

export interface Services {
  endpoints: Endpoints;
  credentials: Credentials;
  s3: S3Client;
  sqs: SQSClient;
  dynamodb: DynamoDBClient;
}

interface ServiceOptions {
  directory: DataDirectory;
  scope: ResourceScope;
  externalEndpoints: Partial<Endpoints>;
  credentials: Credentials;
  replica: ReplicaSwitch;
}

/** Starts an emulator for each service that has no external endpoint. */
export async function startServices(options: ServiceOptions): Promise<Services> {
  const { directory, scope, externalEndpoints, credentials, replica } = options;
  const resolveEndpoint = async (
    name: keyof Endpoints,
    start: (serverOptions: EmulatorOptions) => Promise<Emulator>,
  ): Promise<string> =>
    externalEndpoints[name] ??
    scope.adopt(await startOnPreviousPort(directory, name, (port) => start({ dir: join(directory.path, name), port })))
      .url;
  const secrets = { [credentials.accessKeyId]: credentials.secretAccessKey };
  const endpoints = {
    s3: await resolveEndpoint('s3', (serverOptions) =>
      startS3({ ...serverOptions, region: REGION, credentials: secrets, admit: replica.admit }),
    ),
    sqs: await resolveEndpoint('sqs', startSqs),
    dynamodb: await resolveEndpoint('dynamodb', startDynamoDb),
  };
  // The SDK adds fields to the credentials it is given.
  const clientConfig = { region: REGION, credentials: { ...credentials } };
  return {
    endpoints,
    credentials,
    s3: new S3Client({ ...clientConfig, endpoint: endpoints.s3, forcePathStyle: true }),
    sqs: new SQSClient({ ...clientConfig, endpoint: endpoints.sqs, useQueueUrlAsEndpoint: false }),
    dynamodb: new DynamoDBClient({ ...clientConfig, endpoint: endpoints.dynamodb }),
  };
}
