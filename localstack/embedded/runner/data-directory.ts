import { randomBytes } from 'node:crypto';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';
import { DEV_FILE_NAME, type DevFile } from '../../../contract/dev-file.ts';

export type ServerName = 'gateway' | 's3' | 'sqs' | 'dynamodb';
type StoredKey = 'id' | 'secretAccessKey' | 'adminKey' | 'demoKey' | `${ServerName}Port`;

/** One stack's data directory. It is locked through LevelDB, so the operating system unlocks it on any exit. */
export class DataDirectory {
  readonly path: string;
  readonly #database: ClassicLevel;

  private constructor(path: string, database: ClassicLevel) {
    this.path = path;
    this.#database = database;
  }

  static async open(path: string): Promise<DataDirectory> {
    const created = await mkdir(path, { recursive: true, mode: 0o700 });
    if (created) await writeFile(join(path, '.gitignore'), '*\n');
    await mkdir(join(path, 'runner'), { recursive: true, mode: 0o700 });
    const database = new ClassicLevel(join(path, 'runner'));
    await database.open().catch((error) => {
      if (error.cause?.code !== 'LEVEL_LOCKED') throw error.cause ?? error;
      throw new Error(`Another tollgate dev is using ${path}. Stop it, or choose another directory with --data.`);
    });
    await rm(join(path, DEV_FILE_NAME), { force: true });
    return new DataDirectory(path, database);
  }

  getValue(name: StoredKey): Promise<string | undefined> {
    return this.#database.get(name);
  }

  async setValue(name: StoredKey, value: string): Promise<string> {
    await this.#database.put(name, value);
    return value;
  }

  /** Generates `byteCount` random bytes on first use, and returns the stored value afterwards. */
  async getOrCreateRandomHex(name: StoredKey, byteCount: number): Promise<string> {
    return (await this.getValue(name)) ?? this.setValue(name, randomBytes(byteCount).toString('hex'));
  }

  async writeDevFile(devFile: DevFile): Promise<void> {
    const temporaryPath = join(this.path, 'runner', DEV_FILE_NAME);
    await writeFile(temporaryPath, `${JSON.stringify(devFile, null, 2)}\n`, { mode: 0o600 });
    await rename(temporaryPath, join(this.path, DEV_FILE_NAME));
  }

  async close(): Promise<void> {
    await rm(join(this.path, DEV_FILE_NAME), { force: true });
    await this.#database.close();
  }
}
