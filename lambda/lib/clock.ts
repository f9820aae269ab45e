import { randomBytes } from 'node:crypto';
import { setTimeout } from 'node:timers/promises';

/** Time and randomness are injected, so that a test can replay a run from a seed. */
export interface Clock {
  now(): number;
  sleep(ms: number): Promise<void>;
  /** From 0 up to, not including, 1. */
  random(): number;
  /** 128 unguessable bits, as hex. */
  nonce(): string;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (ms) => setTimeout(ms),
  random: () => Math.random(),
  nonce: () => randomBytes(16).toString('hex'),
};

export const SECOND_MS = 1000;
export const HOUR_MS: number = 3600 * SECOND_MS;
export const DAY_MS: number = 24 * HOUR_MS;

export function toIsoString(ms: number): string;
export function toIsoString(ms: number | undefined): string | undefined;
export function toIsoString(ms: number | undefined): string | undefined {
  return ms === undefined ? undefined : new Date(ms).toISOString();
}
