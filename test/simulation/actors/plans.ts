import { MiB } from '../../../contract/limits.ts';
import type { SeededRandom } from '../engine/random.ts';

/** The model computes prices and retention from these values, independently of the handlers. */
export const KINDS = {
  default: { price: 2, pricePerFile: 1, processingSeconds: 1800 },
  brief: { price: 1, pricePerFile: 0, processingSeconds: 1800, retentionDays: 0, maxAttempts: 1 },
  metered: {
    price: 1,
    pricePerFile: 0,
    processingSeconds: 1800,
    pricePerUnit: 2,
    unit: 'minute',
    cancelBeforeClaim: true,
  },
  inspected: { price: 1, pricePerFile: 0, processingSeconds: 1800, pricePerUnit: 2, inspect: true, maxAttempts: 3 },
  transient: { price: 1, pricePerFile: 1, processingSeconds: 1800, deleteAfterDays: 1 },
};

export const SETTINGS = {
  kinds: KINDS,
  replication: { maxAttempts: 4 },
  uploadUrlSeconds: 120,
  orderExpirySeconds: 900,
};

/** Uploaded in three parts, and too large for a single-request copy through Lambda. */
export const LARGE_FILE = { size: 16 * MiB + 1, multipart: true, checksum: 'crc32' };

export function createRandomFilePlan(random: SeededRandom) {
  if (random.nextBoolean(0.001)) return LARGE_FILE;
  const multipart = random.nextBoolean(0.2);
  const checksum = random.pickItem([undefined, 'crc32', multipart ? 'crc32' : 'sha256']);
  return { size: random.nextBoolean(0.03) ? 0 : random.nextInt(8, 200), multipart, checksum };
}

/** The worker's behaviour for one delivery of a job. */
export function createRandomJobPlan(random: SeededRandom) {
  const claims = random.nextBoolean(0.6);
  return {
    claims,
    heartbeats: claims && random.nextBoolean(0.2),
    results: claims && random.nextBoolean(0.4) ? [createRandomFilePlan(random)] : [],
    refundAmounts: random.pickItem([[], [], [], [random.nextInt(1, 4)], [2, 3]]),
    prefer: random.pickItem(['primary', 'replica']),
    outcomes: random.pickItem([
      ...Array(4).fill(['completeOrder']),
      ...Array(2).fill(['failOrder']),
      ['completeOrder', 'failOrder'],
      ['failOrder', 'failOrder'],
      [],
    ]),
  };
}

function createRandomInspectionPlan(random: SeededRandom) {
  return {
    units: random.pickItem([undefined, undefined, 1, 10]),
    maxPrice: random.pickItem([undefined, undefined, 5, 100]),
    acceptsPrice: random.nextBoolean(0.7),
    hasInvalidFile: random.nextBoolean(0.25),
    /** How each attempt at the inspection ends. Later ones report a verdict. */
    attemptOutcomes: Array.from({ length: random.pickItem([0, 0, 0, 1, 3]) }, () =>
      random.pickItem(['abandon', 'error', 'shutdown']),
    ),
  };
}

/** A customer's actions on one order. Those in `race` start within 80 ms of each other. */
export function createRandomOrderPlan(random: SeededRandom) {
  // More than 90 files take more than one transaction to create.
  const fileCount = random.nextBoolean(0.001) ? 95 : random.pickItem([1, 1, 1, 1, 2, 2, 3]);
  const sampleActions = (probabilities: Record<string, number>) =>
    Object.keys(probabilities).filter((action) => random.nextBoolean(probabilities[action]));
  const autoConfirm = random.nextBoolean(0.3);
  const kind = random.pickItem([
    ...Array(5).fill('default'),
    ...Array(3).fill('metered'),
    'brief',
    'transient',
    'inspected',
    'inspected',
  ]);
  return {
    kind,
    ...(kind === 'metered' && { units: random.nextInt(1, 4), usedUnits: random.pickItem([undefined, 0, 1, 2, 5]) }),
    ...(kind === 'inspected' && createRandomInspectionPlan(random)),
    autoConfirm,
    files: Array.from({ length: fileCount }, () => createRandomFilePlan(random)),
    createsTwice: random.nextBoolean(0.1),
    before: sampleActions({
      waitForUrlExpiry: 0.05,
      confirmOnce: 0.1,
      replaceFile: 0.06,
      replaceTwice: 0.02,
      waive: kind === 'inspected' ? 0 : 0.02,
    }),
    race: [
      ...sampleActions({
        confirm: autoConfirm ? 0.3 : 0.9,
        confirmOnce: 0.3,
        cancel: 0.12,
        delete: 0.08,
        replaceFile: 0.12,
      }),
      ...sampleActions({ overwriteFiles: 0.2, callAsOtherAccount: 0.2, readOrder: 0.2 }),
    ],
    uploadsInRace: random.nextBoolean(0.2),
    abandonsUploads: random.nextBoolean(0.04),
    after: sampleActions({
      cancel: 0.05,
      waitRandomly: 0.7,
      refund: 0.1,
      readOrder: 0.1,
      delete: 0.2,
      repeatCreate: 0.1,
      callAsOtherAccount: 0.05,
    }),
    putsAfterDeletion: random.nextBoolean(0.6),
  };
}
