import { Template } from 'aws-cdk-lib/assertions';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { beforeAll, describe, expect, test } from 'vitest';
import { environmentNames, optionalEnvironmentNames } from '../../contract/topology.ts';
import { commands } from '../../lambda/aws/s3-client.ts';
import { synthesize } from '../infra/synthesize.ts';
import { createTestHarness } from '../support/harness.ts';
import { listenForWebhooks } from '../support/receiver.ts';
import { startSecretsManager } from '../support/secrets-manager.ts';
import { credentials } from '../support/servers.ts';
import { listUngrantedActions } from './grants.ts';
import { recordKeySecretReads } from './key-secrets.ts';
import { auditRoles } from './policy.ts';
import { type RecordedAction, recordActions } from './recording.ts';
import { exerciseRemainingCalls, scenarioSettings } from './scenarios.ts';
import { recordSuite } from './suite.ts';

const { template } = synthesize();

async function recordScenarios(options = {}) {
  await using resources = new AsyncDisposableStack();
  const harness = await createTestHarness({ settings: scenarioSettings, ...options });
  resources.defer(harness.close);
  const recordedActions = recordActions(harness);
  await exerciseRemainingCalls(harness, resources.use(await listenForWebhooks()));
  return recordedActions;
}

let suite: Awaited<ReturnType<typeof recordSuite>>;
let s3ReplicaActions: RecordedAction[];
let externalReplicaActions: RecordedAction[];

beforeAll(async () => {
  suite = await recordSuite();
}, 300_000);

beforeAll(async () => {
  const actions = [...suite.recordedActions, ...(await recordScenarios()), ...(await recordKeySecretReads())];
  s3ReplicaActions = [...new Map(actions.map((action) => [JSON.stringify(action), action])).values()];
}, 120_000);

beforeAll(async () => {
  using secretsManager = await startSecretsManager({ 'store-keys': JSON.stringify(credentials) });
  const env = {
    [optionalEnvironmentNames.replicaSecret]: 'store-keys',
    AWS_ENDPOINT_URL_SECRETS_MANAGER: secretsManager.url,
  };
  externalReplicaActions = await recordScenarios({ relay: true, env });
}, 120_000);

test('the end-to-end suite passes while recorded, and uses every type of presigned URL', () => {
  expect(suite.report.numPassedTests).toBe(suite.report.numTotalTests);
  const operations = suite.recordedActions.map(({ operation }) => operation);
  expect(new Set(operations.filter((name) => name.startsWith('presigned')))).toEqual(
    new Set(['presigned PutObject', 'presigned UploadPart', 'presigned GetObject']),
  );
});

test('the recordings include every S3 operation that the functions bundle', () => {
  const recordedOperations = new Set(
    [...s3ReplicaActions, ...externalReplicaActions].map(({ operation }) => operation),
  );
  expect(Object.keys(commands).filter((name) => !recordedOperations.has(name))).toEqual([]);
});

test('every call is granted, and every grant is used', () => {
  expect(auditRoles(template, s3ReplicaActions)).toEqual({ ungranted: [], unused: [] });
});

test('every call is granted and every grant is used with an external replica, which IAM does not govern', () => {
  const settings = { replica: { endpoint: 'https://store.example', bucket: 'copies' } };
  const deployed = synthesize((stack) => ({ settings, replicaSecret: new Secret(stack, 'Keys') })).template;
  const recordedActions = [...s3ReplicaActions, ...externalReplicaActions].filter(
    ({ variable }) => variable !== environmentNames.replicaBucket,
  );
  expect(auditRoles(deployed, recordedActions)).toEqual({ ungranted: [], unused: [] });
});

test('copying through Lambda to an S3 replica needs no additional grants', () => {
  const recordedActions = externalReplicaActions.filter(
    ({ variable }) => variable !== optionalEnvironmentNames.replicaSecret,
  );
  expect(auditRoles(template, recordedActions).ungranted).toEqual([]);
});

test("the handler tests' check of infra/grants.ts accepts the recorded actions, and reports any other", () => {
  const deleteFromApi = {
    from: 'api',
    action: 's3:DeleteObject',
    variable: environmentNames.bucket,
    suffix: '/orders/a',
  };
  expect(listUngrantedActions([...s3ReplicaActions, deleteFromApi])).toEqual(['api s3:DeleteObject primaryFiles']);
});

describe('the audit fails on a mutated template', () => {
  function auditMutatedTemplate(name: string, mutate: (statements) => void) {
    const json = structuredClone(template.toJSON());
    const [id] = Object.keys(template.findResources('AWS::IAM::Policy')).filter((entry) =>
      entry.includes(`${name}Role`),
    );
    mutate(json.Resources[id].Properties.PolicyDocument.Statement);
    return auditRoles(Template.fromJSON(json), s3ReplicaActions);
  }
  const findStatement = (statements, action: string) =>
    statements.find(({ Action }) => [Action].flat().includes(action));

  test.each([
    ['api', 's3:PutObject'],
    ['confirm', 'dynamodb:PutItem'],
    ['confirm', 's3:ListBucket'],
    ['ingest', 'sqs:SendMessage'],
    ['replicate', 's3:DeleteObjectVersion'],
    ['deliver', 'sqs:GetQueueAttributes'],
    ['sweep', 'dynamodb:Query'],
  ])('where %s lacks %s', (name, action) => {
    const { ungranted, unused } = auditMutatedTemplate(name, (statements) => {
      const statement = findStatement(statements, action);
      statement.Action = [statement.Action].flat().filter((entry) => entry !== action);
    });
    expect(ungranted[0]).toContain(`${name} ${action} `);
    expect(unused).toEqual([]);
  });

  test.each(['dynamodb:Scan', 'dynamodb:BatchWriteItem', 'dynamodb:*'])('where confirm also has %s', (action) => {
    expect(
      auditMutatedTemplate('confirm', (statements) =>
        findStatement(statements, 'dynamodb:GetItem').Action.push(action),
      ),
    ).toEqual({
      ungranted: [],
      unused: [expect.stringContaining(`confirm ${action} `)],
    });
  });

  test('where a grant names the wrong prefix', () => {
    const { ungranted, unused } = auditMutatedTemplate('confirm', (statements) => {
      findStatement(statements, 's3:GetObject').Resource['Fn::Join'][1][1] = '/uploads/*';
    });
    expect([ungranted[0], ...unused]).toEqual([
      expect.stringContaining('/orders/'),
      expect.stringContaining('/uploads/*'),
    ]);
  });
});
