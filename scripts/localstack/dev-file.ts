import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DEFAULT_DATA_DIRECTORY, DEV_FILE_NAME, type DevFile } from '../../contract/dev-file.ts';
import { DataDirectory } from '../../localstack/embedded/runner/data-directory.ts';

export const DEV_FILE_PATH: string = join(DEFAULT_DATA_DIRECTORY, DEV_FILE_NAME);

/** `tollgate dev` writes the same file. */
function getDevFileOwner(): 'localstack' | 'runner' | undefined {
  if (!existsSync(DEV_FILE_PATH)) return undefined;
  const { url }: DevFile = JSON.parse(readFileSync(DEV_FILE_PATH, 'utf8'));
  return url.includes('/_aws/execute-api/') ? 'localstack' : 'runner';
}

/** Throws if `tollgate dev` is running here. The file of one that was killed is removed. */
export async function assertDevFileAvailable(): Promise<void> {
  if (getDevFileOwner() !== 'runner') return;
  const directory = await DataDirectory.open(DEFAULT_DATA_DIRECTORY).catch((cause) => {
    throw new Error(`${DEV_FILE_PATH} belongs to a running "tollgate dev". Stop it, and try again.`, { cause });
  });
  await directory.close();
}

export function writeDevFile(path: string, devFile: DevFile): void {
  writeFileSync(path, `${JSON.stringify(devFile, null, 2)}\n`, { mode: 0o600 });
}

export function removeDevFile(): void {
  if (getDevFileOwner() === 'localstack') rmSync(DEV_FILE_PATH);
}
