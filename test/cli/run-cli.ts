import { execFile } from 'node:child_process';
import { CLI_FILE } from '../../localstack/embedded/runner/package-files.ts';

/** Runs the built CLI in `directory`, which is also its HOME. It inherits no environment variables. */
export function runCliIn(directory: string, args: string[], env = {}) {
  const options = { cwd: directory, env: { HOME: directory, AWS_EC2_METADATA_DISABLED: 'true', ...env } };
  const { promise, resolve } = Promise.withResolvers<{ code: number; stdout: string; stderr: string }>();
  const child = execFile(process.execPath, [CLI_FILE, ...args], options, (_, stdout, stderr) =>
    resolve({ code: child.exitCode, stdout, stderr }),
  );
  return Object.assign(promise, { kill: (signal: NodeJS.Signals) => child.kill(signal) });
}
