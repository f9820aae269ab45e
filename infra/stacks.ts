import { type App, CfnOutput, type Environment, type RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Runtime, RuntimeFamily } from 'aws-cdk-lib/aws-lambda';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import type { SettingsInput } from '../contract/settings.ts';
import { optionalEnvironmentNames } from '../contract/topology.ts';
import { TollgateReplicaStack } from './replica.ts';
import { loadSettingsFile } from './settings-file.ts';
import { Tollgate } from './tollgate.ts';

type ContextKey =
  | 'stackName'
  | 'settings'
  | 'replicaRegion'
  | 'replicaSecret'
  | 'alarmTopicArn'
  | 'alarmEmail'
  | 'removalPolicy'
  | 'publicS3Endpoint'
  | 'runtime';

export type Outputs = Record<
  | 'Url'
  | 'ApiId'
  | 'Table'
  | 'Bucket'
  | 'ReplicaBucket'
  | 'JobsQueueUrl'
  | 'InspectionsQueueUrl'
  | 'ReplicationQueueUrl'
  | 'IngestFunctionArn'
  | 'AdminKeySecretArn'
  | 'WorkerKeySecretArn'
  | 'AlarmTopicArn',
  string
>;

const getContext = (app: App, key: ContextKey): string | undefined => app.node.tryGetContext(key);

/** The construct validates the value. */
const getRemovalPolicy = (app: App): RemovalPolicy | undefined =>
  getContext(app, 'removalPolicy')?.toLowerCase() as RemovalPolicy | undefined;

/** The stacks of the app that cdk.json runs, configured by its context. */
export function addStacks(app: App, env: Environment): Stack {
  const name = getContext(app, 'stackName') ?? 'Tollgate';
  const settings = loadSettings(app);
  const stack = new Stack(app, name, { env, description: 'Tollgate: uploads, replication and credits' });
  const secretName = getContext(app, 'replicaSecret');
  const topicArn = getContext(app, 'alarmTopicArn');
  const runtimeName = getContext(app, 'runtime');
  const tollgate = new Tollgate(stack, 'Uploads', {
    settings,
    replicaBucket: addReplicaStack(app, stack, settings)?.bucket,
    replicaSecret: secretName ? importSecret(stack, secretName) : undefined,
    alarmTopic: topicArn ? Topic.fromTopicArn(stack, 'AlarmTopic', topicArn) : undefined,
    alarmEmail: getContext(app, 'alarmEmail'),
    removalPolicy: getRemovalPolicy(app),
    runtime: runtimeName ? new Runtime(runtimeName, RuntimeFamily.NODEJS) : undefined,
  });
  const publicS3Endpoint = getContext(app, 'publicS3Endpoint');
  if (publicS3Endpoint)
    tollgate.functions.api.addEnvironment(optionalEnvironmentNames.publicS3Endpoint, publicS3Endpoint);
  for (const [id, value] of Object.entries(buildOutputs(tollgate, settings))) new CfnOutput(stack, id, { value });
  return stack;
}

function loadSettings(app: App): SettingsInput {
  const settings = loadSettingsFile(getContext(app, 'settings'));
  const region = getContext(app, 'replicaRegion');
  return region ? { ...settings, replica: { ...settings.replica, region } } : settings;
}

function addReplicaStack(app: App, stack: Stack, { replica }: SettingsInput): TollgateReplicaStack | undefined {
  if (!replica?.region || replica.region === stack.region || replica.bucket || replica.endpoint) return undefined;
  const env = { account: stack.account, region: replica.region };
  const replicaStack = new TollgateReplicaStack(app, `${stack.stackName}Replica`, {
    env,
    removalPolicy: getRemovalPolicy(app),
  });
  stack.addStackDependency(replicaStack);
  return replicaStack;
}

function importSecret(stack: Stack, nameOrArn: string): ISecret {
  return nameOrArn.startsWith('arn:')
    ? Secret.fromSecretCompleteArn(stack, 'ReplicaSecret', nameOrArn)
    : Secret.fromSecretNameV2(stack, 'ReplicaSecret', nameOrArn);
}

function buildOutputs(tollgate: Tollgate, settings: SettingsInput): Outputs {
  return {
    Url: tollgate.url,
    ApiId: tollgate.api.restApiId,
    Table: tollgate.table.tableName,
    Bucket: tollgate.bucket.bucketName,
    ReplicaBucket: tollgate.replicaBucket?.bucketName ?? String(settings.replica?.bucket),
    JobsQueueUrl: tollgate.jobsQueue.queueUrl,
    InspectionsQueueUrl: tollgate.inspectionsQueue.queueUrl,
    ReplicationQueueUrl: tollgate.replicationQueue.queueUrl,
    IngestFunctionArn: tollgate.functions.ingest.functionArn,
    AdminKeySecretArn: tollgate.adminKeySecret.secretArn,
    WorkerKeySecretArn: tollgate.workerKeySecret.secretArn,
    AlarmTopicArn: tollgate.alarmTopic.topicArn,
  };
}
