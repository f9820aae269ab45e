import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Aws, CfnParameter, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Certificate } from 'aws-cdk-lib/aws-certificatemanager';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { HostedZone } from 'aws-cdk-lib/aws-route53';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, test } from 'vitest';
import { applyDeferredSettings } from '../../contract/deferred-settings.ts';
import { resolveSettings } from '../../contract/schemas/settings.ts';
import { functions } from '../../contract/topology.ts';
import {
  createApp,
  env,
  findFunction,
  findNamedResource,
  listAllowedActions,
  listProperties,
  synthesize,
  tempDirectory,
} from './synthesize.ts';

// Loaded after synthesize.ts, which replaces the bundles.
const { Tollgate, TollgateReplicaStack } = await import('../../infra/index.ts');
const { validateProps } = await import('../../infra/validate-props.ts');
const { addStacks } = await import('../../infra/stacks.ts');

const names = Object.keys(functions);
const getVariables = (template, name = 'replicate') => findFunction(template, name).Environment.Variables;
const externalReplica = { endpoint: 'https://store.example.com', bucket: 'copies', region: 'auto' };
const listViolations = (app) =>
  new AwsSolutionsChecks(app).validateScope(app).violations.map(({ ruleName }) => ruleName);

function readBundledSettings(app, template) {
  const directory = `asset.${findFunction(template, 'api').Code.S3Key.slice(0, -4)}`;
  return readFileSync(join(app.outdir, directory, 'settings.json'), 'utf8');
}

