import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { CreateBucketCommand, paginateListObjectsV2, type S3Client } from '@aws-sdk/client-s3';
import { Tollgate } from '../../client/node/index.ts';
import { optionalEnvironmentNames } from '../../contract/topology.ts';
import { type Stack, startStack } from '../../localstack/embedded/testing.ts';
import { credentials, startMinio } from '../../test/support/servers.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import { cpuMs, findChildPid, waitUntil, waitUntilIdle } from '../lib/processes.ts';
import type { PeersConfig } from './peers/server.ts';
import { BUCKET, createS3Client, REPLICA_BUCKET } from './peers/store.ts';
import { startService } from './service.ts';

/** One MinIO, with Tollgate and the peers' servers in front of it. The URLs are those that clients use. */
export interface BenchmarkEnvironment extends BenchmarkContext {
  api: { url: string; key: string };
  storeUrl: string;
  peersUrl: string;
  /** Cumulative CPU time, by component. */
  cpuMs(): Record<string, number>;
  /** Waits for replication and idle servers, so that Tollgate's background work does not affect the next trial. */
  finishTollgateTrial(): Promise<void>;
  /** Throws unless the peer stored `expectedBytes`. */
  finishPeerTrial(expectedBytes: number): Promise<void>;
}

export function waitUntilReplicated({ url, adminKey }: Stack): Promise<void> {
  const admin = new Tollgate({ url, key: adminKey });
  return waitUntil(
    async () => {
      const { backlog, failed } = await admin.getReplicationHealth();
      if (failed > 0) throw new Error(`${failed} files failed to replicate.`);
      return backlog === 0;
    },
    'every file is replicated',
    200,
  );
}

export async function startOnMinio(
  context: BenchmarkContext,
  s3: string,
  publicStoreUrl = s3,
  origin?: string,
): Promise<Stack> {
  const stack = await startStack({
    settings: { corsOrigins: origin ? [origin] : [] },
    endpoints: { s3 },
    env: {
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      [optionalEnvironmentNames.publicS3Endpoint]: publicStoreUrl,
    },
  });
  context.defer(stack.stop);
  return stack;
}

async function assertStoredBytes(client: S3Client, expectedBytes: number): Promise<void> {
  let storedBytes = 0;
  for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket: BUCKET })) {
    for (const { Key, Size = 0 } of Contents) if (!Key?.endsWith('.info')) storedBytes += Size;
  }
  if (storedBytes !== expectedBytes) throw new Error(`A peer stored ${storedBytes} of ${expectedBytes} bytes.`);
}

export async function startEnvironment(
  context: BenchmarkContext,
  route: 'link' | 'loopback',
): Promise<BenchmarkEnvironment> {
  const dataDir = join(context.directory, 'minio');
  const minio = await startMinio(dataDir);
  context.defer(minio.close);
  const minioPid = findChildPid('minio');
  const s3 = createS3Client(minio.url);
  for (const Bucket of [BUCKET, REPLICA_BUCKET]) await s3.send(new CreateBucketCommand({ Bucket }));

  const linkPids: number[] = [];
  async function exposeUrl(url: string): Promise<string> {
    if (route === 'loopback') return url;
    const link = await startService(new URL('link.ts', import.meta.url), url);
    context.defer(link.stop);
    linkPids.push(link.pid);
    return link.url;
  }

  const storeUrl = await exposeUrl(minio.url);
  const config: PeersConfig = { storeUrl: minio.url, publicStoreUrl: storeUrl };
  const peers = await startService(new URL('peers/server.ts', import.meta.url), config);
  context.defer(peers.stop);
  const peersUrl = await exposeUrl(peers.url);
  const stack = await startOnMinio(context, minio.url, storeUrl, peersUrl);
  const waitForIdleServers = (): Promise<void> => waitUntilIdle([minioPid, stack.pid, peers.pid]);

  /** Deletes on disk, because MinIO would finish a deletion in the background, during the next trial. */
  async function emptyBuckets(...buckets: string[]): Promise<void> {
    for (const directory of buckets.map((bucket) => join(dataDir, bucket))) {
      for (const entry of await readdir(directory))
        await rm(join(directory, entry), { recursive: true, maxRetries: 3 });
    }
  }

  return {
    ...context,
    api: { url: await exposeUrl(stack.url), key: stack.demoKey },
    storeUrl,
    peersUrl,
    cpuMs: () => ({
      client: cpuMs(process.pid),
      MinIO: cpuMs(minioPid),
      functions: cpuMs(stack.pid) - cpuMs(stack.pid, stack.pid),
      'emulators and runner': cpuMs(stack.pid, stack.pid),
      link: linkPids.reduce((sum, pid) => sum + cpuMs(pid), 0),
    }),
    async finishTollgateTrial() {
      await waitForIdleServers();
      await waitUntilReplicated(stack);
      await emptyBuckets(stack.aws.bucket, stack.aws.replicaBucket);
    },
    async finishPeerTrial(expectedBytes) {
      await assertStoredBytes(s3, expectedBytes);
      await emptyBuckets(BUCKET, REPLICA_BUCKET);
      await waitForIdleServers();
    },
  };
}
