import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { SQS } from '@aws-sdk/client-sqs';
import { afterAll, expect, test, vi } from 'vitest';
import { routes } from '../../contract/routes.ts';
import { queues } from '../../contract/topology.ts';
import { runSchedule } from '../../localstack/embedded/runner/async-triggers.ts';
import { runQueueTrigger } from '../../localstack/embedded/runner/queue-trigger.ts';
import { runStack } from '../../localstack/embedded/runner/stack.ts';
import { readGatewayRoutes } from '../infra/gateway.ts';
import {
  findFunction,
  findFunctionName,
  findNamedResource,
  listProperties,
  synthesize,
  tempDirectory,
} from '../infra/synthesize.ts';

const startedFunctions = vi.hoisted(() => ({}));

// Only the functions are mocked. Each records its options and events, and responds with its name.
vi.mock('../../localstack/embedded/runner/local-function.ts', async (importOriginal) => ({
  ...(await importOriginal()),
  LocalFunction: class {
    events = [];
    constructor(options) {
      startedFunctions[options.name] = Object.assign(this, options);
    }
    async invoke(event) {
      this.events.push(event);
      return { statusCode: 200, body: this.name };
    }
    warm() {}
    close() {}
  },
}));
vi.mock('../../localstack/embedded/runner/first-keys.ts', () => ({ ensureKeys: async () => ({}) }));
vi.mock('../../localstack/embedded/runner/queue-trigger.ts', { spy: true });
vi.mock('../../localstack/embedded/runner/async-triggers.ts', { spy: true });

const settings = { sweepSeconds: 180, replication: { maxConcurrency: 7 } };
const { template } = synthesize(() => ({ settings }));
const config = join(tempDirectory, 'settings.json');
writeFileSync(config, JSON.stringify(settings));
const { devFile, stop } = await runStack({ port: 0, data: join(tempDirectory, 'data'), config });
afterAll(stop);
// Vitest clears mock calls before each test.
const queueTriggerCalls = [...runQueueTrigger.mock.calls];
const scheduleCalls = [...runSchedule.mock.calls];

const { aws } = devFile;
const { region, accessKeyId, secretAccessKey } = aws;
const buildClientConfig = (endpoint: string) => ({ endpoint, region, credentials: { accessKeyId, secretAccessKey } });
const sqs = new SQS({ ...buildClientConfig(aws.sqs), useQueueUrlAsEndpoint: false });
const { Resources } = template.toJSON();
const { Variables } = findFunction(template, 'api').Environment;
const { environment } = startedFunctions.api;

/** Maps a template resource to its local counterpart through the environment variable that names both. */
const getLocalName = (id: string) => environment[Object.keys(Variables).find((name) => Variables[name].Ref === id)];
const getLogicalId = (arn) => arn['Fn::GetAtt'][0];

test('the runner starts the same functions, from the same bundles, with the same limits and variables', () => {
  const deployed = Object.keys(template.findResources('AWS::Lambda::Function')).map(findFunctionName).filter(Boolean);
  expect(Object.keys(startedFunctions)).toEqual(deployed);
  for (const [name, local] of Object.entries(startedFunctions)) {
    const { Timeout, MemorySize, Handler, Environment } = findFunction(template, name);
    expect(local).toMatchObject({ timeoutSeconds: Timeout, memoryMb: MemorySize });
    expect(local.bundleFile).toContain(join('dist/lambda', name, Handler.replace(/\.handler$/, '.mjs')));
    // Lambda sets the AWS_ variables itself.
    const variableNames = Object.keys(local.environment).filter((variable) => !variable.startsWith('AWS_'));
    // The runner has no Secrets Manager.
    const deployedNames = Object.keys(Environment.Variables).filter((variable) => !variable.endsWith('_KEY_SECRET'));
    expect(variableNames.sort()).toEqual(deployedNames.sort());
  }
});

