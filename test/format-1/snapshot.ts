import { mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { ClassicLevel } from 'classic-level';

export const FIXTURES = join(import.meta.dirname, 'fixtures');

const DATABASES = ['runner', 'dynamodb/tables', 's3/catalog', 'sqs/queues'];
const BLOBS = 's3/blobs';

const getSnapshotPath = (name: string) => join(FIXTURES, `${name.replace('/', '-')}.tsv`);

/** One line per entry: the key as a JSON string, a tab, and the stored value verbatim. */
async function writeEntries(name: string, entries: string[][]) {
  await writeFile(getSnapshotPath(name), entries.map(([key, value]) => `${JSON.stringify(key)}\t${value}\n`).join(''));
}

async function readEntries(name: string) {
  const lines = (await readFile(getSnapshotPath(name), 'utf8')).split('\n').slice(0, -1);
  return lines.map((line) => line.split('\t')).map(([key, value]) => [JSON.parse(key), value]);
}

export async function dumpDataDirectory(dataDir: string) {
  for (const name of DATABASES) {
    await using database = new ClassicLevel(join(dataDir, name), { createIfMissing: false });
    await writeEntries(name, await database.iterator().all());
  }
  const fileNames = await readdir(join(dataDir, BLOBS));
  const readBlob = async (name: string) => [name, JSON.stringify(await readFile(join(dataDir, BLOBS, name), 'utf8'))];
  await writeEntries(BLOBS, await Promise.all(fileNames.map(readBlob)));
}

export async function restoreDataDirectory(dataDir: string, transformValue: (value: string) => string) {
  for (const name of DATABASES) {
    await using database = new ClassicLevel(join(dataDir, name));
    const entries = await readEntries(name);
    await database.batch(entries.map(([key, value]) => ({ type: 'put', key, value: transformValue(value) })));
  }
  await mkdir(join(dataDir, BLOBS));
  for (const [name, json] of await readEntries(BLOBS)) await writeFile(join(dataDir, BLOBS, name), JSON.parse(json));
}
