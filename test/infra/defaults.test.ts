import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { routes } from '../../contract/routes.ts';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { environmentNames, functions, queues } from '../../contract/topology.ts';
import { readGatewayRoutes } from './gateway.ts';
import { findFunction, findNamedResource, listAllowedActions, listProperties, synthesize } from './synthesize.ts';

const { app, stack, template, tollgate } = synthesize();
const names = Object.keys(functions);
const KEY_SECRET_VARIABLES = {
  api: ['TOLLGATE_ADMIN_KEY_SECRET', 'TOLLGATE_WORKER_KEY_SECRET'],
  confirm: ['TOLLGATE_ADMIN_KEY_SECRET'],
};
const listLogicalIds = (type) => Object.keys(template.findResources(type));

describe('data', () => {
  test('keeps its logical ids, because changing one replaces the resource', () => {
    expect(['AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::SQS::Queue'].flatMap(listLogicalIds).sort()).toEqual([
      'UploadsPrimaryC37EAF5A',
      'UploadsQueueseventsDeadLetters393C51CB',
      'UploadsQueueseventsE96A337C',
      'UploadsQueuesingestFailuresB00591CA',
      'UploadsQueuesinspections1A3CBB90',
      'UploadsQueuesinspectionsDeadLetters9CE08047',
      'UploadsQueuesjobsAF26FE60',
      'UploadsQueuesjobsDeadLetters3713BA9A',
      'UploadsQueuesjournalC2C63E7E',
      'UploadsQueuesjournalDeadLettersCA29A952',
      'UploadsQueuesreplicationDeadLettersBDE7B53E',
      'UploadsQueuesreplicationE30240E7',
      'UploadsQueueswebhooks0C9FF6FD',
      'UploadsQueueswebhooksDeadLetters70E47812',
      'UploadsReplica89616550',
      'UploadsTable96857CE8',
    ]);
  });

  test('is retained when the stack is deleted', () => {
    for (const type of ['AWS::DynamoDB::Table', 'AWS::S3::Bucket', 'AWS::S3::BucketPolicy', 'AWS::Logs::LogGroup']) {
      template.allResources(type, { DeletionPolicy: 'Retain', UpdateReplacePolicy: 'Retain' });
    }
    expect(findNamedResource(template, 'AWS::DynamoDB::Table', 'Table')).toMatchObject({
      DeletionProtectionEnabled: true,
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      TimeToLiveSpecification: { AttributeName: 'ttl', Enabled: true },
    });
  });

  test.each(['Primary', 'Replica'])(
    'in %s is private, encrypted and versioned, and only noncurrent versions expire',
    (id) => {
      const bucket = findNamedResource(template, 'AWS::S3::Bucket', id);
      expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
      expect(JSON.stringify(bucket.BucketEncryption)).toContain('AES256');
      expect(bucket.VersioningConfiguration).toEqual({ Status: 'Enabled' });
      expect(bucket.LifecycleConfiguration.Rules).toEqual([
        {
          Status: 'Enabled',
          AbortIncompleteMultipartUpload: { DaysAfterInitiation: id === 'Primary' ? 30 + 14 : 14 },
          NoncurrentVersionExpiration: { NoncurrentDays: 30 },
          ExpiredObjectDeleteMarker: true,
        },
      ]);
    },
  );

  test('requires TLS', () => {
    const policies = ['AWS::S3::BucketPolicy', 'AWS::SQS::QueuePolicy'].flatMap((type) =>
      listProperties(template, type),
    );
    expect(policies).toHaveLength(listLogicalIds('AWS::S3::Bucket').length + listLogicalIds('AWS::SQS::Queue').length);
    for (const { PolicyDocument } of policies) {
      expect(PolicyDocument.Statement).toMatchObject([
        { Effect: 'Deny', Condition: { Bool: { 'aws:SecureTransport': 'false' } } },
      ]);
    }
    template.allResourcesProperties('AWS::SQS::Queue', { SqsManagedSseEnabled: true });
  });
});

