import { createHash, type Hash, hash, randomBytes } from 'node:crypto';
import { crc32 } from 'node:zlib';
import {
  type Algorithm,
  type Checksum,
  createHasher,
  digestBase64,
  findDeclaredAlgorithm,
  getChecksumHeaderName,
  type Hasher,
} from './checksums.ts';
import { createS3Error } from './errors.ts';

type Headers = Record<string, string | undefined>;

export interface DigestOptions {
  /** Of the resulting checksum, if the headers declare none. @default 'CRC32', where S3 uses CRC64NVME */
  algorithm?: Algorithm;
  /** @default false, which gives an opaque ETag */
  hasMd5Etag?: boolean;
}

/** Computes a body's checksum and ETag, and verifies the digests that its headers declare. */
export class Digests {
  crc = 0;
  readonly #headers: Headers;
  readonly #algorithm: Algorithm;
  readonly #hasMd5Etag: boolean;
  readonly #signedSha256: string | undefined;
  readonly #md5: Hash | undefined;
  /** A SHA-256 checksum shares its hasher with the signed payload hash. */
  readonly #hashers = new Map<Algorithm, Hasher>();

  constructor(headers: Headers, { algorithm = 'CRC32', hasMd5Etag = false }: DigestOptions = {}) {
    const payloadHash = headers['x-amz-content-sha256'];
    this.#headers = headers;
    this.#algorithm = findDeclaredAlgorithm(headers) ?? algorithm;
    this.#hasMd5Etag = hasMd5Etag;
    this.#signedSha256 = /^(UNSIGNED-PAYLOAD$|STREAMING-)/.test(payloadHash ?? '') ? undefined : payloadHash;
    if (this.#signedSha256) this.#hashers.set('SHA256', createHasher('SHA256'));
    if (this.#algorithm !== 'CRC32') this.#hashers.set(this.#algorithm, createHasher(this.#algorithm));
    if (hasMd5Etag || headers['content-md5']) this.#md5 = createHash('md5');
  }

  update(chunk: Buffer): void {
    this.crc = crc32(chunk, this.crc);
    this.#md5?.update(chunk);
    for (const hasher of this.#hashers.values()) hasher.update(chunk);
  }

  async verify(trailers: Headers = {}): Promise<{ etag: string; checksum: Checksum }> {
    const values: Partial<Record<Algorithm, string>> = { CRC32: toCrc32Checksum(this.crc).value };
    for (const [algorithm, hasher] of this.#hashers) values[algorithm] = await digestBase64(hasher);
    if (this.#signedSha256 && Buffer.from(this.#signedSha256, 'hex').toString('base64') !== values.SHA256) {
      throw createS3Error('XAmzContentSHA256Mismatch');
    }
    const md5 = this.#md5?.digest();
    const checksum = { algorithm: this.#algorithm, value: values[this.#algorithm] ?? '' };
    const name = getChecksumHeaderName(this.#algorithm);
    if (this.#headers['x-amz-trailer'] && !trailers[name])
      throw createS3Error('MalformedTrailerError', `The body has no ${name} trailer.`);
    assertDigest('Content-MD5', this.#headers['content-md5'], md5?.toString('base64'));
    assertDigest(name, this.#headers[name] ?? trailers[name], checksum.value);
    return { etag: this.#hasMd5Etag ? `"${md5?.toString('hex')}"` : generateOpaqueEtag(), checksum };
  }
}

export function assertDigest(headerName: string, expected: string | undefined, actual: string | undefined): void {
  if (expected && expected !== actual)
    throw createS3Error('BadDigest', `${headerName} is ${expected}, but the checksum of the bytes is ${actual}.`);
}

/** Has the form of a multipart ETag, because clients such as rclone take 32 bare hex digits for an MD5. */
export function generateOpaqueEtag(): string {
  return `"${randomBytes(16).toString('hex')}-1"`;
}

export function computeMultipartEtag(partEtags: string[]): string {
  const partMd5s = partEtags.map((etag) => Buffer.from(etag.slice(1, 33), 'hex'));
  return `"${hash('md5', Buffer.concat(partMd5s))}-${partEtags.length}"`;
}

export function areEtagsEqual(a: string, b: string): boolean {
  return a.replaceAll('"', '') === b.replaceAll('"', '');
}

export function toCrc32Checksum(crc: number): Checksum {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(crc);
  return { algorithm: 'CRC32', value: bytes.toString('base64') };
}
