import { mkdtempDisposableSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { startS3 } from '../../localstack/embedded/emulators/index.ts';
import { createS3Client } from '../conformance/clients.ts';
import { credentials, region } from '../support/servers.ts';

export const POLL_OPTIONS = { timeout: 20_000 };
export const s3Options = { region, credentials: { [credentials.accessKeyId]: credentials.secretAccessKey } };

export function createTempDirectory() {
  const directory = mkdtempDisposableSync(join(tmpdir(), 'tollgate-emulator-'));
  onTestFinished(directory.remove);
  return directory.path;
}

export async function closeAfterTest<T extends { close(): Promise<void> }>(pendingServer: Promise<T>) {
  const server = await pendingServer;
  onTestFinished(() => server.close());
  return server;
}

/** Starts an S3 emulator with one bucket, named `bucket`. */
export async function startS3Fixture(options = {}) {
  const dir = createTempDirectory();
  const server = await closeAfterTest(startS3({ ...s3Options, dir, ...options }));
  const s3 = createS3Client(server.url);
  await s3.createBucket({ Bucket: 'bucket' });
  const listBlobFiles = () => ['incoming', 'blobs'].flatMap((subdirectory) => readdirSync(join(dir, subdirectory)));
  return { dir, server, s3, listBlobFiles };
}
