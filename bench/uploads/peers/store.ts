import { S3Client, type S3ClientConfig } from '@aws-sdk/client-s3';
import { credentials, region } from '../../../test/support/servers.ts';

export const BUCKET = 'peers';
export const REPLICA_BUCKET = 'peers-replica';

export const buildS3Config = (endpoint: string): S3ClientConfig => ({
  endpoint,
  region,
  credentials,
  forcePathStyle: true,
});

export const createS3Client = (endpoint: string, more?: S3ClientConfig): S3Client =>
  new S3Client({ ...buildS3Config(endpoint), ...more });
