import { partition } from '@aws-sdk/core/client';
import { Sha256 } from '@smithy/core/checksum';
import { buildQueryString } from '@smithy/core/protocols';
import { SignatureV4 } from '@smithy/signature-v4';
import type { Clock } from '../lib/clock.ts';
import type { StoreConfig } from './store.ts';

export interface UrlRequest {
  method: 'GET' | 'PUT';
  /** Tollgate's keys are plain ASCII and need no escaping. */
  key: string;
  query?: Record<string, string>;
  /** All are signed, and stay headers: S3 does not check a checksum that was moved to the query. */
  headers?: Record<string, string>;
  expiresInSeconds: number;
}

export interface Presigner {
  /** The origin of presigned URLs. */
  origin: string;
  presign(request: UrlRequest): Promise<string>;
}

function buildBucketUrl({ bucket, region, endpoint, publicEndpoint, forcePathStyle }: StoreConfig): URL {
  const awsEndpoint = `https://s3.${region}.${partition(region).dnsSuffix}`;
  const url = new URL(publicEndpoint ?? endpoint ?? awsEndpoint);
  url.pathname = url.pathname.replace(/\/?$/, '/');
  // A wildcard certificate does not cover a bucket name with dots.
  if (forcePathStyle || bucket.includes('.')) url.pathname += `${bucket}/`;
  else url.hostname = `${bucket}.${url.hostname}`;
  return url;
}

/** One signer for all URLs: `getSignedUrl` builds a middleware stack for each, and needs the whole S3 client. */
export function createPresigner(config: StoreConfig, clock: Clock): Presigner {
  const { region, credentials } = config;
  const signer = new SignatureV4({ service: 's3', region, credentials, sha256: Sha256, uriEscapePath: false });
  const { origin, protocol, host, hostname, pathname } = buildBucketUrl(config);

  async function presign({ method, key, query, headers = {}, expiresInSeconds }: UrlRequest): Promise<string> {
    const path = pathname + key;
    const signed = await signer.presign(
      {
        method,
        protocol,
        hostname,
        path,
        query,
        headers: { ...headers, host, 'X-Amz-Content-Sha256': 'UNSIGNED-PAYLOAD' },
      },
      {
        expiresIn: expiresInSeconds,
        signingDate: new Date(clock.now()),
        unhoistableHeaders: new Set(Object.keys(headers)),
      },
    );
    return `${origin}${path}?${buildQueryString(signed.query ?? {})}`;
  }

  return { origin, presign };
}
