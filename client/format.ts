// Shared by the CLI, the console and the Uppy plugin. The browser client does not import it.

import type { JobProgress } from '../contract/types/orders.ts';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export const formatNumber = (value: number): string => value.toLocaleString('en');

export const formatCount = (count: number, noun: string): string =>
  `${formatNumber(count)} ${noun}${count === 1 ? '' : 's'}`;

/** Rounds down, so that only a finished job shows 100%. The epsilon absorbs the error of products such as 0.29 * 100. */
export const formatJobProgress = ({ fraction, message }: JobProgress): string =>
  `${Math.floor(fraction * 100 + 1e-9)}%${message ? `, ${message}` : ''}`;

export function formatBytes(bytes: number): string {
  const power = Math.max(
    UNITS.findLastIndex((_, index) => bytes >= 1024 ** index),
    0,
  );
  return `${formatNumber(Number((bytes / 1024 ** power).toFixed(1)))} ${UNITS[power]}`;
}

export function formatDuration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}
