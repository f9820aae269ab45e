import { existsSync, readFileSync } from 'node:fs';
import { setGlobalProxyFromEnv } from 'node:http';
import { join } from 'node:path';
import { Tollgate, type TollgateOptions } from '../client/node/index.ts';
import { DEFAULT_DATA_DIRECTORY, DEV_FILE_NAME, type DevFile } from '../contract/dev-file.ts';
import { CliError, exitCodes } from './errors.ts';

/** Selects the local stack's key: `demoKey` for `customer`, `adminKey` for `operator`. */
export type Audience = 'customer' | 'operator';

export function readDevFile(): DevFile | undefined {
  const path = join(DEFAULT_DATA_DIRECTORY, DEV_FILE_NAME);
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')) : undefined;
}

/** Requires both variables or neither, so that a key is never sent to another deployment's URL. */
export function resolveCredentials(audience: Audience): { url: string; key: string } {
  const { TOLLGATE_URL: url, TOLLGATE_KEY: key } = process.env;
  if (url && key) return { url, key };
  if (url || key) {
    const [setName, unsetName] = url ? ['TOLLGATE_URL', 'TOLLGATE_KEY'] : ['TOLLGATE_KEY', 'TOLLGATE_URL'];
    throw new CliError(
      `${setName} is set but ${unsetName} is not.`,
      'Set both, or neither to use the local stack.',
      exitCodes.usage,
    );
  }
  const devFile = readDevFile();
  if (!devFile) {
    const advice = 'Set TOLLGATE_URL and TOLLGATE_KEY, or run `tollgate dev` in this directory.';
    throw new CliError('No server is configured.', advice, exitCodes.usage);
  }
  return { url: devFile.url, key: audience === 'operator' ? devFile.adminKey : devFile.demoKey };
}

export function createClient(audience: Audience, options: Omit<TollgateOptions, 'url' | 'key'> = {}): Tollgate {
  const credentials = resolveCredentials(audience);
  // The local stack is never behind a proxy.
  if (process.env.TOLLGATE_URL) setGlobalProxyFromEnv(process.env);
  try {
    return new Tollgate({ ...credentials, ...options });
  } catch (error) {
    throw new CliError((error as Error).message, 'Check TOLLGATE_URL.', exitCodes.usage);
  }
}