test('the same queues trigger the same functions, with the same batch size and concurrency', () => {
  const local = queueTriggerCalls.map(([entry]) => [
    entry.queue.url,
    entry.consumer.name,
    entry.batchSize,
    entry.maxConcurrency,
  ]);
  const deployed = listProperties(template, 'AWS::Lambda::EventSourceMapping').map((entry) => [
    getLocalName(getLogicalId(entry.EventSourceArn)),
    findFunctionName(entry.FunctionName),
    entry.BatchSize,
    entry.ScalingConfig.MaximumConcurrency,
  ]);
  expect(local.sort()).toEqual(deployed.sort());
});

test('the queues have the same visibility timeout and redrive policy', async () => {
  const workQueues = Object.entries(template.findResources('AWS::SQS::Queue')).filter(
    ([, entry]) => entry.Properties.RedrivePolicy,
  );
  expect(workQueues).toHaveLength(Object.keys(queues).length);
  for (const [id, { Properties }] of workQueues) {
    const { Attributes } = await sqs.getQueueAttributes({ QueueUrl: getLocalName(id), AttributeNames: ['All'] });
    const { maxReceiveCount, deadLetterTargetArn } = JSON.parse(Attributes.RedrivePolicy);
    expect([Number(Attributes.VisibilityTimeout), maxReceiveCount]).toEqual([
      Properties.VisibilityTimeout,
      Properties.RedrivePolicy.maxReceiveCount,
    ]);
    const deadLetterQueueUrl = getLocalName(getLogicalId(Properties.RedrivePolicy.deadLetterTargetArn));
    if (deadLetterQueueUrl) expect(deadLetterQueueUrl.split('/').pop()).toBe(deadLetterTargetArn.split(':').pop());
  }
});

test('the sweep has the same schedule', () => {
  const { ScheduleExpression, Targets } = findNamedResource(template, 'AWS::Events::Rule', 'Sweep');
  const local = scheduleCalls.map(([{ name }, seconds]) => [name, `rate(${seconds / 60} minutes)`]);
  expect(local).toEqual([[findFunctionName(Targets), ScheduleExpression]]);
});

test('the same function receives object events for the same bucket and prefix', async () => {
  const [{ BucketName, NotificationConfiguration }] = listProperties(template, 'Custom::S3BucketNotifications');
  const [{ Filter, LambdaFunctionArn }] = NotificationConfiguration.LambdaFunctionConfigurations;
  const [Bucket, prefix] = [getLocalName(BucketName.Ref), Filter.Key.FilterRules[0].Value];
  const s3 = new S3({ ...buildClientConfig(aws.s3), forcePathStyle: true });
  await s3.putObject({ Bucket: aws.replicaBucket, Key: `${prefix}copy`, Body: 'a' });
  for (const Key of [`${prefix.slice(0, -1)}x`, `${prefix}x`]) await s3.putObject({ Bucket, Key, Body: 'a' });
  const listEventKeys = () =>
    startedFunctions[findFunctionName(LambdaFunctionArn)].events.map(({ Records }) => Records[0].s3.object.key);
  await expect.poll(listEventKeys, { timeout: 30_000 }).toEqual([`${prefix}x`]);
});

test('every route, and its preflight, reaches the same function', async () => {
  const { resolveFunction } = readGatewayRoutes(template);
  const otherRoutes = ['/', '/docs', '/v1/orders/x1/confirm'].map((path) => ({ method: 'GET', path }));
  for (const route of [...Object.values(routes), ...otherRoutes]) {
    const path = route.path.replaceAll(/\{\w+\}/g, 'x1');
    for (const method of [route.method, 'OPTIONS']) {
      expect(await (await fetch(devFile.url + path, { method })).text(), `${method} ${path}`).toBe(
        resolveFunction(method, path),
      );
    }
  }
});

test('the table has the same keys and indexes', async () => {
  const getTableSchema = ({ KeySchema, AttributeDefinitions, GlobalSecondaryIndexes }) => ({
    KeySchema,
    attributes: new Set(AttributeDefinitions),
    indexes: new Set(GlobalSecondaryIndexes.map((index) => [index.IndexName, index.KeySchema, index.Projection])),
  });
  const id = Variables.TOLLGATE_TABLE.Ref;
  const { Table } = await new DynamoDB(buildClientConfig(aws.dynamodb)).describeTable({ TableName: getLocalName(id) });
  expect(getTableSchema(Table)).toEqual(getTableSchema(Resources[id].Properties));
});
