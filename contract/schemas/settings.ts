import * as z from 'zod/mini';
import {
  DEFAULT_INSPECTION_SECONDS,
  DEFAULT_JOB_ATTEMPTS,
  DEFAULT_PROCESSING_SECONDS,
  DEFAULT_RETRY_DELAY_SECONDS,
  GiB,
  limits,
} from '../limits.ts';
import type { Settings } from '../settings.ts';
import { JWT_ALGORITHMS, normalizeString, type StringRule, stringRules } from '../string-rules.ts';
import { identifier, integer, listIssues } from './common.ts';

const DAY_SECONDS = 86_400;
const MAX_DAYS = 36_500;
const SQS_VISIBILITY_SECONDS = 43_200;
const SIGNED_URL_SECONDS = 7 * DAY_SECONDS;

const integerWithDefault = (min: number, max: number, value: number): z.ZodMiniDefault<z.ZodMiniInt> =>
  z._default(integer(min, max), value);

/** Normalizes last, so that an error quotes the value as it was written. */
const buildStringSchema = (rule: StringRule): z.ZodMiniString<string> =>
  z.string().check(
    z.refine((value) => rule.isValid(normalizeString(rule, value)), { error: rule.message, abort: true }),
    z.overwrite((value) => normalizeString(rule, value)),
  );

const text = buildStringSchema(stringRules.text);
const httpUrl = z.url({ protocol: /^https?$/, error: 'must be an http or https URL' });
const trustedUrl = buildStringSchema(stringRules.trustedUrl);
const trustedClaim = buildStringSchema(stringRules.trustedClaim);
const origin = buildStringSchema(stringRules.origin);
const extension = buildStringSchema(stringRules.extension);
const mediaRange = buildStringSchema(stringRules.mediaRange);

const typeRules = {
  extensions: z.optional(z.array(extension).check(z.minLength(1))),
  contentTypes: z.optional(z.array(mediaRange).check(z.minLength(1))),
};

const slot = z.strictObject({
  ...typeRules,
  required: z._default(z.boolean(), true),
  maxFiles: integerWithDefault(1, limits.filesPerOrder, 1),
});

export const kind = z.strictObject({
  ...typeRules,
  price: integer(0, limits.amount),
  pricePerFile: integerWithDefault(0, limits.amount, 0),
  pricePerGiB: integerWithDefault(0, limits.amount, 0),
  pricePerUnit: integerWithDefault(0, limits.amount, 0),
  unit: z.optional(buildStringSchema(stringRules.unit)),
  maxFiles: integerWithDefault(1, limits.filesPerOrder, limits.filesPerOrder),
  maxBytes: integerWithDefault(0, limits.filesPerOrder * limits.fileBytes, 100 * GiB),
  slots: z._default(z.record(identifier, slot), {}),
  processingSeconds: integerWithDefault(1, 365 * DAY_SECONDS, DEFAULT_PROCESSING_SECONDS),
  maxAttempts: integerWithDefault(1, 1000, DEFAULT_JOB_ATTEMPTS),
  retryDelaySeconds: integerWithDefault(1, limits.retryDelaySeconds, DEFAULT_RETRY_DELAY_SECONDS),
  inspect: z._default(z.boolean(), false),
  inspectionSeconds: integerWithDefault(1, 365 * DAY_SECONDS, DEFAULT_INSPECTION_SECONDS),
  maxInspections: integerWithDefault(1, 1000, 20),
  retentionDays: z.optional(integer(0, MAX_DAYS)),
  deleteAfterDays: z.optional(integer(0, MAX_DAYS)),
  cancelBeforeClaim: z._default(z.boolean(), false),
});

const replication = z.strictObject({
  baseDelaySeconds: integerWithDefault(1, SQS_VISIBILITY_SECONDS / 2, 10),
  maxDelaySeconds: integerWithDefault(1, SQS_VISIBILITY_SECONDS / 2, 3600),
  maxAttempts: integerWithDefault(1, 1000, 15),
  maxConcurrency: integerWithDefault(1, 1000, 10),
});

const replica = z
  .strictObject({
    endpoint: z.optional(httpUrl),
    region: z.optional(text),
    bucket: z.optional(text),
    forcePathStyle: z.optional(z.boolean()),
  })
  .check(
    z.refine(({ endpoint, bucket }) => !endpoint || bucket, { path: ['bucket'], error: 'is needed with endpoint' }),
  );

const audiences = z.pipe(
  z.union([text, z.array(text).check(z.minLength(1))], 'must be a string or a non-empty list of strings'),
  z.transform((value) => [value].flat()),
);

const jwt = z.strictObject({
  issuer: trustedUrl,
  audience: audiences,
  allowMissingAudience: z._default(z.boolean(), false),
  allowAnonymous: z._default(z.boolean(), false),
  allowPending: z._default(z.boolean(), false),
  jwksUrl: z.optional(trustedUrl),
  accountClaim: z._default(trustedClaim, 'sub'),
  staffClaim: z.optional(trustedClaim),
  staffValue: z.optional(text),
  algorithms: z._default(z.array(z.enum(JWT_ALGORITHMS)).check(z.minLength(1)), ['RS256', 'ES256', 'EdDSA']),
});

const settings = z.strictObject({
  kinds: z.prefault(
    z.record(identifier, kind).check(z.refine((kinds) => Object.keys(kinds).length > 0, 'must name a kind')),
    { default: { price: 1 } },
  ),
  replication: z.prefault(replication, {}),
  replica: z.prefault(replica, {}),
  jwt: z.optional(jwt),
  signupCredits: integerWithDefault(0, limits.amount, 0),
  signupCreditDays: z.optional(integer(1, MAX_DAYS)),
  uploadUrlSeconds: integerWithDefault(1, SIGNED_URL_SECONDS, 900),
  downloadUrlSeconds: integerWithDefault(1, SIGNED_URL_SECONDS, 900),
  orderExpirySeconds: integerWithDefault(1, 365 * DAY_SECONDS, DAY_SECONDS),
  sweepSeconds: integerWithDefault(1, 3600, 60),
  maxOpenOrders: integerWithDefault(1, 1_000_000, 1000),
  maxOpenBytes: integerWithDefault(0, limits.filesPerOrder * limits.fileBytes, 200 * GiB),
  maxUnfundedBytes: integerWithDefault(0, limits.filesPerOrder * limits.fileBytes, GiB),
  maxUnpaidInspectionsPerDay: integerWithDefault(1, 1_000_000, 200),
  corsOrigins: z._default(z.array(origin), []),
  allowLoopbackWebhooks: z._default(z.boolean(), false),
});

export class SettingsError extends Error {
  override readonly name = 'SettingsError';
  readonly problems: string[];

  constructor(problems: string[]) {
    super(`The settings are not valid:\n${problems.map((problem) => `  ${problem}`).join('\n')}`);
    this.problems = problems;
  }
}

/** Fills in the defaults, or throws a `SettingsError` with every problem at once. */
export function resolveSettings(input: unknown): Settings {
  const parsed = settings.safeParse(input, { reportInput: true });
  if (parsed.success) return parsed.data;
  throw new SettingsError(
    listIssues(parsed.error).map(({ field, message, value }) => {
      const received =
        value === undefined || (value && typeof value === 'object') ? '' : ` (received ${JSON.stringify(value)})`;
      return `${field || 'settings'}: ${message}${received}`;
    }),
  );
}
