import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { APIGatewayProxyEvent, APIGatewayProxyResult } from 'aws-lambda';
import type { DevFile } from '../../contract/dev-file.ts';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import type { Outputs } from '../../infra/stacks.ts';
import { DataDirectory } from '../../localstack/embedded/runner/data-directory.ts';
import { clearAwsEnvironment } from '../../localstack/embedded/runner/environment.ts';
import { ensureKeys } from '../../localstack/embedded/runner/first-keys.ts';
import type { Invocable } from '../../localstack/embedded/runner/local-function.ts';
import type { Services } from '../../localstack/embedded/runner/services.ts';
import { waitUntilHealthy } from '../deploy/health.ts';
import { EMULATOR_CREDENTIALS, EMULATOR_REGION } from '../deploy/offline.ts';
import { ENDPOINT, startContainer } from './container.ts';
import { type AppOptions, addIngestNotification, deployApp } from './deploy.ts';

/** Starts LocalStack if necessary, and deploys into it. Keys in `directory` are reused while they are valid. */
export async function startOnLocalStack({ settings, context, directory: path }: AppOptions): Promise<DevFile> {
  // Invalid settings fail before the container starts. The console is served from LocalStack's own origin.
  const corsOrigins = [...resolveSettings(settings).corsOrigins, ENDPOINT];
  await using resources = new AsyncDisposableStack();
  const directory = resources.adopt(await DataDirectory.open(path), (opened) => opened.close());
  await startContainer(corsOrigins);
  const outputs = await deployApp({ settings: { ...settings, corsOrigins }, context, directory: path });

  const services = createServices();
  await addIngestNotification(services.s3, outputs);
  const stage = new URL(outputs.Url).pathname.replaceAll('/', '');
  const url = `${ENDPOINT}/_aws/execute-api/${outputs.ApiId}/${stage}`;
  await waitUntilHealthy(`${url}/`);
  const keys = await ensureKeys({ directory, api: createHttpInvoker(url), services, table: outputs.Table });
  return { url, ...keys, aws: buildAwsConfig(services, outputs) };
}

function createServices(): Services {
  clearAwsEnvironment();
  // The SDK adds fields to the credentials it is given.
  const config = { endpoint: ENDPOINT, region: EMULATOR_REGION, credentials: { ...EMULATOR_CREDENTIALS } };
  return {
    endpoints: { s3: ENDPOINT, sqs: ENDPOINT, dynamodb: ENDPOINT },
    credentials: EMULATOR_CREDENTIALS,
    s3: new S3Client({ ...config, forcePathStyle: true }),
    sqs: new SQSClient(config),
    dynamodb: new DynamoDBClient(config),
  };
}

/** Sends the runner's proxy events through the deployed gateway. */
function createHttpInvoker(url: string): Invocable {
  return {
    async invoke<Result>({ httpMethod: method, path, headers, body }: APIGatewayProxyEvent): Promise<Result> {
      const response = await fetch(url + path, { method, headers: headers as Record<string, string>, body });
      return { statusCode: response.status, body: await response.text() } satisfies APIGatewayProxyResult as Result;
    },
  };
}

function buildAwsConfig({ credentials, endpoints }: Services, outputs: Outputs): DevFile['aws'] {
  return {
    region: EMULATOR_REGION,
    ...credentials,
    ...endpoints,
    bucket: outputs.Bucket,
    replicaBucket: outputs.ReplicaBucket,
    table: outputs.Table,
    replicationQueueUrl: outputs.ReplicationQueueUrl,
    jobsQueueUrl: outputs.JobsQueueUrl,
  };
}
