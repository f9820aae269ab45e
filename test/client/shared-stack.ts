import type { TestProject } from 'vitest/node';
import { startTestStack } from '../support/stack.ts';

export const kinds = {
  default: { price: 1 },
  scan: { price: 3, slots: { upper: { extensions: ['stl'] }, lower: { extensions: ['stl'] } } },
  metered: { price: 1, pricePerUnit: 2, unit: 'minute', cancelBeforeClaim: true },
  inspected: { price: 1, pricePerUnit: 2, unit: 'minute', inspect: true, maxAttempts: 1 },
  media: { price: 1, contentTypes: ['image/*', 'video/*'] },
};

/** A global setup: one stack serves every file of the project that needs no settings of its own. */
export async function setup(project: TestProject) {
  const { stop, kill: _, ...stack } = await startTestStack({ settings: { kinds } });
  project.provide('sharedStack', stack);
  return stop;
}
