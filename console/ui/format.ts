import { formatCount } from '../../client/format.ts';
import type { Order } from '../../client/index.ts';

export const formatCredits = (amount: number): string => formatCount(amount, 'credit');

/** `unit` is the operator's free text, so it is never pluralized. */
export const formatUnitPrice = ({ pricePerUnit = 0, unit = 'unit' }: Pick<Order, 'pricePerUnit' | 'unit'>): string =>
  `${formatCredits(pricePerUnit)} per ${unit}`;

export const sumSizes = (files: { size: number }[]): number => files.reduce((sum, { size }) => sum + size, 0);

export const toSentenceCase = (word: string): string => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase();

/** A prefix long enough to distinguish ids in a list. */
export const abbreviateId = (id: string): string => id.slice(0, 12);