describe('invalid props', () => {
  const listProblems = (props) => {
    try {
      validateProps(props, env.region);
      return [];
    } catch (error) {
      return error.problems;
    }
  };

  test('are reported together, each with its value and range', () => {
    const settings = { sweepSeconds: 0, replication: { maxConcurrency: 1 }, uploadUrlSeconds: 0, prices: {} };
    expect(() => new Tollgate(new Stack(createApp()), 'Uploads', { settings, throttle: { burst: 0.5 } })).toThrow(
      [
        'settings.sweepSeconds: must be a multiple of 60 from 60 to 3600 on AWS (received 0)',
        'settings.replication.maxConcurrency: must be a whole number from 2 to 1000 on AWS (received 1)',
        'throttle.burst: must be a whole number from 1 to 1000000 on AWS (received 0.5)',
        'settings.uploadUrlSeconds: must be a whole number from 1 to 604800 (received 0)',
        'settings.prices: is not a known key',
      ].join('\n  '),
    );
  });

  test('are rejected just outside each limit', () => {
    const filterAccepted = (values, buildProps) =>
      values.filter((value) => listProblems(buildProps(value)).length === 0);
    const sweeps = [59, 60, 90, 120, 3600, 3660, '60'];
    expect(filterAccepted(sweeps, (sweepSeconds) => ({ settings: { sweepSeconds } }))).toEqual([60, 120, 3600]);
    const withConcurrency = (maxConcurrency) => ({ settings: { replication: { maxConcurrency } } });
    expect(filterAccepted([1, 2, 1000, 1001], withConcurrency)).toEqual([2, 1000]);
    expect(filterAccepted([0, 1], (requestsPerSecond) => ({ throttle: { requestsPerSecond } }))).toEqual([1]);
    const hosts = ['up.example.com', 'https://up.example.com', 'Up.example.com', 'up.example.com/'];
    expect(filterAccepted(hosts, (domainName) => ({ domain: { domainName } }))).toEqual(['up.example.com']);
  });

  test.each([
    [{ settings: { replica: externalReplica } }, 'replicaSecret: is required'],
    [{ replicaSecret: {} }, 'replicaSecret: requires settings.replica.endpoint'],
    [
      { replicaSecret: {}, settings: { replica: { ...externalReplica, endpoint: 'http://a.example' } } },
      'must be an https',
    ],
    [{ replicaBucket: {}, settings: { replica: { bucket: 'copies' } } }, 'replicaBucket: cannot be combined'],
    [{ settings: { replica: { region: 'us-west-2' } } }, 'TollgateReplicaStack'],
  ])('include an incomplete replica configuration: %j', (props, message) => {
    expect(listProblems(props)).toEqual([expect.stringContaining(message)]);
  });

  test('include a token that is not a string value', () => {
    const stack = new Stack(createApp());
    const price = new CfnParameter(stack, 'Price', { type: 'Number' }).valueAsNumber;
    const corsOrigins = new CfnParameter(stack, 'Origins', { type: 'CommaDelimitedList' }).valueAsList;
    expect(listProblems({ settings: { corsOrigins, kinds: { scan: { price } } } })).toEqual([
      expect.stringMatching(/^settings\.corsOrigins: must be known at synthesis/),
      expect.stringMatching(/^settings\.kinds\.scan\.price: must be known at synthesis/),
    ]);
    const kinds = { [Aws.STACK_NAME]: { price: 1 } };
    expect(listProblems({ settings: { kinds } })[0]).toMatch(/^settings\.kinds: must be known at synthesis/);
  });

  test("include more tokens than Lambda's environment holds", () => {
    const buildProps = (length) => ({
      settings: { corsOrigins: Array.from({ length }, (_, index) => `https://${index}.${Aws.URL_SUFFIX}`) },
    });
    expect(listProblems(buildProps(15))).toEqual([]);
    expect(listProblems(buildProps(30))).toEqual([
      expect.stringMatching(/^settings: CDK tokens would take about \d+ bytes/),
    ]);
  });

  test.each([
    [{ alarmEmails: 'a@example.com' }, /^alarmEmails: is not a known key; expected one of settings, /],
    [{ throttle: { rate: 5 } }, /^throttle.rate: is not a known key; expected one of requestsPerSecond, burst$/],
    [{ domain: { domainName: 'a.example', zone: {} } }, /^domain.zone: is not a known key/],
    [{ alarmEmail: 'a@example.com, b@example.com' }, /^alarmEmail: must be one e-mail address/],
    [{ alarmEmail: '' }, /^alarmEmail: must be one e-mail address/],
    [{ removalPolicy: RemovalPolicy.SNAPSHOT }, /^removalPolicy: must be .* \(received "snapshot"\)$/],
  ])('include %j', (props, message) => {
    expect(listProblems(props)).toEqual([expect.stringMatching(message)]);
  });

  test('include a KMS alias, which IAM cannot grant access to', () => {
    const stack = new Stack(createApp(), 'Keys', { env });
    const aliases = [
      Alias.fromAliasName(stack, 'ByName', 'alias/files'),
      Key.fromKeyArn(stack, 'ByArn', `arn:aws:kms:${env.region}:${env.account}:alias/files`),
      new Key(stack, 'Key').addAlias('alias/files'),
    ];
    for (const encryptionKey of aliases) {
      expect(listProblems({ encryptionKey })).toEqual([expect.stringMatching(/^encryptionKey: must be a key.* alias/)]);
    }
    const listBucketProblems = (encryptionKey) => listProblems({ replicaBucket: { encryptionKey } });
    expect(listBucketProblems(aliases[0])).toEqual([
      expect.stringMatching(/^replicaBucket.encryptionKey: must be a key/),
    ]);
    expect(listBucketProblems(Alias.fromAliasName(stack, 'Managed', 'alias/aws/s3'))).toEqual([]);
  });

  test('include a certificate in another region', () => {
    const app = createApp();
    const stack = new Stack(app, 'Product', { env });
    const domainName = 'up.example.com';
    const listCertificateProblems = (certificate) => listProblems({ domain: { domainName, certificate } });
    const importCertificate = (region) =>
      Certificate.fromCertificateArn(stack, region, `arn:aws:acm:${region}:${env.account}:certificate/abc`);
    const edgeStack = new Stack(app, 'Edge', { env: { ...env, region: 'us-east-1' } });
    for (const certificate of [importCertificate('us-east-1'), new Certificate(edgeStack, 'Own', { domainName })]) {
      expect(listCertificateProblems(certificate)).toEqual([
        `domain.certificate: must be in the stack's region, eu-west-1, because the API is regional (received "us-east-1")`,
      ]);
    }
    expect(listCertificateProblems(importCertificate(env.region))).toEqual([]);
  });
});

