import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CreateTableCommand, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import { afterAll, beforeEach, describe, expect, test } from 'vitest';
import { generateKey, hashKey, parseKeyId } from '../../contract/api-keys.ts';
import { rowKeys } from '../../contract/table.ts';
import { startDynamoDb } from '../../localstack/embedded/emulators/index.ts';
import { openTable } from '../../scripts/deploy/admin-key.ts';
import { createWorkspace } from './workspace.ts';

const root = mkdtempSync(join(tmpdir(), 'tollgate-scripts-'));
const dynamodb = await startDynamoDb({ dir: root });
const credentials = { accessKeyId: 'test', secretAccessKey: 'test' };

const TOPIC_ARN = 'arn:aws:sns:eu-west-1:111111111111:alarms';

let workspace: ReturnType<typeof createWorkspace>;
let subscriptionArn: string | undefined;
let table: ReturnType<typeof openTable>;
let requests: { url: string; body: string }[];
let bootstrapVersions: Record<string, string>;

/** Mocks SSM, SNS and the deployed API, and proxies DynamoDB requests to the emulator. */
const awsMock = createServer(async (request, response) => {
  const body = await text(request);
  const target = String(request.headers['x-amz-target']);
  requests.push({ url: request.url, body });
  if (target.startsWith('DynamoDB')) {
    const upstream = await fetch(dynamodb.url, { method: 'POST', headers: request.headers, body });
    return response.writeHead(upstream.status).end(await upstream.text());
  }
  if (body.includes('Action=ListSubscriptionsByTopic')) {
    const member = subscriptionArn ? `<member><SubscriptionArn>${subscriptionArn}</SubscriptionArn></member>` : '';
    const result = `<ListSubscriptionsByTopicResult><Subscriptions>${member}</Subscriptions></ListSubscriptionsByTopicResult>`;
    return response.end(`<ListSubscriptionsByTopicResponse>${result}</ListSubscriptionsByTopicResponse>`);
  }
  if (!target.startsWith('AmazonSSM')) return response.end();
  const Value = bootstrapVersions[request.headers.authorization.split('/')[2]];
  response
    .writeHead(Value ? 200 : 400)
    .end(JSON.stringify(Value ? { Parameter: { Value } } : { __type: 'ParameterNotFound' }));
});
await once(awsMock.listen(0, '127.0.0.1'), 'listening');
const endpoint = `http://127.0.0.1:${awsMock.address().port}`;

beforeEach(async () => {
  workspace = createWorkspace(root);
  subscriptionArn = `${TOPIC_ARN}:1`;
  requests = [];
  bootstrapVersions = { 'eu-west-1': '30', 'us-west-2': '30' };
  table = openTable(workspace.directory.slice(-11), { endpoint: dynamodb.url, region: 'eu-west-1', credentials });
  const buildKeySchema = (hash, range) => [
    { AttributeName: hash, KeyType: 'HASH' },
    { AttributeName: range, KeyType: 'RANGE' },
  ];
  await table.client.send(
    new CreateTableCommand({
      TableName: table.name,
      BillingMode: 'PAY_PER_REQUEST',
      AttributeDefinitions: ['pk', 'sk', 'ownerPk', 'listSk'].map((AttributeName) => ({
        AttributeName,
        AttributeType: 'S',
      })),
      KeySchema: buildKeySchema('pk', 'sk'),
      GlobalSecondaryIndexes: [
        {
          IndexName: 'byOwner',
          KeySchema: buildKeySchema('ownerPk', 'listSk'),
          Projection: { ProjectionType: 'KEYS_ONLY' },
        },
      ],
    }),
  );
  await waitUntilTableExists({ client: table.client, maxWaitTime: 30, minDelay: 0.05 }, { TableName: table.name });
});
afterAll(async () => {
  awsMock.close().closeAllConnections();
  await dynamodb.close();
  rmSync(root, { recursive: true, force: true });
});

function writeMockCdk(fault = {}) {
  const outputs = { Url: `${endpoint}/prod/`, Table: table.name, AlarmTopicArn: TOPIC_ARN };
  workspace.writeMockCdk('cdk', { outputs, ...fault });
}

