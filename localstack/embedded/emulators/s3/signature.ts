import { createHash, createHmac, type Hash, type Hmac } from 'node:crypto';
import { getCanonicalHeaders, SignatureV4 } from '@smithy/signature-v4';
import { createS3Error } from './errors.ts';
import type { S3Request } from './request.ts';
import { computeSignatureV2 } from './signature-v2.ts';

export interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
}

type Bytes = string | ArrayBuffer | ArrayBufferView;

class Sha256 {
  readonly #hash: Hash | Hmac;

  constructor(secret?: Bytes) {
    this.#hash = secret ? createHmac('sha256', secret as string | Uint8Array) : createHash('sha256');
  }

  update(data: Bytes): void {
    this.#hash.update(data as string | Uint8Array);
  }

  async digest(): Promise<Uint8Array> {
    return this.#hash.digest();
  }
}

export class Signer extends SignatureV4 {
  readonly #secretAccessKey: string;

  constructor(region: string, credentials: Credentials) {
    super({ service: 's3', region, credentials, sha256: Sha256, uriEscapePath: false });
    this.#secretAccessKey = credentials.secretAccessKey;
  }

  computeSignatureV2(call: S3Request): string {
    return computeSignatureV2(call, this.#secretAccessKey);
  }

  /** Computes the signature that the request must have. */
  async computeSignature(call: S3Request, signatureFields: SignatureFields, scope: string): Promise<string> {
    const headers = Object.fromEntries(signatureFields.signedHeaders.map((name) => [name, call.headers[name] ?? '']));
    const query = call.query as Record<string, string>;
    const request = { method: call.request.method ?? '', protocol: '', hostname: '', path: call.path, query, headers };
    const canonicalHeaders = getCanonicalHeaders(request, undefined, new Set(signatureFields.signedHeaders));
    const canonical = this.createCanonicalRequest(request, canonicalHeaders, signatureFields.payloadHash);
    const toSign = await this.createStringToSign(signatureFields.date, scope, canonical, 'AWS4-HMAC-SHA256');
    return this.sign(toSign, { signingDate: new Date(parseDate(signatureFields.date)) });
  }
}

interface SignatureFields {
  credential: string;
  signedHeaders: string[];
  signature: string;
  date: string;
  payloadHash: string;
}

const MAX_URL_SECONDS = 7 * 24 * 3600;

function parseDate(date: string): number {
  return Date.parse(date.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)/, '$1-$2-$3:$4:'));
}

function parseHeaderSignature({ headers }: S3Request): SignatureFields {
  const getField = (name: string): string => headers.authorization?.match(`${name}=([^, ]+)`)?.[1] ?? '';
  return {
    credential: getField('Credential'),
    signedHeaders: getField('SignedHeaders').split(';'),
    signature: getField('Signature'),
    date: headers['x-amz-date'] ?? '',
    payloadHash: headers['x-amz-content-sha256'] ?? '',
  };
}

function parseQuerySignature({ query, now }: S3Request): SignatureFields {
  const date = query['X-Amz-Date'] ?? '';
  const seconds = Number(query['X-Amz-Expires']);
  if (!query['X-Amz-Signature']) throw createS3Error('AccessDenied');
  if (!(seconds <= MAX_URL_SECONDS)) throw createS3Error('AuthorizationQueryParametersError');
  if (now() > parseDate(date) + seconds * 1000) throw createS3Error('AccessDenied', 'Request has expired');
  return {
    credential: query['X-Amz-Credential'] ?? '',
    signedHeaders: (query['X-Amz-SignedHeaders'] ?? '').split(';'),
    signature: query['X-Amz-Signature'],
    date,
    payloadHash: 'UNSIGNED-PAYLOAD',
  };
}

function getSigner(signers: Map<string, Signer>, accessKeyId: string): Signer {
  const signer = signers.get(accessKeyId);
  if (!signer) throw createS3Error('InvalidAccessKeyId');
  return signer;
}

function authenticateV2(call: S3Request, signer: Signer): void {
  if (!(call.now() <= Number(call.query.Expires) * 1000)) throw createS3Error('AccessDenied', 'Request has expired');
  if (call.query.Signature !== signer.computeSignatureV2(call)) throw createS3Error('SignatureDoesNotMatch');
}

/** Ignores clock skew, because clients sign with the system time and the server's clock may be injected. */
export async function authenticate(call: S3Request, signers: Map<string, Signer>): Promise<void> {
  if (call.query.AWSAccessKeyId) return authenticateV2(call, getSigner(signers, call.query.AWSAccessKeyId));
  const isHeaderSigned = call.headers.authorization !== undefined;
  const signatureFields = isHeaderSigned ? parseHeaderSignature(call) : parseQuerySignature(call);
  const [accessKeyId = ''] = signatureFields.credential.split('/');
  const scope = `${signatureFields.date.slice(0, 8)}/${call.region}/s3/aws4_request`;
  if (signatureFields.credential !== `${accessKeyId}/${scope}` || Number.isNaN(parseDate(signatureFields.date))) {
    throw createS3Error(isHeaderSigned ? 'AuthorizationHeaderMalformed' : 'AuthorizationQueryParametersError');
  }
  const signer = getSigner(signers, accessKeyId);
  const mustBeSigned = Object.keys(call.headers).filter((name) => name === 'host' || name.startsWith('x-amz-'));
  const unsigned = mustBeSigned.filter((name) => !signatureFields.signedHeaders.includes(name));
  if (unsigned.length > 0) throw createS3Error('AccessDenied', `Headers were not signed: ${unsigned.join(', ')}`);
  if (signatureFields.signature !== (await signer.computeSignature(call, signatureFields, scope)))
    throw createS3Error('SignatureDoesNotMatch');
}
