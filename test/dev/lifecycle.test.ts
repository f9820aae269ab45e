import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { parseKeyId } from '../../contract/api-keys.ts';
import { resolvePackagePath } from '../../localstack/embedded/runner/package-files.ts';
import { type StartOptions, startStack } from '../../localstack/embedded/testing.ts';
import {
  createCaller,
  createOrder,
  createTemporaryDirectory,
  spawnDev,
  spawnProcess,
  waitUntil,
  waitUntilReady,
} from './helpers.ts';

async function startStackForTest(options: StartOptions = {}) {
  const stack = await startStack(options);
  onTestFinished(stack.stop);
  return stack;
}

test("the banner's command works, a second process is rejected, and SIGINT stops cleanly", async () => {
  const cwd = createTemporaryDirectory();
  const data = join(cwd, "it's data");
  const run = spawnDev(cwd, ['--data', data]);
  const { url, adminKey, demoKey } = await waitUntilReady(run, data);
  expect(statSync(join(data, 'dev.json')).mode & 0o777).toBe(0o600);
  expect(run.output.stdout).toContain(`${url}/#key=${adminKey}`);

  const second = await spawnDev(cwd, ['--data', data]).exited;
  expect(second).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('Another tollgate dev is using') });
  expect(JSON.parse(readFileSync(join(data, 'dev.json'), 'utf8')).url).toBe(url);

  const command = run.output.stdout.split('\n').find((line) => line.includes(' upload ')) ?? '';
  expect(await spawnProcess('sh', ['-c', command], cwd).exited).toMatchObject({ exitCode: 0 });
  expect((await createCaller(url, demoKey)('GET', '/v1/accounts/demo')).body.balance).toBe(999);

  run.child.kill('SIGINT');
  expect(await run.exited).toMatchObject({ exitCode: 0, stderr: '' });
  expect(existsSync(join(data, 'dev.json'))).toBe(false);
});

test.each(['stop', 'kill'] as const)('keys, credit, orders and presigned URLs survive a %s', async (stopMethod) => {
  const dataDir = createTemporaryDirectory();
  const first = await startStackForTest({ dataDir });
  const order = await createOrder(first, 'hello');
  await first[stopMethod]();
  const second = await startStackForTest({ dataDir });
  expect(second).toMatchObject({ url: first.url, adminKey: first.adminKey, demoKey: first.demoKey, aws: first.aws });
  expect((await order.uploadFile()).status).toBe(200);
  const call = createCaller(second.url, second.demoKey);
  expect((await call('POST', `${order.path}/confirm`)).body.status).toBe('PROCESSING');
  expect((await call('GET', '/v1/accounts/demo')).body.balance).toBe(999);
});

test('a restart replaces a revoked key and a port in use, and grants no further credit', async () => {
  const first = await startStackForTest();
  await createCaller(first.url, first.adminKey)('DELETE', `/v1/keys/${parseKeyId(first.demoKey)}`);
  await first.kill();
  const portHolder = createServer().listen(Number(new URL(first.aws.sqs).port), '127.0.0.1');
  onTestFinished(() => void portHolder.close());
  await once(portHolder, 'listening');
  const second = await startStackForTest({ dataDir: first.dataDir });
  expect(second.aws.jobsQueueUrl).toContain(second.aws.sqs);
  expect(second.aws.sqs).not.toBe(first.aws.sqs);
  expect(second.demoKey).not.toBe(first.demoKey);
  expect((await createCaller(second.url, second.demoKey)('GET', '/v1/accounts/demo')).body.balance).toBe(1000);
});

test('a stack exits when its parent process is killed', async () => {
  const cwd = createTemporaryDirectory();
  const testing = JSON.stringify(pathToFileURL(resolvePackagePath('dist/testing/index.mjs')));
  const script = `import { startStack } from ${testing}; console.log((await startStack({ dataDir: 'data' })).url);`;
  writeFileSync(join(cwd, 'parent.mjs'), script);
  const parent = spawnProcess(process.execPath, ['parent.mjs'], cwd, { TMPDIR: cwd });
  await waitUntil(() => expect(parent.output.stdout).toContain('http'));
  parent.child.kill('SIGKILL');
  await waitUntil(() => expect(existsSync(join(cwd, 'data/dev.json'))).toBe(false));
  await expect(fetch(parent.output.stdout.trim())).rejects.toThrow();
});
