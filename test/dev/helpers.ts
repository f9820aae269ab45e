import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import type { DevFile } from '../../contract/dev-file.ts';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';

export const waitUntil = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 45_000, interval: 25 });

export function createTemporaryDirectory() {
  const directory = mkdtempSync(join(tmpdir(), 'tollgate-dev-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true, maxRetries: 3 }));
  return directory;
}

/** Spawns a process, and kills it when the test finishes. */
export function spawnProcess(command: string, args: string[], cwd: string, env = {}) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (text) => (output.stdout += text));
  child.stderr.on('data', (text) => (output.stderr += text));
  const exited = once(child, 'close').then(([exitCode]) => ({ exitCode, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await exited;
  });
  return { child, output, exited };
}

export const spawnDev = (cwd: string, args: string[] = [], env = {}) =>
  spawnProcess(process.execPath, [CLI_FILE, 'dev', '--port', '0', ...args], cwd, env);

export async function waitUntilReady(run: ReturnType<typeof spawnProcess>, dataDir: string): Promise<DevFile> {
  await waitUntil(() => {
    if (run.child.exitCode === null && !run.output.stdout.includes('Ctrl-C')) throw new Error('Not ready.');
  });
  const file = join(dataDir, 'dev.json');
  if (!existsSync(file)) throw new Error(run.output.stderr);
  return JSON.parse(readFileSync(file, 'utf8'));
}

export function createCaller(url: string, key: string) {
  return async (method: string, path: string, body?: unknown) => {
    const headers = { authorization: `Bearer ${key}`, 'content-type': 'application/json' };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    return { status: response.status, body: text ? JSON.parse(text) : undefined };
  };
}

export async function createOrder({ url, demoKey }: DevFile, content: string) {
  const call = createCaller(url, demoKey);
  const { body: order } = await call('POST', '/v1/orders', { files: [{ name: 'a.txt', size: content.length }] });
  const { upload } = order.files[0];
  return {
    path: `/v1/orders/${order.id}`,
    upload,
    uploadFile: () => fetch(upload.url, { method: 'PUT', headers: upload.headers, body: content }),
    getFile: async () => (await call('GET', `/v1/orders/${order.id}`)).body.files[0],
  };
}
