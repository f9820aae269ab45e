import { randomUUID } from 'node:crypto';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { fileURLToPath } from 'node:url';
import {
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  PutObjectCommand,
  type S3Client,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { getSignedUrl } from '@aws-sdk/s3-request-presigner';
import { route } from '@better-upload/server';
import { toNodeHandler } from '@better-upload/server/adapters/node';
import { minio } from '@better-upload/server/clients';
import { S3Store } from '@tus/s3-store';
import { Server as TusServer } from '@tus/server';
import { build } from 'esbuild';
import { credentials, region } from '../../../test/support/servers.ts';
import { serve } from '../service.ts';
import { BUCKET, buildS3Config, createS3Client, REPLICA_BUCKET } from './store.ts';

export interface PeersConfig {
  storeUrl: string;
  /** Where clients reach the store. */
  publicStoreUrl: string;
}

type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** A typical upload endpoint: it responds once the file is in both buckets. */
function createDualWriteHandler(s3: S3Client): Handler {
  return async (request, response) => {
    const object = { Key: randomUUID(), Body: Buffer.concat(await request.toArray()) };
    await Promise.all([BUCKET, REPLICA_BUCKET].map((Bucket) => s3.send(new PutObjectCommand({ Bucket, ...object }))));
    response.end();
  };
}

/** What Uppy's `signRequest` calls. */
function createSigningHandler(s3: S3Client): Handler {
  return async (request, response) => {
    const { method, key, uploadId, partNumber } = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const input = { Bucket: BUCKET, Key: key, UploadId: uploadId, PartNumber: partNumber };
    const put = uploadId ? new UploadPartCommand(input) : new PutObjectCommand(input);
    const post = uploadId ? new CompleteMultipartUploadCommand(input) : new CreateMultipartUploadCommand(input);
    response.end(JSON.stringify({ url: await getSignedUrl(s3, (method === 'PUT' ? put : post) as PutObjectCommand) }));
  };
}

const page: Handler = (_, response) =>
  response.setHeader('content-type', 'text/html').end('<input type="file" multiple><script src="/script"></script>');

const script: Handler = async (_, response) => {
  const entry = fileURLToPath(new URL('../browser/page.ts', import.meta.url));
  const { outputFiles } = await build({ entryPoints: [entry], bundle: true, write: false });
  response.setHeader('content-type', 'text/javascript').end(outputFiles[0]?.text);
};

await serve(({ storeUrl, publicStoreUrl }: PeersConfig) => {
  const datastore = new S3Store({ s3ClientConfig: { ...buildS3Config(storeUrl), bucket: BUCKET } });
  const tus = new TusServer({ path: '/tus', datastore });
  const handlers: Record<string, Handler> = {
    tus: (request, response) => tus.handle(request, response),
    'better-upload': toNodeHandler({
      client: minio({ endpoint: publicStoreUrl, region, ...credentials }),
      bucketName: BUCKET,
      routes: { files: route({}) },
    }),
    both: createDualWriteHandler(createS3Client(storeUrl)),
    // By default the SDK would sign the checksum of an empty body into each URL.
    sign: createSigningHandler(createS3Client(publicStoreUrl, { requestChecksumCalculation: 'WHEN_REQUIRED' })),
    script,
  };
  return createServer({ keepAliveTimeout: 0 }, (request, response) =>
    (handlers[request.url?.split('/')[1] ?? ''] ?? page)(request, response),
  );
});
