import { readFileSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { Template } from 'aws-cdk-lib/assertions';
import { Hono } from 'hono';
import { DataDirectory } from '../../localstack/embedded/runner/data-directory.ts';
import { FunctionLog, LOG_FILE_NAME } from '../../localstack/embedded/runner/function-log.ts';
import { createGateway } from '../../localstack/embedded/runner/gateway.ts';
import { bindGatewayPort } from '../../localstack/embedded/runner/gateway-listener.ts';
import { ResourceScope } from '../../localstack/embedded/runner/resource-scope.ts';
import { readGatewayRoutes } from '../infra/gateway.ts';
import { listProperties } from '../infra/template.ts';
import { getFunctionName, startFunctions } from './functions.ts';
import { copyBucketsToMinio, deployToMoto, startMoto } from './moto.ts';
import { pruneRows } from './row-pruner.ts';
import { readMappings, startMapping, startNotification } from './triggers.ts';

/**
 * Deploys `assembly` to moto, and runs the result in the embedded runner. moto has no stage, custom resource or schedule,
 * so the routes, the bucket notification and the sweep's target come from the template. `scope` stops everything.
 */
export async function startDeployment(assembly: string, scope: ResourceScope, mutate?: (template) => void) {
  const directory = await mkdtemp(join(dirname(assembly), 'deployment-'));
  const moto = scope.adopt(await startMoto());
  const { template: json, outputs, cdkLog } = await deployToMoto(moto, assembly, directory, mutate);
  const template = Template.fromJSON(json);
  const listener = scope.adopt(await bindGatewayPort(scope.adopt(await DataDirectory.open(directory)), 0));
  const logFile = join(directory, LOG_FILE_NAME);
  const log = scope.adopt(new FunctionLog(logFile));
  await copyBucketsToMinio(moto);
  const functions = await startFunctions({ moto, directory, logFile, scope, urls: { [outputs.Url]: listener.url } });

  const { resolveFunction } = readGatewayRoutes(template);
  const router = { invoke: (event) => functions[resolveFunction(event.httpMethod, event.path)].invoke(event) };
  listener.open(createGateway({ api: router, confirm: router }, new Hono()));

  const workerScope = new ResourceScope();
  const stopWorker = () => workerScope[Symbol.asyncDispose]();
  scope.adopt({ close: stopWorker });
  const buildTrigger = (name: string) => ({
    sqs: moto.sqs,
    consumer: functions[name],
    scope: name === 'worker' ? workerScope : scope,
    onError: (error) => log.error(`${name} trigger`, error),
  });
  for (const mapping of await readMappings(moto))
    startMapping(mapping, buildTrigger(getFunctionName(mapping.FunctionArn)));

  const [{ BucketName, NotificationConfiguration }] = listProperties(template, 'Custom::S3BucketNotifications');
  const [notification] = NotificationConfiguration.LambdaFunctionConfigurations;
  const [bucketOutput] = Object.keys(template.findOutputs('*', { Value: BucketName }));
  await startNotification(
    moto,
    outputs[bucketOutput],
    notification,
    buildTrigger(getFunctionName(notification.LambdaFunctionArn)),
  );

  const readSecret = async (SecretId: string) => (await moto.secrets.getSecretValue({ SecretId })).SecretString;
  return {
    url: listener.url,
    adminKey: await readSecret(outputs.AdminKeySecretArn),
    workerKey: await readSecret(outputs.WorkerKeySecretArn),
    aws: {
      ...moto.servers,
      ...moto.servers.credentials,
      table: outputs.Table,
      bucket: outputs.Bucket,
      replicaBucket: outputs.ReplicaBucket,
      jobsQueueUrl: outputs.JobsQueueUrl,
    },
    functions,
    minio: moto.minio,
    scheduledFunction: functions[getFunctionName(listProperties(template, 'AWS::Events::Rule')[0].Targets)],
    stopWorker,
    pruneRows: () => pruneRows(moto.dynamodb, outputs.Table),
    deploymentOutput: JSON.stringify([json, outputs, cdkLog]),
    readLog: () => readFileSync(logFile, 'utf8'),
  };
}

export type Deployment = Awaited<ReturnType<typeof startDeployment>>;
