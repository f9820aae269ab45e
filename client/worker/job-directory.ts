import { chmod, mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { WorkerError } from './errors.ts';

export interface JobDirectories {
  directory: string;
  inputDirectory: string;
  outputDirectory: string;
}

export async function createJobDirectories(parent: string): Promise<JobDirectories> {
  try {
    const directory = await mkdtemp(resolve(parent, 'tollgate-job-'));
    const [inputDirectory, outputDirectory] = [join(directory, 'input'), join(directory, 'output')];
    await Promise.all([mkdir(inputDirectory), mkdir(outputDirectory)]);
    return { directory, inputDirectory, outputDirectory };
  } catch (error) {
    throw new WorkerError(error as Error);
  }
}

async function makeWritable(directory: string): Promise<void> {
  await chmod(directory, 0o700);
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) await makeWritable(join(directory, entry.name));
  }
}

/** Also removes read-only subdirectories, which archive extractors and package managers create. */
export async function removeDirectory(directory: string): Promise<void> {
  try {
    await rm(directory, { recursive: true, force: true });
  } catch {
    await makeWritable(directory).catch(() => undefined);
    await rm(directory, { recursive: true, force: true, maxRetries: 3 });
  }
}