describe('tokens in the settings', () => {
  const buildSettings = (toValue: (text: string) => string) => ({
    kinds: {
      scan: {
        price: 1,
        unit: toValue('a "minute"'),
        contentTypes: [toValue('Image/*')],
        slots: { upper: { extensions: ['obj', toValue('.STL')] } },
      },
    },
    corsOrigins: ['https://a.example', `https://${toValue('d1.cloudfront.net')}/`],
    replica: { endpoint: toValue('https://store.example'), bucket: toValue('copies'), region: toValue('auto') },
    jwt: {
      issuer: toValue('https://login.example/pool'),
      jwksUrl: toValue('https://login.example/keys'),
      audience: toValue('client'),
      accountClaim: toValue('tenant'),
      staffClaim: toValue('groups'),
      staffValue: toValue('staff'),
      algorithms: [toValue('PS256')],
    },
  });
  const { app, template } = synthesize((stack) => {
    let count = 0;
    return {
      settings: buildSettings((text) => new CfnParameter(stack, `Value${count++}`, { default: text }).valueAsString),
      replicaSecret: new Secret(stack, 'Keys'),
    };
  });
  const { Parameters } = template.toJSON();
  const resolveValue = (value) =>
    value['Fn::Join']?.[1].map(resolveValue).join('') ?? Parameters[value.Ref]?.Default ?? value;
  const variables = Object.fromEntries(
    Object.entries(getVariables(template, 'api')).map(([name, value]) => [name, resolveValue(value)]),
  );
  const loadSettings = (environment) =>
    applyDeferredSettings(JSON.parse(readBundledSettings(app, template)), environment);

  test('give a function the same settings as their values would', () => {
    expect(loadSettings(variables)).toEqual(resolveSettings(buildSettings((text) => text)));
    expect(variables).toMatchObject({ TOLLGATE_REPLICA_BUCKET: 'copies', TOLLGATE_REPLICA_REGION: 'auto' });
    expect(readBundledSettings(app, template)).not.toContain('Token');
  });

  test("reach the bucket's CORS rule", () => {
    const [rule] = findNamedResource(template, 'AWS::S3::Bucket', 'Primary').CorsConfiguration.CorsRules;
    expect(rule.AllowedOrigins.slice(0, 2).map(resolveValue)).toEqual([
      'https://a.example',
      'https://d1.cloudfront.net',
    ]);
  });

  test('are validated on a cold start, with each setting and value named', () => {
    const findVariable = (value) => Object.keys(variables).find((name) => variables[name] === value);
    const [issuer, claim] = ['https://login.example/pool', 'groups'].map(findVariable);
    expect(() => loadSettings({ ...variables, [issuer]: 'login.example', [claim]: 'user_metadata.role' })).toThrow(
      new RegExp(
        `settings.jwt.issuer: must be an https URL.* resolved to "login.example" in ${issuer}.\n` +
          '  settings.jwt.staffClaim: must not be under user_metadata',
      ),
    );
  });
});

