import { KINDS } from './actors/plans.ts';
import { SECOND } from './engine/scheduler.ts';
import type { Flow } from './flow.ts';

/** Declared at 1, and measured at 5. */
const INSPECTED = { kind: 'inspected' };

export const INSPECTION_FLOWS: Record<string, Flow> = {
  'inspect, and autoConfirm within maxPrice': {
    crashTargets: ['ingest', 'claimInspection', 'reportInspection'],
    plan: { ...INSPECTED, maxPrice: 5, autoConfirm: true, race: [] },
    expectedStatus: 'COMPLETED',
  },
  'replace a rejected file, and accept the measured price': {
    crashTargets: ['confirmOrder', 'editFiles'],
    plan: {
      ...INSPECTED,
      hasInvalidFile: true,
      acceptsPrice: true,
      inspectionMs: 100,
      race: ['confirm'],
      after: ['waitForSweep', 'confirm', 'waitForSweep', 'confirm'],
    },
    expectedStatus: 'COMPLETED',
  },
  'leave a measured price unaccepted': {
    crashTargets: [],
    plan: { ...INSPECTED, autoConfirm: true },
    expectedStatus: 'EXPIRED',
  },
  'edit during an inspection': {
    crashTargets: [],
    plan: {
      ...INSPECTED,
      maxPrice: 100,
      autoConfirm: true,
      inspectionMs: 10 * SECOND,
      race: ['waitForClaim'],
      after: ['replaceFile'],
    },
    expectedStatus: 'COMPLETED',
  },
  'release an inspection, abandon it, and pass it': {
    crashTargets: ['releaseLease', 'deliver'],
    plan: { ...INSPECTED, maxPrice: 5, autoConfirm: true, attemptOutcomes: ['error', 'shutdown', 'abandon'], race: [] },
    settings: { kinds: { ...KINDS, inspected: { ...KINDS.inspected, maxAttempts: 10 } } },
    expectedStatus: 'COMPLETED',
  },
  'exhaust the attempts at an inspection': {
    crashTargets: [],
    plan: { ...INSPECTED, maxPrice: 100, autoConfirm: true, attemptOutcomes: ['error', 'error', 'error'] },
    expectedStatus: 'EXPIRED',
  },
};
