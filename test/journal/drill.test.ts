import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposable, readFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { S3 } from '@aws-sdk/client-s3';
import { expect, test, vi } from 'vitest';
import { Tollgate } from '../../client/node/index.ts';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';
import { startStack } from '../../localstack/embedded/testing.ts';
import { fetchBytes } from '../support/bytes.ts';
import { credentials, hasProgram, region, startMinio } from '../support/servers.ts';

const skip = !(hasProgram('minio') && hasProgram('bash')) && !process.env.TOLLGATE_TEST_EVERYTHING;
const STORE_KEYS = {
  TOLLGATE_REPLICA_ACCESS_KEY_ID: credentials.accessKeyId,
  TOLLGATE_REPLICA_SECRET_ACCESS_KEY: credentials.secretAccessKey,
};
const TOP_UP = { amount: 50, note: 'Invoice 7', idempotencyKey: 'payment-7' };

async function readRunbookScript() {
  const page = await readFile(new URL('../../docs/disaster-recovery.md', import.meta.url), 'utf8');
  const section = page.split(/^##+ /m).find((each) => each.startsWith('The region is lost'));
  return [...section.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block).join('');
}

/** The stack that `script` starts in the background runs until `resources` is disposed. */
async function runScript(resources: AsyncDisposableStack, script: string, options) {
  const prelude = `tollgate() { '${process.execPath}' '${CLI_FILE}' "$@" 2>&1; }\n`;
  const shell = spawn('bash', ['-eu', '-c', prelude + script], {
    ...options,
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore'],
  });
  resources.defer(() => void process.kill(-shell.pid, 'SIGKILL'));
  const [output, [code]] = await Promise.all([text(shell.stdout), once(shell, 'exit')]);
  expect(code, output).toBe(0);
  return output;
}

test.skipIf(skip)('the runbook restores a killed deployment from MinIO', { timeout: 180_000 }, async () => {
  await using resources = new AsyncDisposableStack();
  const { path: cwd } = resources.use(await mkdtempDisposable(join(tmpdir(), 'tollgate-drill-')));
  const { endpoint } = resources.adopt(await startMinio(), (minio) => minio.close());
  await new S3({ endpoint, region, credentials, forcePathStyle: true }).createBucket({ Bucket: 'survivor' });
  const lost = await startStack({ settings: { replica: { endpoint, bucket: 'survivor' } }, env: STORE_KEYS });
  resources.defer(lost.stop);
  const lostAdmin = new Tollgate({ url: lost.url, key: lost.adminKey });
  await lostAdmin.addCredits('demo', TOP_UP);
  const submit = (name: string) =>
    lostAdmin.submit({ accountId: 'demo', metadata: { name }, files: [{ name, data: Buffer.from(name) }] });
  const [completed, unfinished, deleted] = await Promise.all(['ü.stl', 'job.stl', 'deleted.stl'].map(submit));
  for (const { id } of [completed, deleted]) await lostAdmin.completeOrder(id, { result: { triangles: 12 } });
  await lostAdmin.deleteOrder(deleted.id);
  const ledger = await lostAdmin.listLedger('demo');
  const changedAt = Date.now();
  await vi.waitFor(
    async () => {
      const requestedAt = Date.now();
      const { backlog, journal } = await lostAdmin.getReplicationHealth();
      expect([backlog, journal.state]).toEqual([0, 'CURRENT']);
      expect(requestedAt - (journal.lagSeconds + 1) * 1000).toBeGreaterThan(changedAt);
    },
    { timeout: 60_000, interval: 200 },
  );
  await lost.kill();

  const env = { PATH: process.env.PATH, AWS_EC2_METADATA_DISABLED: 'true', ...STORE_KEYS };
  const output = await runScript(resources, await readRunbookScript(), {
    cwd,
    env: { ...env, REPLICA_URL: endpoint, REPLICA_BUCKET: 'survivor' },
  });
  expect(output).toMatch(/Nothing has been changed.*Restored .* 2 orders.*Not restored:/s);

  const { url } = JSON.parse(await readFile(join(cwd, '.tollgate/dev.json'), 'utf8'));
  const [admin, owner] = [lost.adminKey, lost.demoKey].map((key) => new Tollgate({ url, key }));
  await admin.addCredits('demo', TOP_UP);
  expect(await owner.listLedger('demo')).toEqual(ledger);
  expect(await owner.getOrder(completed.id)).toMatchObject({ metadata: { name: 'ü.stl' }, result: { triangles: 12 } });
  const [download] = (await owner.listDownloads(completed.id)).items;
  expect([download.source, String(await fetchBytes(download.url))]).toEqual(['primary', 'ü.stl']);
  await expect(owner.getOrder(deleted.id)).rejects.toMatchObject({ status: 404 });
  expect((await admin.claimNextJob({})).job.order.id).toBe(unfinished.id);
});