describe.each(names)('the %s function', (name) => {
  const properties = findFunction(template, name);

  test('has the runtime, size and environment of the topology', () => {
    const { timeoutSeconds, memoryMb } = functions[name];
    expect(properties).toMatchObject({ Runtime: 'nodejs26.x', Architectures: ['arm64'], Handler: 'index.handler' });
    expect(properties).toMatchObject({ Timeout: timeoutSeconds, MemorySize: memoryMb });
    expect(properties.ReservedConcurrentExecutions).toBeUndefined();
    expect(Object.keys(properties.Environment.Variables).sort()).toEqual(
      [...Object.values(environmentNames), ...(KEY_SECRET_VARIABLES[name] ?? [])].sort(),
    );
    expect(findNamedResource(template, 'AWS::Logs::LogGroup', `Functions${name}`).RetentionInDays).toBe(30);
  });

  const getAssetPath = (file) => join(app.outdir, `asset.${properties.Code.S3Key.slice(0, -4)}`, file);

  test('has world-readable files', () => {
    for (const file of ['index.mjs', 'settings.json']) expect(statSync(getAssetPath(file)).mode & 0o444).toBe(0o444);
  });

  test('depends on its policy, which Lambda checks when a trigger or destination is added', () => {
    const [{ DependsOn }] = Object.values(template.findResources('AWS::Lambda::Function', { Properties: properties }));
    expect(DependsOn).toContainEqual(expect.stringContaining(`${name}RoleDefaultPolicy`));
  });

  test('contains its bundle and the resolved settings', () => {
    const read = (file) => readFileSync(getAssetPath(file), 'utf8');
    expect(read('index.mjs')).toContain(`'${name}'`);
    expect(JSON.parse(read(properties.Environment.Variables.TOLLGATE_SETTINGS_FILE))).toEqual(resolveSettings({}));
  });

  test('is granted exact actions on named resources', () => {
    for (const line of listAllowedActions(template, `Functions${name}Role`))
      expect(line).toMatch(/^\w+:\w+ \{"(Fn::|Ref)/);
    expect(findNamedResource(template, 'AWS::IAM::Role', `Functions${name}Role`).ManagedPolicyArns).toBeUndefined();
  });
});

describe('triggers', () => {
  test.each(['replication', 'events', 'webhooks'])('the %s queue triggers a function that may poll it', (name) => {
    const { consumer, batchSize, maxConcurrency = 10 } = queues[name];
    const mapping = findNamedResource(template, 'AWS::Lambda::EventSourceMapping', `${consumer}Function${name}`);
    expect(mapping).toMatchObject({
      BatchSize: batchSize,
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      ScalingConfig: { MaximumConcurrency: maxConcurrency },
    });
    const requiredActions = ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes', 'ChangeMessageVisibility'];
    expect(listAllowedActions(template, `Functions${consumer}Role`)).toEqual(
      expect.arrayContaining(
        requiredActions.map((action) => `sqs:${action} ${JSON.stringify(mapping.EventSourceArn)}`),
      ),
    );
  });

  test('object events trigger ingest, which may send to its failure queue', () => {
    const [{ NotificationConfiguration }] = listProperties(template, 'Custom::S3BucketNotifications');
    expect(NotificationConfiguration.LambdaFunctionConfigurations).toMatchObject([
      { Events: ['s3:ObjectCreated:*'], Filter: { Key: { FilterRules: [{ Name: 'prefix', Value: 'orders/' }] } } },
    ]);
    const { Destination } = findNamedResource(template, 'AWS::Lambda::EventInvokeConfig', 'ingest').DestinationConfig
      .OnFailure;
    expect(listAllowedActions(template, 'FunctionsingestRole')).toContain(
      `sqs:SendMessage ${JSON.stringify(Destination)}`,
    );
  });

  test('sweep runs every minute, and only replicate is exempt from loop detection', () => {
    expect(findNamedResource(template, 'AWS::Events::Rule', 'Sweep').ScheduleExpression).toBe('rate(1 minute)');
    expect(names.filter((name) => findFunction(template, name).RecursiveLoop === 'Allow')).toEqual(['replicate']);
  });
});

describe('the gateway', () => {
  const { resources, listChildren, resolveFunction } = readGatewayRoutes(template);

  test('sends confirm to its own function, and every other route and every preflight to api', () => {
    for (const [name, { method, path }] of Object.entries(routes)) {
      const concrete = path.replaceAll(/\{\w+\}/g, 'x1');
      expect(resolveFunction(method, concrete), name).toBe(name === 'confirmOrder' ? 'confirm' : 'api');
      expect(resolveFunction('OPTIONS', concrete), name).toBe('api');
    }
    for (const path of ['/', '/openapi.json', '/v1', '/v1/orders/x1/confirm', '/v1/orders/x1/confirm/more']) {
      expect(resolveFunction('GET', path), path).toBe('api');
    }
  });

  test('gives no resource two variable children, which AWS rejects', () => {
    for (const id of [undefined, ...resources.map(([resourceId]) => resourceId)]) {
      expect(listChildren(id).filter(([, { Properties }]) => Properties.PathPart[0] === '{').length).toBeLessThan(2);
    }
  });

  test('throttles, compresses, adds CORS to gateway responses and sets no account-level logging role', () => {
    expect(findNamedResource(template, 'AWS::ApiGateway::Stage', 'Stage').MethodSettings).toMatchObject([
      { ThrottlingRateLimit: 500, ThrottlingBurstLimit: 1000 },
    ]);
    expect(findNamedResource(template, 'AWS::ApiGateway::RestApi', 'Api').MinimumCompressionSize).toBe(1024);
    const ResponseParameters = { 'gatewayresponse.header.Access-Control-Allow-Origin': "'*'" };
    expect(listProperties(template, 'AWS::ApiGateway::GatewayResponse')).toMatchObject([
      { ResponseType: 'DEFAULT_4XX', ResponseParameters },
      { ResponseType: 'DEFAULT_5XX', ResponseParameters },
    ]);
    expect(listLogicalIds('AWS::ApiGateway::Account')).toEqual([]);
  });
});

test('alarms cover every dead-letter queue, and the metrics that the functions publish', () => {
  const alarms = listProperties(template, 'AWS::CloudWatch::Alarm');
  const monitored = alarms.map(({ Dimensions }) => Dimensions[0].Value['Fn::GetAtt']?.[0]);
  expect(monitored).toEqual(
    expect.arrayContaining(listLogicalIds('AWS::SQS::Queue').filter((id) => /Dead|Failures/.test(id))),
  );
  const { TOLLGATE_DEPLOYMENT } = findFunction(template, 'sweep').Environment.Variables;
  const customAlarms = alarms.filter(({ Namespace }) => Namespace === 'Tollgate');
  expect(customAlarms.map(({ MetricName }) => MetricName).sort()).toEqual([
    'BreakerOpen',
    'DisabledWebhooks',
    'ExpiryBlockedOrders',
    'JournalLagSeconds',
    'OldestJobSeconds',
    'ReplicationFailed',
    'ReplicationOldestSeconds',
    'StalledInspections',
    'SweepCompleted',
    'SweepErrors',
    'UpkeepFailingSeconds',
  ]);
  for (const { Dimensions } of customAlarms)
    expect(Dimensions).toEqual([{ Name: 'service', Value: TOLLGATE_DEPLOYMENT }]);
  expect(findNamedResource(template, 'AWS::CloudWatch::Alarm', 'SweepSilent').TreatMissingData).toBe('breaching');
  expect(findNamedResource(template, 'AWS::CloudWatch::Alarm', 'ServerErrors').MetricName).toBe('5XXError');
  expect(listLogicalIds('AWS::CloudWatch::Dashboard')).toHaveLength(1);
});

test("the UpkeepFailing alarm's window exceeds the maximum retry delay", () => {
  const { Period, EvaluationPeriods, DatapointsToAlarm } = findNamedResource(
    template,
    'AWS::CloudWatch::Alarm',
    'UpkeepFailing',
  );
  expect(Period * EvaluationPeriods).toBeGreaterThan(1.2 * 3600);
  expect(DatapointsToAlarm).toBe(1);
  expect(JSON.stringify(listProperties(template, 'AWS::CloudWatch::Dashboard'))).toContain('UpkeepFailingSeconds');
});

test('every alarm notifies a new topic, which CloudWatch may publish to', () => {
  const topic = [stack.resolve(tollgate.alarmTopic.topicArn)];
  template.allResourcesProperties('AWS::CloudWatch::Alarm', { AlarmActions: topic, OKActions: topic });
  expect(findNamedResource(template, 'AWS::SNS::TopicPolicy', 'AlarmTopic').PolicyDocument.Statement).toContainEqual(
    expect.objectContaining({ Effect: 'Allow', Principal: { Service: 'cloudwatch.amazonaws.com' } }),
  );
});

test('the key secrets keep their logical ids and generator, because changing either rotates the keys', () => {
  expect(listLogicalIds('AWS::SecretsManager::Secret')).toEqual([
    'UploadsAdminKey7A8493D8',
    'UploadsWorkerKey88CAD000',
  ]);
  for (const { GenerateSecretString } of listProperties(template, 'AWS::SecretsManager::Secret')) {
    expect(GenerateSecretString).toEqual({
      PasswordLength: 64,
      ExcludeUppercase: true,
      ExcludePunctuation: true,
      ExcludeCharacters: 'ghijklmnopqrstuvwxyz',
    });
  }
  expect(findFunction(template, 'api').Environment.Variables).toMatchObject({
    TOLLGATE_ADMIN_KEY_SECRET: stack.resolve(tollgate.adminKeySecret.secretArn),
    TOLLGATE_WORKER_KEY_SECRET: stack.resolve(tollgate.workerKeySecret.secretArn),
  });
  expect(JSON.stringify(template.toJSON())).not.toContain('{{resolve:');
});