describe('the replica', () => {
  test('in another region is referenced by a literal bucket name', () => {
    let replica: Stack;
    const { app, template } = synthesize((_, app) => {
      replica = new TollgateReplicaStack(app, 'Copies', { env: { ...env, region: 'us-west-2' } });
      return { replicaBucket: replica.bucket };
    });
    const { BucketName } = findNamedResource(Template.fromStack(replica), 'AWS::S3::Bucket', 'ReplicaDDFB2A87');
    // Pinned like the logical id above: changing the name replaces the bucket.
    expect(BucketName).toBe('copiescopiesreplica6e5289979705b355cf1b');
    expect(getVariables(template)).toMatchObject({
      TOLLGATE_REPLICA_BUCKET: BucketName,
      TOLLGATE_REPLICA_REGION: 'us-west-2',
    });
    expect(listAllowedActions(template, 'replicateRole').join('\n')).toMatch(
      new RegExp(`s3:PutObject .*${BucketName}/orders/`),
    );
    expect(JSON.stringify(template.toJSON())).not.toMatch(/ImportValue|GetStackOutput|CrossRegion/);
    template.resourceCountIs('AWS::S3::Bucket', 1);
    expect(listViolations(app)).toEqual([]);
  });

  test('stack requires an account and a region', () => {
    expect(() => new TollgateReplicaStack(createApp(), 'Copies', {})).toThrow('requires env.account and env.region');
  });

  test('may be an existing bucket with its own KMS key', () => {
    const keyArn = `arn:aws:kms:us-west-2:${env.account}:key/copies`;
    const { template } = synthesize((stack) => ({
      replicaBucket: Bucket.fromBucketAttributes(stack, 'Old', {
        bucketName: 'copies',
        region: 'us-west-2',
        encryptionKey: Key.fromKeyArn(stack, 'OldKey', keyArn),
      }),
    }));
    expect(getVariables(template).TOLLGATE_REPLICA_REGION).toBe('us-west-2');
    const users = names.filter((name) =>
      listAllowedActions(template, `${name}Role`).includes(`kms:Decrypt "${keyArn}"`),
    );
    expect(users).toEqual(['api', 'replicate', 'sweep']);
  });

  test('may be named by a token, which appears only in the environment', () => {
    const { app, template } = synthesize((stack) => ({
      settings: { replica: { bucket: new CfnParameter(stack, 'Copies').valueAsString } },
    }));
    expect(getVariables(template).TOLLGATE_REPLICA_BUCKET).toEqual({ Ref: 'Copies' });
    expect(readBundledSettings(app, template)).not.toContain('Token');
  });

  test('outside AWS grants its secret only to the functions that use it', () => {
    const { app, template, tollgate } = synthesize((stack) => ({
      settings: { replica: externalReplica },
      replicaSecret: Secret.fromSecretNameV2(stack, 'Keys', 'store-keys'),
    }));
    const mayRead = (name) =>
      /GetSecretValue .*secret:store-keys-\?{6}"/.test(listAllowedActions(template, `${name}Role`).join('\n'));
    expect(names.filter(mayRead)).toEqual(['api', 'replicate', 'sweep']);
    expect(names.filter((name) => getVariables(template, name).TOLLGATE_REPLICA_SECRET === 'store-keys')).toEqual(
      names.filter(mayRead),
    );
    expect(getVariables(template)).toMatchObject({
      TOLLGATE_REPLICA_BUCKET: 'copies',
      TOLLGATE_REPLICA_REGION: 'auto',
    });
    expect(JSON.parse(readBundledSettings(app, template)).replica).toEqual(externalReplica);
    expect(listAllowedActions(template, 'replicateRole').join()).not.toContain('copies');
    expect(tollgate.replicaBucket).toBeUndefined();
  });
});

describe('with a key, a domain and a topic', () => {
  const { app, template, tollgate } = synthesize((stack) => ({
    settings: { corsOrigins: ['https://App.example.com/'], sweepSeconds: 600 },
    encryptionKey: new Key(stack, 'Key', { enableKeyRotation: true }),
    alarmTopic: new Topic(stack, 'Topic', { enforceSSL: true }),
    stuckOrderAlarmAfter: Duration.hours(2),
    domain: {
      domainName: 'up.example.com',
      certificate: new Certificate(stack, 'Certificate', { domainName: 'up.example.com' }),
      hostedZone: new HostedZone(stack, 'Zone', { zoneName: 'example.com' }),
    },
  }));
  const keyArn = { 'Fn::GetAtt': [Object.keys(template.findResources('AWS::KMS::Key'))[0], 'Arn'] };

  test('all data is encrypted with the key, and every function may use it', () => {
    template.allResourcesProperties('AWS::SQS::Queue', { KmsMasterKeyId: keyArn });
    expect(findNamedResource(template, 'AWS::DynamoDB::Table', 'Table').SSESpecification.KMSMasterKeyId).toEqual(
      keyArn,
    );
    for (const { BucketEncryption } of listProperties(template, 'AWS::S3::Bucket')) {
      expect(JSON.stringify(BucketEncryption)).toContain(JSON.stringify(keyArn));
    }
    for (const name of names) {
      const expected = ['Decrypt', 'GenerateDataKey'].map((action) => `kms:${action} ${JSON.stringify(keyArn)}`);
      expect(listAllowedActions(template, `${name}Role`).filter((line) => line.startsWith('kms:'))).toEqual(expected);
    }
  });

  test("the bucket's CORS rule allows corsOrigins and both console origins", () => {
    const [rule] = findNamedResource(template, 'AWS::S3::Bucket', 'Primary').CorsConfiguration.CorsRules;
    expect(rule).toMatchObject({ AllowedMethods: ['PUT', 'GET', 'HEAD'], AllowedHeaders: ['*'] });
    expect(rule.AllowedOrigins.map((origin) => JSON.stringify(origin))).toEqual([
      '"https://app.example.com"',
      expect.stringMatching(/"https:\/\/",\{"Ref":"UploadsApi\w+"\},".execute-api.eu-west-1."/),
      '"https://up.example.com"',
    ]);
    expect(tollgate.url).toBe('https://up.example.com/');
    template.hasResourceProperties('AWS::Route53::RecordSet', { Name: 'up.example.com.', Type: 'A' });
    template.resourceCountIs('AWS::ApiGateway::BasePathMapping', 1);
  });

  test('every alarm notifies the topic, and its period contains a sweep', () => {
    const topic = [{ Ref: expect.stringMatching(/^Topic/) }];
    for (const alarm of listProperties(template, 'AWS::CloudWatch::Alarm')) {
      expect(alarm).toMatchObject({ AlarmActions: topic, OKActions: topic });
    }
    expect(JSON.stringify(findNamedResource(template, 'AWS::SNS::TopicPolicy', 'Topic'))).toContain(
      'cloudwatch.amazonaws.com',
    );
    expect(findNamedResource(template, 'AWS::CloudWatch::Alarm', 'StuckOrder')).toMatchObject({
      Threshold: 7200,
      Period: 600,
    });
  });

  test('cdk-nag finds nothing', () => {
    expect(listViolations(app)).toEqual([]);
  });
});

