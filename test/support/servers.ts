import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, request, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type Emulator, startDynamoDb, startS3, startSqs } from '../../localstack/embedded/emulators/index.ts';

export type Backend = 'embedded' | 'independent';

export const backend = (process.env.TOLLGATE_TEST_BACKEND ?? 'embedded') as Backend;
export const region = 'us-east-1';
export const credentials = { accessKeyId: 'test-access-key', secretAccessKey: 'test-secret-key' };

export interface Servers {
  s3: string;
  sqs: string;
  dynamodb: string;
  region: string;
  credentials: typeof credentials;
  close(): Promise<void>;
}

export function hasProgram(name: string): boolean {
  return (process.env.PATH ?? '').split(delimiter).some((directory) => existsSync(join(directory, name)));
}

/** Without `path`, data is stored in a temporary directory that `close` removes. */
export async function startServers(kind: Backend, path?: string): Promise<Servers> {
  if (kind !== 'embedded' && kind !== 'independent')
    throw new Error(`backend must be "embedded" or "independent", got "${kind}".`);
  const directory = await openDataDirectory(path);
  const pendingServers = kind === 'embedded' ? startEmbedded(directory.path) : startIndependent(directory.path);
  const close = async (): Promise<void> => {
    await Promise.allSettled(pendingServers.map(async (server) => (await server).close()));
    await directory.remove();
  };
  try {
    const [s3, sqs, dynamodb] = await Promise.all(pendingServers);
    return { s3: s3.url, sqs: sqs.url, dynamodb: dynamodb.url, region, credentials, close };
  } catch (error) {
    await close();
    throw error;
  }
}

type PendingServers = [s3: Promise<Emulator>, sqs: Promise<Emulator>, dynamodb: Promise<Emulator>];

function startEmbedded(path: string): PendingServers {
  const secrets = { [credentials.accessKeyId]: credentials.secretAccessKey };
  return [startS3({ dir: path, region, credentials: secrets }), startSqs({ dir: path }), startDynamoDb({ dir: path })];
}

function startIndependent(path: string): PendingServers {
  const moto = startProgram('moto_server', (port) => ['-H', '127.0.0.1', '-p', String(port)], '/moto-api/');
  return [startMinio(join(path, 'minio')), moto, moto.then(({ url }) => startSerializingProxy(url))];
}

export async function startMinio(
  path?: string,
): Promise<Emulator & { endpoint: string; region: string; credentials: typeof credentials }> {
  const directory = await openDataDirectory(path);
  const args = (port: number): string[] => ['server', directory.path, '--quiet', '--address', `127.0.0.1:${port}`];
  const minio = await startProgram('minio', args, '/minio/health/cluster', {
    MINIO_ROOT_USER: credentials.accessKeyId,
    MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
    MINIO_BROWSER: 'off',
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
  });
  return {
    url: minio.url,
    endpoint: minio.url,
    region,
    credentials,
    close: () => minio.close().then(directory.remove),
  };
}

async function openDataDirectory(existingPath?: string): Promise<{ path: string; remove(): Promise<void> }> {
  if (existingPath) return { path: existingPath, remove: async () => {} };
  const path = await mkdtemp(join(tmpdir(), 'tollgate-servers-'));
  return { path, remove: () => rm(path, { recursive: true, force: true, maxRetries: 3 }) };
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

async function startProgram(
  name: string,
  args: (port: number) => string[],
  healthPath: string,
  env: Record<string, string> = {},
): Promise<Emulator> {
  if (!hasProgram(name)) throw new Error(`${name} is not on PATH.`);
  const placeholder = createServer();
  const port = await listen(placeholder);
  await once(placeholder.close(), 'close');
  const child = spawn(name, args(port), {
    stdio: 'ignore',
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true', ...env },
  });
  const exited = once(child, 'exit');
  const kill = (): boolean => child.kill('SIGKILL');
  process.once('exit', kill);
  const close = async (): Promise<void> => {
    process.off('exit', kill);
    kill();
    await exited;
  };
  const url = `http://127.0.0.1:${port}`;
  for (const deadline = Date.now() + 50_000; child.exitCode === null && Date.now() < deadline; await sleep(50)) {
    const health = await fetch(url + healthPath, { method: 'HEAD' }).catch(() => undefined);
    if (health?.ok) return { url, close };
  }
  await close();
  throw new Error(`${name} did not start (exit code ${child.exitCode}).`);
}

/** moto's DynamoDB operations are atomic only when requests are serialized. */
async function startSerializingProxy(target: string): Promise<Emulator> {
  const serialize = pLimit(1);
  const server = createServer({ keepAliveTimeout: 0 }, async (incoming, outgoing) => {
    try {
      const body = await buffer(incoming);
      await serialize(async () => {
        const forwarded = request(target, { method: incoming.method, headers: incoming.headers }).end(body);
        const [response] = (await once(forwarded, 'response')) as [IncomingMessage];
        outgoing.writeHead(response.statusCode ?? 502, response.headers).end(await buffer(response));
      });
    } catch {
      outgoing.destroy();
    }
  });
  const url = `http://127.0.0.1:${await listen(server)}`;
  return { url, close: async () => server.close().closeAllConnections() };
}
