import { optionalEnvironmentNames } from '../../contract/topology.ts';
import { getErrorName } from '../lib/errors.ts';
import { memoizeAsync } from '../lib/memoize.ts';
import type { AwsContext } from './context.ts';

/** A Secrets Manager secret whose value is an API key. */
export interface KeySecret {
  role: 'admin' | 'worker';
  /** `key` is undefined if the secret has been deleted. */
  read(): Promise<{ key?: string; readAt: number }>;
}

/** Picks up a rotation quickly, and rate-limits the reads that invalid credentials cause. */
const MIN_READ_INTERVAL_MS = 1000;
/** The second is returned for a secret that is scheduled for deletion. */
const DELETED_SECRET_ERRORS = ['ResourceNotFoundException', 'InvalidRequestException'];

async function readKey(aws: AwsContext, secretId: string): ReturnType<KeySecret['read']> {
  const readAt = aws.clock.now();
  const { readSecret } = await import('./secret.ts');
  try {
    return { key: (await readSecret(aws, secretId)).trim(), readAt };
  } catch (error) {
    if (DELETED_SECRET_ERRORS.includes(getErrorName(error))) return { readAt };
    throw error;
  }
}

/** The secrets that this function's environment names. The Secrets Manager client is loaded on the first read. */
export function listKeySecrets(aws: AwsContext): KeySecret[] {
  return (['admin', 'worker'] as const).flatMap((role) => {
    const secretId = aws.env[optionalEnvironmentNames[`${role}KeySecret`]];
    return secretId ? { role, read: memoizeAsync(aws.clock, () => readKey(aws, secretId), MIN_READ_INTERVAL_MS) } : [];
  });
}
