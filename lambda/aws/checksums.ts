import { VerificationError } from '../lib/errors.ts';

/** Strongest first. */
const ALGORITHMS = { sha256: 'SHA256', crc64nvme: 'CRC64NVME', crc32: 'CRC32' } as const;
type ChecksumName = keyof typeof ALGORITHMS;
type Algorithm = (typeof ALGORITHMS)[ChecksumName];
const CHECKSUM_NAMES = Object.keys(ALGORITHMS) as ChecksumName[];

/** Of a whole object, as hex. */
export type Checksums = Partial<Record<ChecksumName, string>>;
type ChecksumFields = Partial<Record<`Checksum${Algorithm}`, string>>;

export type Comparison = 'equal' | 'different' | 'unknown';

export const hexToBase64 = (hex: string): string => Buffer.from(hex, 'hex').toString('base64');

export function selectStrongestChecksum(
  checksums: Checksums,
): { algorithm: Algorithm; field: ChecksumFields } | undefined {
  const name = CHECKSUM_NAMES.find((candidate) => checksums[candidate]);
  return (
    name && {
      algorithm: ALGORITHMS[name],
      field: { [`Checksum${ALGORITHMS[name]}`]: hexToBase64(checksums[name] ?? '') },
    }
  );
}

export const hasChecksum = (source: Checksums): boolean => CHECKSUM_NAMES.some((name) => source[name]);

export function pickChecksums(source: Checksums): Checksums {
  return Object.fromEntries(CHECKSUM_NAMES.filter((name) => source[name]).map((name) => [name, source[name]]));
}

/** The whole-object checksums in a store's response. */
export function parseChecksums(response: ChecksumFields): Checksums {
  const checksums: Checksums = {};
  for (const name of CHECKSUM_NAMES) {
    const value = response[`Checksum${ALGORITHMS[name]}`];
    // A value that ends in "-N" is a composite checksum, which depends on the part boundaries.
    if (value && !value.includes('-')) checksums[name] = Buffer.from(value, 'base64').toString('hex');
  }
  return checksums;
}

const findMismatch = (a: Checksums, b: Checksums): ChecksumName | undefined =>
  CHECKSUM_NAMES.find((name) => a[name] && b[name] && a[name] !== b[name]);

export function compareChecksums(a: Checksums, b: Checksums): Comparison {
  if (findMismatch(a, b)) return 'different';
  return CHECKSUM_NAMES.some((name) => a[name] && b[name]) ? 'equal' : 'unknown';
}

/** `subject` names the object in the error message. */
export function assertChecksumsMatch(subject: string, expected: Checksums, actual: Checksums): void {
  const name = findMismatch(expected, actual);
  if (name)
    throw new VerificationError(`${name} mismatch for ${subject}: expected ${expected[name]}, got ${actual[name]}.`);
}
