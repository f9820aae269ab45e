import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadSettings } from '../../localstack/embedded/runner/settings-file.ts';
import { startStack } from '../../localstack/embedded/testing.ts';
import { createTemporaryDirectory, spawnDev } from './helpers.ts';

function writeSettingsFile(content: string) {
  const file = join(createTemporaryDirectory(), 'my settings.json');
  writeFileSync(file, content);
  return file;
}

async function startRejectingServer() {
  const server = createServer((_request, response) => response.writeHead(403).end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

test('a settings file may have a byte-order mark and CRLF line endings', async () => {
  const settings = await loadSettings(writeSettingsFile('\uFEFF{\r\n  "sweepSeconds": 5\r\n}\r\n'));
  expect(settings).toEqual({ ...(await loadSettings()), sweepSeconds: 5 });
});

test('loopback webhooks are allowed unless the settings disable them', async () => {
  expect((await loadSettings()).allowLoopbackWebhooks).toBe(true);
  expect((await loadSettings(writeSettingsFile('{"allowLoopbackWebhooks":false}'))).allowLoopbackWebhooks).toBe(false);
});

test.each([
  ['{"replication":{"maxAtempts":1}}', 'replication.maxAtempts'],
  ['{"sweepSeconds":"5"}', 'sweepSeconds'],
  ['{"sweepSeconds":5,}', 'Not valid JSON'],
  ['null', 'expected object'],
])('the settings %s are rejected with the file name and the cause', async (content, cause) => {
  await expect(loadSettings(writeSettingsFile(content))).rejects.toThrow(
    new RegExp(`my settings.json: .*${cause}`, 's'),
  );
});

test('a port in use is reported, and a stale dev.json is removed', async () => {
  const port = await startRejectingServer();
  const cwd = createTemporaryDirectory();
  mkdirSync(join(cwd, '.tollgate'));
  writeFileSync(join(cwd, '.tollgate/dev.json'), '{}');
  const { exitCode, stderr } = await spawnDev(cwd, ['--port', String(port)]).exited;
  expect(stderr).toMatch(new RegExp(`Port ${port} is in use.*--port`));
  expect(exitCode).toBe(1);
  expect(existsSync(join(cwd, '.tollgate/dev.json'))).toBe(false);
});

test.each([
  [['--port', '70000'], '0 to 65535'],
  [['--sqs', 'localhost:9324'], 'Expected an http or https URL'],
  [['--config', 'absent.json'], 'absent.json'],
])('%j is rejected before anything is written', async (args, message) => {
  const cwd = createTemporaryDirectory();
  const { exitCode, stderr } = await spawnDev(cwd, args).exited;
  expect(stderr).toContain(message);
  expect(exitCode).not.toBe(0);
  expect(existsSync(join(cwd, '.tollgate'))).toBe(false);
});

test('the error names an external server that lacks credentials or rejects requests', async () => {
  const url = `http://127.0.0.1:${await startRejectingServer()}`;
  const env = { AWS_ACCESS_KEY_ID: undefined, TOLLGATE_REPLICA_ACCESS_KEY_ID: undefined };
  await expect(startStack({ endpoints: { s3: url }, env })).rejects.toThrow('--s3 requires AWS_ACCESS_KEY_ID');
  await expect(startStack({ settings: { replica: { endpoint: url, bucket: 'b' } }, env })).rejects.toThrow(
    'replica.endpoint requires TOLLGATE_REPLICA_ACCESS_KEY_ID',
  );
  await expect(startStack({ endpoints: { dynamodb: url }, env })).rejects.toThrow(
    `Could not set up dynamodb at ${url}`,
  );
});
