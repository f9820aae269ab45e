import { createCipheriv, createDecipheriv, createHash } from 'node:crypto';
import type { Clock } from '../lib/clock.ts';

const ALGORITHM = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;

const deriveKey = (secret: string): Buffer => createHash('sha256').update(`idempotency outcome\n${secret}`).digest();

/** Returns the IV, the authentication tag and the ciphertext, as base64. */
export function encrypt(clock: Clock, secret: string, plaintext: string): string {
  const iv = Buffer.from(clock.nonce(), 'hex').subarray(0, IV_BYTES);
  const cipher = createCipheriv(ALGORITHM, deriveKey(secret), iv);
  const ciphertext = Buffer.concat([cipher.update(plaintext), cipher.final()]);
  return Buffer.concat([iv, cipher.getAuthTag(), ciphertext]).toString('base64');
}

export function decrypt(secret: string, encrypted: string): string {
  const bytes = Buffer.from(encrypted, 'base64');
  const decipher = createDecipheriv(ALGORITHM, deriveKey(secret), bytes.subarray(0, IV_BYTES));
  decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
  return Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString();
}
