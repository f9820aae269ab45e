import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DEPLOYMENT_KEYS_DIRECTORY } from '../../contract/file-names.ts';
import type { SaveKey } from './admin-key.ts';

const quoteShellWord = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** Writes each key to a separate file, so that a new key never overwrites a valid one. */
export function createKeyFileWriter(deployment: string, url: string): SaveKey {
  return async (key, keyId) => {
    const path = join(DEPLOYMENT_KEYS_DIRECTORY, `${deployment}-${keyId}.env`);
    await mkdir(DEPLOYMENT_KEYS_DIRECTORY, { recursive: true, mode: 0o700 });
    await writeFile(path, `export TOLLGATE_URL=${quoteShellWord(url)}\nexport TOLLGATE_KEY=${key}\n`, { mode: 0o600 });
    console.log(`The new admin key is in ${path}, and nowhere else. To use it: source ${path}`);
  };
}
