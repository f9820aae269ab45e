import { Names, Stack } from 'aws-cdk-lib';
import type { RestApi } from 'aws-cdk-lib/aws-apigateway';
import type { Alarm, Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import { connectAlarmTopic } from './alarm-topic.ts';
import { createAlarms } from './alarms.ts';
import { createBucket, getMaxUploadSeconds } from './buckets.ts';
import { createDashboard } from './dashboard.ts';
import { createFunctions, type Functions } from './functions.ts';
import { addRoutes, createGateway, getConsoleOrigins } from './gateway.ts';
import { createKeySecret } from './key-secrets.ts';
import { createMetricFactory } from './metrics.ts';
import type { TollgateProps } from './props.ts';
import { Queues } from './queues.ts';
import { findOrCreateReplica } from './replica.ts';
import { createTable } from './table.ts';
import { addTriggers } from './triggers.ts';
import { validateProps } from './validate-props.ts';
import {
  type AddWorkerOptions,
  addWorker,
  type GrantWorkerOptions,
  grantWorker,
  type WorkerConnection,
  type WorkerResources,
} from './workers.ts';

/**
 * The whole upload back end. Its id and the ids inside it are permanent: a change replaces the table and buckets.
 *
 * @example
 * const tollgate = new Tollgate(stack, 'Uploads', { settings: { kinds: { scan: { price: 3 } } } });
 * tollgate.addWorker(workerFunction);
 * tollgate.adminKeySecret.grantRead(billingFunction);
 */
export class Tollgate extends Construct {
  /** The base URL of the API and the console, with a trailing slash. */
  readonly url: string;
  readonly api: RestApi;
  readonly table: ITable;
  readonly bucket: IBucket;
  /** Undefined when the replica is outside AWS. */
  readonly replicaBucket?: IBucket;
  /** Receives an `order.confirmed` event for each confirmed order, at least once. */
  readonly jobsQueue: IQueue;
  /** Receives an `order.inspection_requested` event for each inspection, at least once. */
  readonly inspectionsQueue: IQueue;
  readonly replicationQueue: IQueue;
  readonly functions: Functions;
  readonly alarms: Alarm[];
  /** Notified when an alarm fires or clears. */
  readonly alarmTopic: ITopic;
  readonly dashboard: Dashboard;
  /** Its value is an admin key. Writing a new value revokes the old one. */
  readonly adminKeySecret: ISecret;
  /** Its value is the worker key of `addWorker` and `grantWorker`. */
  readonly workerKeySecret: ISecret;
  readonly #resources: WorkerResources;

  constructor(scope: Construct, id: string, props: TollgateProps = {}) {
    super(scope, id);
    const settings = validateProps(props, Stack.of(this).region);
    const { domain, encryptionKey, replicaSecret, removalPolicy } = props;
    const deployment = Names.uniqueResourceName(this, { maxLength: 128, separator: '-' });

    const api = createGateway(this, deployment, props);
    const origins = [...settings.corsOrigins, ...getConsoleOrigins(api, domain)];
    const uploadSeconds = getMaxUploadSeconds(settings);
    const bucket = createBucket(this, 'Primary', { origins, encryptionKey, uploadSeconds, removalPolicy });
    const replica = findOrCreateReplica(this, props, settings.replica, origins);
    const table = createTable(this, props);
    const queues = new Queues(this, 'Queues', encryptionKey);
    const adminKeySecret = createKeySecret(this, 'AdminKey', 'admin');
    const workerKeySecret = createKeySecret(this, 'WorkerKey', 'worker');

    const secrets = { adminKeySecret, workerKeySecret, replicaSecret };
    const resources = { deployment, table, bucket, replica, queues, encryptionKey, ...secrets };
    this.functions = createFunctions(this, resources, settings, props);
    addRoutes(api, this.functions);
    addTriggers(this, this.functions, resources, settings);

    const monitored = { api, queues, createMetric: createMetricFactory(deployment, settings.sweepSeconds) };
    this.alarms = createAlarms(this, monitored, props, settings);
    this.alarmTopic = connectAlarmTopic(this, this.alarms, props);
    this.dashboard = createDashboard(this, monitored, this.functions, this.alarms);

    this.url = domain ? `https://${domain.domainName}/` : api.url;
    this.api = api;
    this.table = table;
    this.bucket = bucket;
    this.replicaBucket = replica.bucket;
    this.jobsQueue = queues.work.jobs;
    this.inspectionsQueue = queues.work.inspections;
    this.replicationQueue = queues.work.replication;
    this.adminKeySecret = adminKeySecret;
    this.workerKeySecret = workerKeySecret;
    this.#resources = { ...resources, url: this.url, settings };
  }

  /**
   * Makes a Lambda function a worker: applies `grantWorker`, sets its environment, maps the queues to it with partial
   * batch responses, and extends their visibility timeout to six times the function's timeout.
   */
  addWorker(worker: LambdaFunction, options: AddWorkerOptions = {}): void {
    addWorker(this.#resources, worker, options);
  }

  /**
   * Lets a worker that polls by itself consume the queues, read orders' files and read the worker key.
   *
   * @example
   * const { environment, keySecret } = tollgate.grantWorker(task.taskRole);
   * task.addContainer('Worker', { image, environment, secrets: { TOLLGATE_KEY: ecs.Secret.fromSecretsManager(keySecret) } });
   */
  grantWorker(grantee: IGrantable, options: GrantWorkerOptions = {}): WorkerConnection {
    return grantWorker(this.#resources, grantee, options);
  }
}
