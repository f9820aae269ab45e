import { Duration } from 'aws-cdk-lib';
import { Architecture, Function as LambdaFunction, RecursiveLoop, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Settings } from '../contract/settings.ts';
import { environmentNames, type FunctionName, functions, optionalEnvironmentNames } from '../contract/topology.ts';
import { listAutoDeleteResources } from './buckets.ts';
import { SETTINGS_FILE, stageFunctionCode } from './code.ts';
import { grants } from './grants.ts';
import { mapValues } from './map-values.ts';
import { acknowledgeNagRules } from './nag-rules.ts';
import type { TollgateProps } from './props.ts';
import type { Resources } from './resources.ts';
import { createRole } from './roles.ts';
import { packageSettings } from './setting-tokens.ts';

export type Functions = Record<FunctionName, LambdaFunction>;

export function createFunctions(
  scope: Construct,
  resources: Resources,
  settings: Settings,
  { logRetention = RetentionDays.ONE_MONTH, runtime = Runtime.NODEJS_26_X, removalPolicy }: TollgateProps,
): Functions {
  const group = new Construct(scope, 'Functions');
  acknowledgeNagRules(group, 'L1');
  // The functions are deleted before the buckets are emptied, or a late write would make deleting a bucket fail.
  group.node.addDependency(...[resources.bucket, resources.replica.bucket].flatMap(listAutoDeleteResources));
  const packagedSettings = packageSettings(settings);
  return mapValues(functions, ({ timeoutSeconds, memoryMb }, name) => {
    const functionScope = new Construct(group, name);
    const logGroup = new LogGroup(functionScope, 'Logs', { retention: logRetention, removalPolicy });
    return new LambdaFunction(functionScope, 'Function', {
      description: `Tollgate: ${name}`,
      runtime,
      architecture: Architecture.ARM_64,
      handler: 'index.handler',
      code: stageFunctionCode(group, name, packagedSettings.file),
      timeout: Duration.seconds(timeoutSeconds),
      memorySize: memoryMb,
      environment: { ...buildEnvironment(name, resources), ...packagedSettings.environment },
      role: createRole(functionScope, name, resources, logGroup),
      logGroup,
      // `replicate` sends to its own queue, up to 30 times per message. The table bounds that; Lambda would stop at 16.
      recursiveLoop: name === 'replicate' ? RecursiveLoop.ALLOW : undefined,
    });
  });
}

function buildEnvironment(name: FunctionName, resources: Resources): Record<string, string> {
  const { deployment, table, bucket, replica, queues } = resources;
  const values: Record<keyof typeof environmentNames, string> = {
    settingsFile: SETTINGS_FILE,
    deployment,
    table: table.tableName,
    bucket: bucket.bucketName,
    replicaBucket: replica.bucketName,
    replicaRegion: replica.region,
    replicationDeadLetters: queues.deadLetters.replication.queueUrl,
    ...mapValues(queues.work, (queue) => queue.queueUrl),
  };
  const environment = Object.fromEntries(
    Object.values(mapValues(environmentNames, (variable, key) => [variable, values[key]])),
  );
  for (const target of ['replicaSecret', 'adminKeySecret', 'workerKeySecret'] as const) {
    const secret = grants[name][target] && resources[target];
    if (secret) environment[optionalEnvironmentNames[target]] = secret.secretFullArn ?? secret.secretName;
  }
  return environment;
}
