import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { runProgram } from '../deploy/run.ts';

export const ENDPOINT = `http://127.0.0.1:${process.env.LOCALSTACK_PORT || 4566}`;

const COMPOSE_ARGS = ['compose', '--file', join(import.meta.dirname, '../../localstack/docker-compose.yml')];

export function requireDocker(): void {
  const isDockerCommandOk = (...args: string[]): boolean => spawnSync('docker', args, { stdio: 'ignore' }).status === 0;
  if (isDockerCommandOk('info') && isDockerCommandOk('compose', 'version')) return;
  throw new Error(
    'LocalStack needs a running Docker with Compose, and none was found. "npm start" and "npm test" need neither.',
  );
}

export function isContainerRunning(): boolean {
  return spawnSync('docker', [...COMPOSE_ARGS, 'ps', '--quiet'], { encoding: 'utf8' }).stdout.trim() !== '';
}

/** Leaves a running container alone, unless `corsOrigins` has changed. */
export function startContainer(corsOrigins: readonly string[]): Promise<void> {
  // An allowed origin may call every API of LocalStack, which controls Docker, so `*` is never forwarded.
  const origins = corsOrigins.filter((origin) => origin !== '*');
  const env = { ...process.env, TOLLGATE_CORS_ORIGINS: origins.join(',') };
  return runProgram('docker', [...COMPOSE_ARGS, 'up', '--detach', '--wait'], env);
}

export const printContainerLogs = (): Promise<void> => runProgram('docker', [...COMPOSE_ARGS, 'logs', '--tail', '200']);

export const removeContainer = (): Promise<void> => runProgram('docker', [...COMPOSE_ARGS, 'down', '--volumes']);
