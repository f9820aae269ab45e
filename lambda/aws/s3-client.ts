// Loaded on first use: creating an order, and confirming one whose files are recorded, never call S3.
import { Agent as HttpAgent } from 'node:http';
import { Agent as HttpsAgent } from 'node:https';
import {
  AbortMultipartUploadCommand,
  CompleteMultipartUploadCommand,
  CopyObjectCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListMultipartUploadsCommand,
  ListObjectsV2Command,
  ListObjectVersionsCommand,
  ListPartsCommand,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
  UploadPartCommand,
  UploadPartCopyCommand,
} from '@aws-sdk/client-s3';
import type { HttpRequest } from '@smithy/types';

export const commands = {
  AbortMultipartUpload: AbortMultipartUploadCommand,
  CompleteMultipartUpload: CompleteMultipartUploadCommand,
  CopyObject: CopyObjectCommand,
  CreateMultipartUpload: CreateMultipartUploadCommand,
  DeleteObject: DeleteObjectCommand,
  GetObject: GetObjectCommand,
  HeadObject: HeadObjectCommand,
  ListMultipartUploads: ListMultipartUploadsCommand,
  ListObjectsV2: ListObjectsV2Command,
  ListObjectVersions: ListObjectVersionsCommand,
  ListParts: ListPartsCommand,
  PutObject: PutObjectCommand,
  UploadPart: UploadPartCommand,
  UploadPartCopy: UploadPartCopyCommand,
};

/** The SDK's own defaults. */
const AGENT_OPTIONS = { keepAlive: true, maxSockets: 50 };

export interface S3Connection {
  client: S3Client;
  closeIdleSockets(): void;
}

export function connectToS3(config: S3ClientConfig, isExternal: boolean): S3Connection {
  const agents = { httpAgent: new HttpAgent(AGENT_OPTIONS), httpsAgent: new HttpsAgent(AGENT_OPTIONS) };
  const client = new S3Client({
    ...config,
    requestHandler: agents,
    // Other stores reject the checksum headers that the SDK adds by default.
    requestChecksumCalculation: 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    expectContinueHeader: false,
  });
  // A signed Content-MD5 already binds the body, so hashing it again for the signature is wasted.
  client.middlewareStack.add(
    (next, { commandName }) =>
      (args) => {
        const { headers } = args.request as HttpRequest;
        if (Object.keys(headers).some((name) => name.toLowerCase() === 'content-md5')) {
          headers['x-amz-content-sha256'] = 'UNSIGNED-PAYLOAD';
        }
        // Without it, Google Cloud Storage lists generations in place of version ids. Other stores ignore it.
        if (isExternal && commandName === 'ListObjectVersionsCommand') {
          headers['x-amz-interop-list-objects-format'] = 'enabled';
        }
        return next(args);
      },
    { step: 'build' },
  );
  function closeIdleSockets(): void {
    for (const socket of Object.values(agents).flatMap(({ freeSockets }) => Object.values(freeSockets).flat())) {
      socket?.destroy();
    }
  }
  return { client, closeIdleSockets };
}
