import type { Settings } from '../../contract/settings.ts';
import type { RowKey } from '../../contract/table.ts';
import { getShard } from '../aws/listing.ts';
import { SECOND_MS } from '../lib/clock.ts';

/**
 * The partitions of the due index. These strings are stored: `upkeep` holds maintenance tasks, and `parked` the tasks
 * that are suspended during a store outage.
 */
export type TaskType =
  'outbox' | 'payment' | 'erasure' | 'waiting' | 'order' | 'copy' | 'upkeep' | 'delivery' | 'parked';

export interface DueKeys {
  duePk?: string;
  dueAt?: number;
}

export type DueRow = RowKey & DueKeys;

export const NOT_DUE: DueKeys = { duePk: undefined, dueAt: undefined };

export const buildDueKeys = (type: TaskType, id: string, dueAt: number): DueKeys => ({
  duePk: getShard(type, id),
  dueAt,
});

export const isSuspended = (row: DueKeys): boolean => row.duePk?.startsWith('parked#') ?? false;

/** How long after its message is sent a task becomes overdue, and `sweep` assumes that the message was lost. */
export const getGraceMs = (settings: Settings): number => Math.max(5, 2 * settings.sweepSeconds) * SECOND_MS;