describe('in a stack with other constructs', () => {
  const app = createApp();
  const stack = new Stack(app, 'Product');
  new Tollgate(stack, 'First', { settings: { kinds: { default: { price: 2 } } } });
  const { environment } = new Tollgate(stack, 'Second').grantWorker(
    new Role(stack, 'Worker', { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') }),
  );
  new Bucket(stack, 'Unrelated');
  const template = Template.fromStack(stack);

  test('two Tollgates share neither settings nor metrics', () => {
    const [a, b] = ['First', 'Second'].map((id) =>
      findNamedResource(template, 'AWS::Lambda::Function', `${id}Functionsapi`),
    );
    expect(a.Code.S3Key).not.toEqual(b.Code.S3Key);
    expect(a.Environment.Variables.TOLLGATE_DEPLOYMENT).not.toEqual(b.Environment.Variables.TOLLGATE_DEPLOYMENT);
  });

  test('a worker gets only the jobs queue when no kind has inspect', () => {
    expect(Object.keys(environment).filter((name) => name.includes('QUEUE'))).toEqual(['TOLLGATE_JOBS_QUEUE_URL']);
  });

  test("Tollgate's cdk-nag suppressions do not apply to sibling constructs", () => {
    expect(listViolations(app)).toContain('AwsSolutions-S1');
  });
});

describe('the app of cdk.json', () => {
  const settings = join(tempDirectory, 'settings.json');

  writeFileSync(settings, '\uFEFF{\r\n"maxOpenOrders": 7,\r\n"replica": {"region": "us-west-2"}\r\n}\r\n');
  const app = createApp({
    settings,
    stackName: 'Shop',
    publicS3Endpoint: 'http://127.0.0.1:4566',
    runtime: 'nodejs24.x',
    alarmEmail: 'ops@example.com',
    removalPolicy: 'DESTROY',
  });
  const stack = addStacks(app, env);
  const template = Template.fromStack(stack);

  test('reads a settings file with a BOM and CRLF, and adds a stack for a replica in another region', () => {
    expect(stack.dependencies.map(({ stackName, region }) => [stackName, region])).toEqual([
      ['ShopReplica', 'us-west-2'],
    ]);
    expect(JSON.parse(readBundledSettings(app, template)).maxOpenOrders).toBe(7);
    expect(getVariables(template, 'api').TOLLGATE_PUBLIC_S3_ENDPOINT).toBe('http://127.0.0.1:4566');
    template.hasOutput('ReplicaBucket', { Value: getVariables(template).TOLLGATE_REPLICA_BUCKET });
  });

  test('applies runtime to all six functions', () => {
    expect(names.map((name) => findFunction(template, name).Runtime)).toEqual(Array(6).fill('nodejs24.x'));
  });

  test('subscribes alarmEmail to the topic', () => {
    expect(listProperties(template, 'AWS::SNS::Subscription')).toEqual([
      { Protocol: 'email', Endpoint: 'ops@example.com', TopicArn: template.toJSON().Outputs.AlarmTopicArn.Value },
    ]);
  });

  test('with removalPolicy=DESTROY, retains nothing in either stack, and empties a bucket after its writers are gone', () => {
    for (const stackTemplate of [template, Template.fromStack(stack.dependencies[0])]) {
      const policies = Object.values(stackTemplate.toJSON().Resources).map(({ DeletionPolicy }) => DeletionPolicy);
      expect(new Set(policies)).toEqual(new Set(['Delete', undefined]));
      stackTemplate.resourceCountIs('Custom::S3AutoDeleteObjects', 1);
    }
    expect(findNamedResource(template, 'AWS::DynamoDB::Table', 'Table').DeletionProtectionEnabled).toBe(false);
    template.hasResource('AWS::Lambda::Function', {
      Properties: findFunction(template, 'replicate'),
      DependsOn: Match.arrayWith(Object.keys(template.findResources('Custom::S3AutoDeleteObjects'))),
    });
  });

  test('has no cdk-nag finding', () => {
    expect(listViolations(app)).toEqual([]);
  });

  test('names a settings file that it cannot read', () => {
    writeFileSync(settings, '{"kinds":');
    expect(() => addStacks(createApp({ settings }), env)).toThrow(`${settings} cannot be read`);
    writeFileSync(settings, '{"kinds": {"scan": {"price": 1, "unit": "Stück"}}}', 'latin1');
    expect(() => addStacks(createApp({ settings }), env)).toThrow(/cannot be read: .* utf-8/);
  });
});

test('incomplete uploads are kept for processingSeconds when that exceeds the order lifetime', () => {
  const settings = { orderExpirySeconds: 3600, kinds: { slow: { price: 1, processingSeconds: 90 * 86_400 } } };
  const [rule] = findNamedResource(synthesize(() => ({ settings })).template, 'AWS::S3::Bucket', 'Primary')
    .LifecycleConfiguration.Rules;
  expect(rule.AbortIncompleteMultipartUpload).toEqual({ DaysAfterInitiation: 90 + 14 });
});

describe('runtime', () => {
  test.each([Runtime.NODEJS_22_X, Runtime.PYTHON_3_13])('rejects $name', (runtime) => {
    expect(() => synthesize(() => ({ runtime }))).toThrow(
      `runtime: must be nodejs24.x or later (received "${runtime.name}")`,
    );
  });
});

describe('workers', () => {
  const WORKER_QUEUES = ['jobs', 'inspections'];
  const app = createApp();
  const stack = new Stack(app, 'Product', { env });
  const workerStack = new Stack(app, 'Workers', { env });
  const tollgate = new Tollgate(stack, 'Uploads', { settings: { kinds: { scan: { price: 1, inspect: true } } } });
  const createFunction = (scope: Stack, id: string, timeout?: Duration) =>
    new LambdaFunction(scope, id, {
      runtime: Runtime.NODEJS_24_X,
      handler: 'index.handler',
      code: Code.fromInline('0'),
      timeout,
    });
  const createRole = (id: string) =>
    new Role(stack, id, { assumedBy: new ServicePrincipal('ecs-tasks.amazonaws.com') });
  const getVisibilityTimeouts = () =>
    [tollgate.jobsQueue, tollgate.inspectionsQueue].map(({ node }) => node.defaultChild.visibilityTimeout);

  const connection = tollgate.grantWorker(createRole('Container'), { timeout: Duration.minutes(10) });
  tollgate.grantWorker(createRole('Trainer'), { queues: ['jobs'], timeout: Duration.hours(1) });
  const containerTimeouts = getVisibilityTimeouts();
  const slowWorker = createFunction(stack, 'Slow', Duration.minutes(15));
  tollgate.addWorker(slowWorker, { maxConcurrency: 5 });
  tollgate.addWorker(createFunction(workerStack, 'Fast'), { queues: ['inspections'], batchSize: 10 });
  const [unconnected, imported] = [
    createFunction(workerStack, 'Unconnected'),
    LambdaFunction.fromFunctionName(stack, 'Imported', 'old'),
  ];
  const template = Template.fromStack(stack);

  test('addWorker maps both queues, with partial batch responses', () => {
    for (const name of WORKER_QUEUES) {
      expect(findNamedResource(template, 'AWS::Lambda::EventSourceMapping', `SlowTollgate${name}`)).toEqual({
        EventSourceArn: stack.resolve(tollgate[`${name}Queue`].queueArn),
        FunctionName: stack.resolve(slowWorker.functionName),
        BatchSize: 1,
        ScalingConfig: { MaximumConcurrency: 5 },
        FunctionResponseTypes: ['ReportBatchItemFailures'],
      });
    }
  });

  test('a worker in another stack is mapped and granted only the queue that it names', () => {
    const workerTemplate = Template.fromStack(workerStack);
    const [mapping, ...otherMappings] = listProperties(workerTemplate, 'AWS::Lambda::EventSourceMapping');
    expect([mapping.BatchSize, otherMappings]).toEqual([10, []]);
    expect(JSON.stringify(mapping.EventSourceArn)).toContain('inspections');
    expect(listAllowedActions(workerTemplate, 'Fast').join()).not.toContain('jobs');
  });

  test('the visibility timeout covers the slowest worker', () => {
    expect(containerTimeouts).toEqual([3600, 600]);
    expect(
      listProperties(template, 'AWS::SQS::Queue').filter(({ VisibilityTimeout }) => VisibilityTimeout === 5400),
    ).toHaveLength(2);
  });

  test('a function and a container get the same environment', () => {
    const environment = stack.resolve({
      TOLLGATE_URL: tollgate.url,
      TOLLGATE_KEY_SECRET: tollgate.workerKeySecret.secretArn,
      TOLLGATE_JOBS_QUEUE_URL: tollgate.jobsQueue.queueUrl,
      TOLLGATE_INSPECTIONS_QUEUE_URL: tollgate.inspectionsQueue.queueUrl,
    });
    expect(findNamedResource(template, 'AWS::Lambda::Function', 'Slow').Environment.Variables).toEqual(environment);
    expect(stack.resolve(connection.environment)).toEqual(environment);
    expect(connection.keySecret).toBe(tollgate.workerKeySecret);
  });

  test.each(['Container', 'Slow'])(
    '%s may consume both queues, read files and read the worker key, and no more',
    (id) => {
      const lines = listAllowedActions(template, id);
      expect(lines.filter((line) => !/^sqs:\w+ .*UploadsQueues(jobs|inspections)[0-9A-F]{8}"/.test(line))).toEqual([
        expect.stringMatching(/^s3:GetObject .*UploadsPrimary.*"\/orders\/\*"/),
        expect.stringMatching(/^secretsmanager:GetSecretValue .*UploadsWorkerKey/),
      ]);
      for (const action of ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes', 'ChangeMessageVisibility'])
        expect(lines.filter((line) => line.startsWith(`sqs:${action} `))).toHaveLength(2);
      expect(lines.join()).not.toContain('SendMessage');
    },
  );

  test.each([
    ['worker: is already a worker', () => tollgate.addWorker(slowWorker)],
    ['worker: must be a Function of this app', () => tollgate.addWorker(imported)],
    ['batchSize: must be a whole number from 1 to 10', () => tollgate.addWorker(unconnected, { batchSize: 11 })],
    ['queues: must be a list of', () => tollgate.addWorker(unconnected, { queues: ['job'] })],
    ['queues: must be a list of', () => tollgate.grantWorker(unconnected, { queues: [] })],
    ['concurrency: is not a known key', () => tollgate.addWorker(unconnected, { concurrency: 2 })],
    [
      'from 1 to 43200 on AWS (received 46800)',
      () => tollgate.grantWorker(unconnected, { timeout: Duration.hours(13) }),
    ],
  ])('misuse is rejected: %s', (message, connect) => {
    expect(connect).toThrow(message);
  });
});
