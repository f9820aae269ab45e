import { PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { createPresigner } from '../../lambda/aws/presign.ts';
import { systemClock } from '../../lambda/lib/clock.ts';
import { credentials, region } from '../../test/support/servers.ts';
import type { BenchmarkContext } from '../lib/context.ts';
import { measureMs, runInterleaved, type Trial } from '../lib/rounds.ts';
import type { Row } from '../lib/rows.ts';

const URLS = 2000;
/** Never contacted: signing makes no request. */
const STORE = { endpoint: 'http://127.0.0.1:9', region, forcePathStyle: true };
const [TYPE, CRC32, SIZE] = ['model/stl', 'AAAAAA==', 5_000_000];
const HEADERS = {
  'content-type': TYPE,
  'content-length': `${SIZE}`,
  'if-none-match': '*',
  'x-amz-checksum-crc32': CRC32,
};

function createRateTrial(sign: (key: string) => Promise<string>): Trial {
  const signAll = async (): Promise<void> => {
    for (let index = 0; index < URLS; index++) await sign(`orders/ord_1/fil_${index}`);
  };
  return async () => (URLS / (await measureMs(signAll))) * 1000;
}

export async function measureSigning(_context: BenchmarkContext, rounds: number): Promise<Row[]> {
  const store = { ...STORE, name: 'primary' as const, bucket: 'primary', credentials: async () => credentials };
  const { presign } = createPresigner(store, systemClock);
  const client = new S3Client({
    ...STORE,
    credentials: { ...credentials },
    requestChecksumCalculation: 'WHEN_REQUIRED',
  });
  const input = { Bucket: 'primary', ContentType: TYPE, ContentLength: SIZE, IfNoneMatch: '*', ChecksumCRC32: CRC32 };
  const signed = new Set(Object.keys(HEADERS));
  const options = { expiresIn: 900, signableHeaders: signed, unhoistableHeaders: signed };
  const trials = {
    Tollgate: createRateTrial((key) => presign({ method: 'PUT', key, headers: HEADERS, expiresInSeconds: 900 })),
    getSignedUrl: createRateTrial((Key) => getSignedUrl(client, new PutObjectCommand({ ...input, Key }), options)),
  };
  const { Tollgate: tollgate, getSignedUrl: peer } = await runInterleaved(trials, rounds);
  return [
    { workload: 'Upload URLs, each with four signed headers', unit: '/s', tollgate, peers: [{ ...peer, target: 3 }] },
  ];
}
