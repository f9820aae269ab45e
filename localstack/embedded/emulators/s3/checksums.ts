import { createHash } from 'node:crypto';
import { Crc32, Crc32c, Crc64Nvme } from '@aws-sdk/checksums/crc';
import { createNotImplementedError } from '../errors.ts';
import { createS3Error } from './errors.ts';

export interface Hasher {
  update(chunk: Uint8Array): unknown;
  digest(): Uint8Array | Promise<Uint8Array>;
}

export type ChecksumType = 'FULL_OBJECT' | 'COMPOSITE';

interface AlgorithmDefinition {
  createHasher(): Hasher;
  /** The types that a multipart upload may have. The first is the default. */
  types: [ChecksumType, ...ChecksumType[]];
}

export type Algorithm = 'CRC32' | 'CRC32C' | 'CRC64NVME' | 'SHA1' | 'SHA256';

const ALGORITHMS: Record<Algorithm, AlgorithmDefinition> = {
  CRC32: { createHasher: () => new Crc32(), types: ['COMPOSITE', 'FULL_OBJECT'] },
  CRC32C: { createHasher: () => new Crc32c(), types: ['COMPOSITE', 'FULL_OBJECT'] },
  CRC64NVME: { createHasher: () => new Crc64Nvme(), types: ['FULL_OBJECT'] },
  SHA1: { createHasher: () => createHash('sha1'), types: ['COMPOSITE'] },
  SHA256: { createHasher: () => createHash('sha256'), types: ['COMPOSITE'] },
};

export interface Checksum {
  algorithm: Algorithm;
  /** Base64. A composite checksum ends in `-<part count>`. */
  value: string;
}

const CHECKSUM_HEADER = /^x-amz-checksum-(?!(?:algorithm|mode|type)$)(.+)$/;

export const createHasher = (algorithm: Algorithm): Hasher => ALGORITHMS[algorithm].createHasher();
export const digestBase64 = async (hasher: Hasher): Promise<string> =>
  Buffer.from(await hasher.digest()).toString('base64');
export const getChecksumHeaderName = (algorithm: Algorithm): string => `x-amz-checksum-${algorithm.toLowerCase()}`;
export const getChecksumType = ({ value }: Checksum): ChecksumType =>
  value.includes('-') ? 'COMPOSITE' : 'FULL_OBJECT';

export function parseAlgorithm(name: string): Algorithm {
  const algorithm = name.toUpperCase();
  if (!Object.hasOwn(ALGORITHMS, algorithm)) throw createNotImplementedError(`${algorithm} checksums`);
  return algorithm as Algorithm;
}

export function parseChecksumType(algorithm: Algorithm, name: string | undefined): ChecksumType {
  const { types } = ALGORITHMS[algorithm];
  const type = name ? types.find((allowed) => allowed === name) : types[0];
  if (type) return type;
  throw createS3Error(
    'InvalidRequest',
    `x-amz-checksum-type must be ${types.join(' or ')} for ${algorithm}, got ${name}.`,
  );
}

/** The algorithm of the checksum that a request carries, in a header or in a trailer. */
export function findDeclaredAlgorithm(headers: Record<string, string | undefined>): Algorithm | undefined {
  const names = [...Object.keys(headers), headers['x-amz-trailer']?.toLowerCase() ?? ''];
  const [algorithm, otherAlgorithm] = names.flatMap((name) => CHECKSUM_HEADER.exec(name)?.[1] ?? []);
  if (otherAlgorithm) throw createS3Error('InvalidRequest', 'Expecting a single x-amz-checksum- header.');
  return algorithm ? parseAlgorithm(algorithm) : undefined;
}

export async function computeCompositeChecksum(algorithm: Algorithm, partValues: string[]): Promise<Checksum> {
  const hasher = createHasher(algorithm);
  for (const value of partValues) hasher.update(Buffer.from(value, 'base64'));
  return { algorithm, value: `${await digestBase64(hasher)}-${partValues.length}` };
}

export function buildChecksumHeaders(checksum?: Checksum): Record<string, string> {
  if (!checksum) return {};
  return {
    [getChecksumHeaderName(checksum.algorithm)]: checksum.value,
    'x-amz-checksum-type': getChecksumType(checksum),
  };
}

export function buildChecksumElements(checksum?: Checksum): Record<string, string> {
  return checksum ? { [`Checksum${checksum.algorithm}`]: checksum.value, ChecksumType: getChecksumType(checksum) } : {};
}
