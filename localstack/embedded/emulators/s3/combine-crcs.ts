import type { Algorithm, Checksum } from './checksums.ts';

/** Polynomials over GF(2), with the constant term in the top bit. */
const CRC_PARAMETERS: Partial<Record<Algorithm, CrcParameters>> = {
  CRC32: { widthBits: 32n, polynomial: 0xedb8_8320n },
  CRC32C: { widthBits: 32n, polynomial: 0x82f6_3b78n },
  CRC64NVME: { widthBits: 64n, polynomial: 0x9a6c_9329_ac4b_c9b5n },
};

interface CrcParameters {
  widthBits: bigint;
  polynomial: bigint;
}

function multiplyPolynomials(a: bigint, b: bigint, { widthBits, polynomial }: CrcParameters): bigint {
  let product = 0n;
  for (let term = 1n << (widthBits - 1n), multiple = b; term > 0n; term >>= 1n) {
    if (a & term) product ^= multiple;
    multiple = (multiple >> 1n) ^ (multiple & 1n ? polynomial : 0n);
  }
  return product;
}

/** Computes x^(8 * sizeBytes). */
function computeShift(sizeBytes: number, parameters: CrcParameters): bigint {
  let shift = 1n << (parameters.widthBits - 1n);
  for (let power = shift >> 8n, exponent = BigInt(sizeBytes); exponent > 0n; exponent >>= 1n) {
    if (exponent & 1n) shift = multiplyPolynomials(shift, power, parameters);
    power = multiplyPolynomials(power, power, parameters);
  }
  return shift;
}

/**
 * Computes the CRC of concatenated parts from theirs: crc(A + B) = crc(A) * x^(bit length of B) + crc(B). Independent
 * of contract/crc32.ts, so that the emulator detects a bug there.
 */
export function combineCrcs(algorithm: Algorithm, parts: { value: string; size: number }[]): Checksum {
  const parameters = CRC_PARAMETERS[algorithm];
  if (!parameters) throw new Error(`algorithm must be a CRC, got ${algorithm}.`);
  const shiftsBySize = new Map<number, bigint>();
  let crc = 0n;
  for (const { value, size } of parts) {
    const shift = shiftsBySize.get(size) ?? computeShift(size, parameters);
    shiftsBySize.set(size, shift);
    crc = multiplyPolynomials(crc, shift, parameters) ^ BigInt(`0x${Buffer.from(value, 'base64').toString('hex')}`);
  }
  const hex = crc.toString(16).padStart(Number(parameters.widthBits / 4n), '0');
  return { algorithm, value: Buffer.from(hex, 'hex').toString('base64') };
}
