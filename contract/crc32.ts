const POLYNOMIAL = 0xedb88320;
/** CRC-32 keeps its polynomials bit-reversed, so the top bit is x^0. */
const ONE = 0x80000000;
const X_TO_THE_8TH = 0x00800000;

function multiply(left: number, right: number): number {
  let product = 0;
  let shifted = right;
  for (let bit = ONE; bit !== 0; bit >>>= 1) {
    if (left & bit) product ^= shifted;
    shifted = (shifted >>> 1) ^ (shifted & 1 ? POLYNOMIAL : 0);
  }
  return product;
}

/** The CRC-32 of two concatenated byte ranges, from the CRC-32 of each. Parts can therefore be hashed in any order. */
export function combineCrc32(first: number, second: number, secondBytes: number): number {
  let shifted = first;
  let power = X_TO_THE_8TH;
  for (let bytes = secondBytes; bytes > 0; bytes = Math.floor(bytes / 2)) {
    if (bytes % 2 === 1) shifted = multiply(shifted, power);
    power = multiply(power, power);
  }
  return (shifted ^ second) >>> 0;
}

export function formatCrc32(crc: number): string {
  return (crc >>> 0).toString(16).padStart(8, '0');
}
