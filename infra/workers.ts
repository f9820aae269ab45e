import type { Duration } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { CfnQueue } from 'aws-cdk-lib/aws-sqs';
import type { Settings } from '../contract/settings.ts';
import { environmentNames, queues } from '../contract/topology.ts';
import type { Resources } from './resources.ts';
import { FILE_KEYS } from './roles.ts';
import { assertRules, buildRangeRule, buildUnknownKeyRules, type Rule } from './rules.ts';

const WORKER_QUEUES = ['jobs', 'inspections'] as const;

export type WorkerQueue = (typeof WORKER_QUEUES)[number];

interface WorkerOptions {
  /** The queues that the worker consumes. @default `jobs`, and `inspections` if a kind has `inspect` */
  readonly queues?: readonly WorkerQueue[];
}

export interface GrantWorkerOptions extends WorkerOptions {
  /** How long the worker may hold a message, up to 12 hours. @default the queues' visibility timeout is unchanged */
  readonly timeout?: Duration;
}

export interface AddWorkerOptions extends WorkerOptions {
  /** Messages per invocation, from 1 to 10. They share the function's timeout. @default 1 */
  readonly batchSize?: number;
  /** Concurrent invocations per queue, from 2 to 1000. @default limited only by the account's quota */
  readonly maxConcurrency?: number;
}

export interface WorkerConnection {
  /** `TOLLGATE_URL`, the queues' URLs, and `TOLLGATE_KEY_SECRET`, the ARN of `keySecret`. */
  readonly environment: Record<string, string>;
  /** Its value is a worker key. */
  readonly keySecret: ISecret;
}

export interface WorkerResources extends Resources {
  url: string;
  settings: Settings;
}

const MAX_VISIBILITY_SECONDS = 43_200;
/** AWS's recommendation, which leaves Lambda time to retry a throttled invocation. */
const LAMBDA_VISIBILITY_FACTOR = 6;
const LAMBDA_TIMEOUT_SECONDS = { default: 3, max: 900 };

function selectQueues({ settings }: WorkerResources, options: WorkerOptions): readonly WorkerQueue[] {
  const hasInspections = Object.values(settings.kinds).some(({ inspect }) => inspect);
  return [...new Set(options.queues ?? (hasInspections ? WORKER_QUEUES : ['jobs' as const]))];
}

function buildQueuesRule({ queues: names }: WorkerOptions): Rule {
  const isValid = Array.isArray(names) && names.length > 0 && names.every((name) => WORKER_QUEUES.includes(name));
  return ['queues', names !== undefined && !isValid, 'must be a list of "jobs", "inspections" or both', names];
}

/** Never shortens the timeout, so that it covers the slowest worker. */
function extendVisibilityTimeout(resources: Resources, name: WorkerQueue, seconds: number): void {
  const queue = resources.queues.work[name].node.defaultChild as CfnQueue;
  queue.visibilityTimeout = Math.max(queue.visibilityTimeout ?? queues[name].visibilitySeconds, seconds);
}

export function grantWorker(
  resources: WorkerResources,
  grantee: IGrantable,
  options: GrantWorkerOptions,
): WorkerConnection {
  const { url, bucket, workerKeySecret } = resources;
  const timeoutSeconds = options.timeout?.isUnresolved()
    ? MAX_VISIBILITY_SECONDS
    : options.timeout && Math.ceil(options.timeout.toSeconds({ integral: false }));
  assertRules([
    ...buildUnknownKeyRules<GrantWorkerOptions>(options, { queues: true, timeout: true }),
    buildQueuesRule(options),
    buildRangeRule('timeout (in seconds)', timeoutSeconds, 1, MAX_VISIBILITY_SECONDS),
  ]);
  const environment: Record<string, string> = { TOLLGATE_URL: url, TOLLGATE_KEY_SECRET: workerKeySecret.secretArn };
  for (const name of selectQueues(resources, options)) {
    if (timeoutSeconds) extendVisibilityTimeout(resources, name, timeoutSeconds);
    resources.queues.work[name].grantConsumeMessages(grantee);
    environment[environmentNames[name]] = resources.queues.work[name].queueUrl;
  }
  Grant.addToPrincipal({ grantee, actions: ['s3:GetObject'], resourceArns: [bucket.arnForObjects(FILE_KEYS)] });
  Grant.addToPrincipal({
    grantee,
    actions: ['secretsmanager:GetSecretValue'],
    resourceArns: [workerKeySecret.secretArn],
  });
  return { environment, keySecret: workerKeySecret };
}

function getTimeoutSeconds({ timeout }: LambdaFunction): number {
  if (!timeout) return LAMBDA_TIMEOUT_SECONDS.default;
  return timeout.isUnresolved() ? LAMBDA_TIMEOUT_SECONDS.max : timeout.toSeconds();
}

export function addWorker(resources: WorkerResources, worker: LambdaFunction, options: AddWorkerOptions): void {
  const { batchSize = 1, maxConcurrency } = options;
  const getMappingId = (name: string): string => `Tollgate-${name}`;
  const isConnected = WORKER_QUEUES.some((name) => worker.node.tryFindChild(getMappingId(name)));
  assertRules([
    ['worker', !('addEnvironment' in worker), 'must be a Function of this app, not an alias or an imported function'],
    ['worker', isConnected, 'is already a worker of a Tollgate', worker.node.path],
    ...buildUnknownKeyRules<AddWorkerOptions>(options, { queues: true, batchSize: true, maxConcurrency: true }),
    buildRangeRule('batchSize', batchSize, 1, 10),
    buildRangeRule('maxConcurrency', maxConcurrency, 2, 1000),
  ]);
  const { environment } = grantWorker(resources, worker, { queues: options.queues });
  for (const [name, value] of Object.entries(environment)) worker.addEnvironment(name, value);
  for (const name of selectQueues(resources, options)) {
    extendVisibilityTimeout(resources, name, LAMBDA_VISIBILITY_FACTOR * getTimeoutSeconds(worker));
    worker.addEventSourceMapping(getMappingId(name), {
      eventSourceArn: resources.queues.work[name].queueArn,
      batchSize,
      maxConcurrency,
      reportBatchItemFailures: true,
    });
  }
}
