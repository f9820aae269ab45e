import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempDisposable, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { DevFile } from '../../contract/dev-file.ts';
import type { SettingsInput } from '../../contract/settings.ts';
import { CLI_FILE } from './runner/package-files.ts';

export interface StartOptions {
  settings?: SettingsInput;
  /** @default a temporary directory, which `stop` removes */
  dataDir?: string;
  /** @default any free port */
  port?: number;
  /** External servers that replace the emulators. Their credentials go in `env`. */
  endpoints?: { s3?: string; sqs?: string; dynamodb?: string };
  /** Added to the environment of `tollgate dev`. */
  env?: Record<string, string | undefined>;
  /** @default process.execPath */
  nodePath?: string;
}

export interface Stack extends DevFile {
  dataDir: string;
  pid: number;
  /** May be called again, or after `kill`. */
  stop(): Promise<void>;
  /** Sends SIGKILL and leaves the data, for a new stack on the same `dataDir`. */
  kill(): Promise<void>;
}

/**
 * Runs `tollgate dev` as a child process, which ends when this process does.
 *
 * @example
 * const stack = await startStack({ settings: { kinds: { default: { price: 2 } } } });
 * const tollgate = new Tollgate({ url: stack.url, key: stack.demoKey });
 * await stack.stop();
 */
export async function startStack(options: StartOptions = {}): Promise<Stack> {
  const temporaryDirectory = await mkdtempDisposable(join(tmpdir(), 'tollgate-'));
  const dataDir = resolve(options.dataDir ?? join(temporaryDirectory.path, 'data'));
  const config = join(temporaryDirectory.path, 'settings.json');
  await writeFile(config, JSON.stringify(options.settings ?? {}));
  const flags = Object.entries({ data: dataDir, config, port: options.port ?? 0, ...options.endpoints });
  const args = flags.flatMap(([name, value]) => (value === undefined ? [] : [`--${name}=${value}`]));
  const child = spawn(options.nodePath ?? process.execPath, [CLI_FILE, 'dev', ...args], {
    env: { ...process.env, ...options.env },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const closed = once(child, 'close').catch(() => {});
  const terminate = async (signal: NodeJS.Signals): Promise<void> => {
    child.kill(signal);
    await closed;
  };
  const stop = (): Promise<void> => terminate('SIGTERM').then(() => temporaryDirectory.remove());
  try {
    return {
      ...(await waitUntilReady(child)),
      dataDir,
      pid: child.pid as number,
      stop,
      kill: () => terminate('SIGKILL'),
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Buffers stderr during startup for the error message, and forwards it afterwards. */
function waitUntilReady(child: ChildProcess): Promise<DevFile> {
  let startupOutput: string | undefined = '';
  child.stderr?.setEncoding('utf8').on('data', (text: string) => {
    if (startupOutput === undefined) process.stderr.write(text);
    else startupOutput += text;
  });
  return new Promise((resolveReady, reject) => {
    child.on('error', reject).on('close', () => reject(new Error(`The stack did not start. ${startupOutput?.trim()}`)));
    child.once('message', (devFile) => {
      process.stderr.write(startupOutput ?? '');
      startupOutput = undefined;
      resolveReady(devFile as DevFile);
    });
  });
}
