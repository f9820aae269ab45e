import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import pLimit from 'p-limit';
import { MiB } from '../../contract/limits.ts';
import { getObjectKey } from '../../contract/object-keys.ts';
import type { Order } from '../../contract/types/orders.ts';
import type { Stack } from '../../localstack/embedded/testing.ts';
import type { CountedRow } from '../lib/rows.ts';
import { formatNumber } from '../lib/tables.ts';
import { createS3Client } from './peers/store.ts';

async function hashStream(stream: Readable): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of stream) hash.update(chunk);
  return hash.digest('hex');
}

/** Reads every file back from both buckets. `paths` are in the order of the order's files. */
export async function verifyCopies({ aws }: Stack, order: Order, paths: string[]): Promise<CountedRow> {
  const s3 = createS3Client(aws.s3, { credentials: { ...aws }, responseChecksumValidation: 'WHEN_REQUIRED' });
  const matches = await pLimit(8).map(order.files, async ({ id }, index) => {
    const [original, ...copies] = await Promise.all([
      hashStream(createReadStream(paths[index] ?? '', { highWaterMark: MiB })),
      ...[aws.bucket, aws.replicaBucket].map(async (Bucket) => {
        const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key: getObjectKey(order.id, id) }));
        return hashStream(Body as Readable);
      }),
    ]);
    return copies.every((copy) => copy === original);
  });
  const identical = matches.filter(Boolean).length;
  return {
    workload: 'Files with the same SHA-256 on disk, in the primary and in the replica',
    value: `${formatNumber(identical)} of ${formatNumber(paths.length)}`,
    target: 'all',
    met: identical === paths.length,
  };
}