/** Every AWS endpoint is `awsMock`. */
const runScript = (script: string, ...args: string[]) =>
  workspace.runScript(script, args, {
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: 'eu-west-1',
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
  });

const getKeyRow = async (key) =>
  (await table.client.get({ TableName: table.name, Key: rowKeys.key(parseKeyId(key)) })).Item;
const addKey = (role) => table.client.put({ TableName: table.name, Item: generateKey({ role }, Date.now()).row });

describe('npm run deploy', () => {
  const deploy = (...args) => runScript('scripts/deploy/main.ts', ...args);
  const listKeyFiles = () => {
    const keysDirectory = join(workspace.directory, '.tollgate-keys');
    return existsSync(keysDirectory) ? readdirSync(keysDirectory).map((name) => join(keysDirectory, name)) : [];
  };

  test('bootstraps where needed, deploys the synthesized assembly, and saves an admin key with mode 0600', async () => {
    writeMockCdk();
    bootstrapVersions = { 'eu-west-1': '30' };
    await addKey('worker');
    const { code, output } = await deploy('-c', 'settings=my file.json', '-c', 'stackName=Tollgate', '--yes');
    expect(code, output).toBe(0);
    expect(workspace.readCommandLines()).toEqual([
      'cdk synth --quiet --output cdk.out --context settings=my file.json --context stackName=Tollgate',
      'cdk bootstrap aws://111111111111/us-west-2 --app cdk.out',
      'cdk deploy --all --app cdk.out --outputs-file cdk.out/outputs.json --require-approval never',
    ]);
    const [file] = listKeyFiles();
    const [, url, key] = /^export TOLLGATE_URL=(.*)\nexport TOLLGATE_KEY=(.*)\n$/.exec(readFileSync(file, 'utf8'));
    expect(url).toBe(`'${endpoint}/prod/'`);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(await getKeyRow(key)).toMatchObject({ role: 'admin', hash: hashKey(key) });
    expect(output + JSON.stringify([workspace.readCalls(), requests])).not.toContain(key);
    expect(requests.map(({ url }) => url)).toContain('/prod/health');
    expect(output).not.toContain('Warning');
  });

  test('creates a second admin key only on request, and updates an outdated bootstrap stack', async () => {
    writeMockCdk();
    await addKey('admin');
    expect(await deploy()).toMatchObject({ code: 0, output: expect.stringContaining('--new-admin-key') });
    expect(listKeyFiles()).toEqual([]);
    expect(workspace.readCommandLines().join()).not.toMatch(/bootstrap|require-approval/);
    bootstrapVersions['eu-west-1'] = '5';
    await deploy('--new-admin-key');
    expect(listKeyFiles()).toHaveLength(1);
    expect(workspace.readCommandLines()).toContain('cdk bootstrap aws://111111111111/eu-west-1 --app cdk.out');
  });

  test.each([
    [undefined, /Alarms notify nobody: .* has no subscription.* alarmEmail=/],
    ['PendingConfirmation', /Alarms notify nobody yet: .* is pending/],
  ])('warns if the alarm subscription is %s', async (arn, warning) => {
    writeMockCdk();
    subscriptionArn = arn;
    expect(await deploy()).toMatchObject({ code: 0, output: expect.stringMatching(warning) });
  });

  test('npm run admin-key adds a key to a table that another CDK app created', async () => {
    const addKeyToTable = (name) => runScript('scripts/deploy/new-admin-key.ts', name, 'https://up.example.com/');
    expect((await addKeyToTable('mistyped')).code).toBe(1);
    expect(listKeyFiles()).toEqual([]);
    expect((await addKeyToTable(table.name)).code).toBe(0);
    const [key] = /tg_\w+/.exec(readFileSync(listKeyFiles()[0], 'utf8'));
    expect(await getKeyRow(key)).toMatchObject({ role: 'admin' });
  });

  test.each([
    [{ account: 'unknown-account' }, 'No working AWS credentials'],
    [{ failingCommand: 'deploy' }, '"cdk deploy" failed (exit code 3)'],
  ])('fails with the cause and creates no key: %j', async (fault, message) => {
    writeMockCdk(fault);
    expect(await deploy()).toMatchObject({ code: 1, output: expect.stringContaining(message) });
    expect(listKeyFiles()).toEqual([]);
  });
});
