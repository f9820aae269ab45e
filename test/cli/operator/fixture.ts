import { symlinkSync } from 'node:fs';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { S3 } from '@aws-sdk/client-s3';
import { DynamoDBDocument } from '@aws-sdk/lib-dynamodb';
import { afterAll, beforeAll, expect, onTestFinished, vi } from 'vitest';
import { type Order, Tollgate } from '../../../client/node/index.ts';
import { getManifestKey } from '../../../contract/object-keys.ts';
import type { SettingsInput } from '../../../contract/settings.ts';
import { startFaultProxy } from '../../support/fault-proxy.ts';
import { type Stack, startTestStack } from '../../support/stack.ts';
import { runCliInProcess } from '../run-in-process.ts';

export const waitUntil = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 40_000, interval: 100 });

/** Starts one stack per test file. Commands run in a directory whose `.tollgate` links to its data directory. */
export function useOperatorHarness(settings: SettingsInput = {}) {
  const harness = {
    stack: undefined as Stack,
    admin: undefined as Tollgate,
    s3: undefined as S3,
    db: undefined as DynamoDBDocument,
    directory: '',

    runCli: (args: string[], env = {}) => runCliInProcess(harness.directory, args, env),

    async runCliJson(args: string[], code = 0, env = {}) {
      const result = await harness.runCli([...args, '--json'], env);
      expect(result.code, result.stdout + result.stderr).toBe(code);
      return JSON.parse(result.stdout);
    },

    /** Pass `env` to a command to route its API and store requests through `proxy`. */
    async startProxy() {
      const proxy = await startFaultProxy(harness.stack);
      onTestFinished(proxy.close);
      return { proxy, env: { TOLLGATE_URL: proxy.url, TOLLGATE_KEY: harness.stack.adminKey } };
    },

    submitOrder(texts: [name: string, text: string][], options = {}) {
      const files = texts.map(([name, text]) => ({ name, data: Buffer.from(text) }));
      return harness.admin.submit({ accountId: 'demo', files, ...options });
    },

    waitForReplication: ({ id }: Order) =>
      waitUntil(async () => {
        const order = await harness.admin.getOrder(id);
        expect(order.files.filter((file) => file.replication?.status !== 'REPLICATED')).toEqual([]);
        if (order.confirmedAt)
          await harness.s3.headObject({ Bucket: harness.stack.aws.replicaBucket, Key: getManifestKey(id, 'inputs') });
        return order;
      }),

    async setReplicaState(state: 'up' | 'down') {
      const headers = { authorization: `Bearer ${harness.stack.adminKey}` };
      const body = JSON.stringify({ state });
      expect((await fetch(`${harness.stack.url}/_local/replica`, { method: 'PUT', headers, body })).ok).toBe(true);
    },
  };

  const resources = new AsyncDisposableStack();
  beforeAll(async () => {
    harness.stack = resources.adopt(await startTestStack({ settings }), (stack) => stack.stop());
    const { region, accessKeyId, secretAccessKey, s3, dynamodb } = harness.stack.aws;
    const aws = { region, credentials: { accessKeyId, secretAccessKey } };
    harness.admin = new Tollgate({ url: harness.stack.url, key: harness.stack.adminKey });
    harness.s3 = new S3({ ...aws, endpoint: s3, forcePathStyle: true, responseChecksumValidation: 'WHEN_REQUIRED' });
    harness.db = DynamoDBDocument.from(new DynamoDBClient({ ...aws, endpoint: dynamodb }));
    harness.directory = resources.use(await mkdtempDisposable(join(tmpdir(), 'tollgate-operator-'))).path;
    symlinkSync(harness.stack.dataDir, join(harness.directory, '.tollgate'));
  });
  afterAll(() => resources.disposeAsync());
  return harness;
}
