import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { MIB, presignPut } from '../conformance/s3-helpers.ts';
import { credentials, hasProgram, region } from '../support/servers.ts';
import { createTempDirectory, startS3Fixture } from './fixtures.ts';
import { findPython, runIsolated, shouldSkipWithout } from './programs.ts';

const awsEnv = {
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  AWS_DEFAULT_REGION: region,
  AWS_EC2_METADATA_DISABLED: 'true',
};

const python = findPython('boto3');

test.skipIf(shouldSkipWithout(python))('boto3 transfers, lists and presigns at its defaults', async () => {
  if (!python) throw new Error('No python3 on PATH has boto3.');
  const { server } = await startS3Fixture();
  const cwd = createTempDirectory();
  const script = join(import.meta.dirname, 'boto3_client.py');
  const { stdout } = await runIsolated(python, [script, server.url, 'bucket', cwd], { cwd, env: awsEnv });
  expect(stdout.trim().split('\n')).toHaveLength(4);
});

test.skipIf(shouldSkipWithout(hasProgram('rclone')))(
  'rclone copies, lists, checks and purges at its defaults',
  async () => {
    const { server, s3 } = await startS3Fixture();
    const cwd = createTempDirectory();
    const env = {
      AWS_EC2_METADATA_DISABLED: 'true',
      RCLONE_CONFIG_LOCAL_TYPE: 's3',
      RCLONE_CONFIG_LOCAL_PROVIDER: 'Other',
      RCLONE_CONFIG_LOCAL_ENDPOINT: server.url,
      RCLONE_CONFIG_LOCAL_ACCESS_KEY_ID: credentials.accessKeyId,
      RCLONE_CONFIG_LOCAL_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    };
    async function runRclone(command: string) {
      // A retry would hide an error.
      const args = [...command.split(' '), '--retries=1', '--low-level-retries=1', '--config='];
      const { stdout, stderr } = await runIsolated('rclone', args, { cwd, env });
      expect(stderr).not.toContain('ERROR');
      return stdout;
    }

    const files = { empty: Buffer.alloc(0), 'scans/a + é%20.stl': randomBytes(MIB), large: randomBytes(5 * MIB + 1) };
    for (const [name, bytes] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, 'source', name)), { recursive: true });
      writeFileSync(join(cwd, 'source', name), bytes);
    }
    // The cutoff makes `large` a multipart upload; the default is 200 MiB.
    await runRclone('copy source local:bucket --s3-upload-cutoff=5M --s3-use-multipart-etag=true');
    // Tollgate's uploads are presigned, and a large one has an opaque ETag.
    const presignedFiles = { 'presigned/small': randomBytes(10), 'presigned/large': randomBytes(MIB) };
    for (const [Key, body] of Object.entries(presignedFiles))
      await fetch(await presignPut(s3, { Bucket: 'bucket', Key }), { method: 'PUT', body });

    await runRclone('copy local:bucket local:copies');
    await runRclone('copy local:copies target');
    await runRclone('check target local:bucket');
    for (const [name, bytes] of Object.entries({ ...files, ...presignedFiles }))
      expect(readFileSync(join(cwd, 'target', name)).equals(bytes), name).toBe(true);
    await runRclone('purge local:copies');
    expect(await runRclone('lsf local:')).toBe('bucket/\n');
  },
);
