import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { PutBucketNotificationConfigurationCommand, type S3Client } from '@aws-sdk/client-s3';
import { FILE_PREFIX } from '../../contract/object-keys.ts';
import type { SettingsInput } from '../../contract/settings.ts';
import type { Outputs } from '../../infra/stacks.ts';
import { readOutputs } from '../deploy/assembly.ts';
import { getEmulatorEnvironment } from '../deploy/offline.ts';
import { runProgram } from '../deploy/run.ts';
import { ENDPOINT } from './container.ts';

export interface AppOptions {
  settings: SettingsInput;
  /** CDK context, as `key=value`. */
  context: string[];
  /** For the assembly and the CDK's cache. */
  directory: string;
}

/** Deploys or updates the app of cdk.json. */
export async function deployApp({ settings, context, directory }: AppOptions): Promise<Outputs> {
  const [settingsFile, outputsFile] = [join(directory, 'settings.json'), join(directory, 'outputs.json')];
  await writeFile(settingsFile, JSON.stringify(settings));
  const contextArgs = [
    ...context.filter((pair) => !pair.startsWith('settings=')),
    `settings=${settingsFile}`,
    // Functions reach S3 inside Docker's network, but presigned URLs must name the endpoint that this host uses.
    `publicS3Endpoint=${ENDPOINT}`,
    // LocalStack 4.14 rejects nodejs26.x.
    'runtime=nodejs24.x',
  ].flatMap((pair) => ['--context', pair]);
  const sharedArgs = [...contextArgs, '--output', join(directory, 'cdk.out'), '--no-notices'];
  const env = getEmulatorEnvironment(ENDPOINT, join(directory, 'cdk-home'));
  // cdklocal drops every AWS variable that is not listed.
  env.AWS_ENVAR_ALLOWLIST = Object.keys(env)
    .filter((name) => name.startsWith('AWS_'))
    .join(',');
  await runProgram('cdklocal', ['bootstrap', ...sharedArgs], env);
  await runProgram(
    'cdklocal',
    ['deploy', '--all', '--require-approval', 'never', '--outputs-file', outputsFile, ...sharedArgs],
    env,
  );
  return readOutputs(outputsFile).outputs;
}

/** The CDK configures this through a custom resource, which LocalStack's free image silently skips. */
export async function addIngestNotification(s3: S3Client, { Bucket, IngestFunctionArn }: Outputs): Promise<void> {
  const command = new PutBucketNotificationConfigurationCommand({
    Bucket,
    NotificationConfiguration: {
      LambdaFunctionConfigurations: [
        {
          LambdaFunctionArn: IngestFunctionArn,
          Events: ['s3:ObjectCreated:*'],
          Filter: { Key: { FilterRules: [{ Name: 'prefix', Value: FILE_PREFIX }] } },
        },
      ],
    },
  });
  await s3.send(command);
}
