/** The rules for strings in the settings. They use no schema library, as a function may apply them on a cold start. */

export interface StringRule {
  /** Applied before `isValid`. @default the value is kept */
  normalize?(value: string): string;
  isValid(value: string): boolean;
  message: string;
  /** A valid value, which replaces a CDK token during validation. */
  example: string;
}

/** Shared-secret algorithms are left out: with a public key set, anyone could sign with them. */
export const JWT_ALGORITHMS = [
  'RS256',
  'RS384',
  'RS512',
  'PS256',
  'PS384',
  'PS512',
  'ES256',
  'ES384',
  'ES512',
  'EdDSA',
] as const;

/** Supabase's users can write the first, and Clerk's the second. */
const USER_EDITABLE_CLAIM = /(^|\.)(user_metadata|unsafe_metadata)(\.|$)/;

function isTrustedUrl(value: string): boolean {
  const url = URL.parse(value);
  return url?.protocol === 'https:' || (url?.protocol === 'http:' && ['localhost', '127.0.0.1'].includes(url.hostname));
}

export const stringRules = {
  text: { isValid: (value) => value !== '', message: 'must not be empty', example: 'text' },
  trustedUrl: {
    isValid: isTrustedUrl,
    message: 'must be an https URL, or http on loopback',
    example: 'https://example.com',
  },
  origin: {
    normalize: (value) => value.toLowerCase().replace(/(?<!\*)\/$/, ''),
    isValid: (value) => /^(\*|https?:\/\/[^\s/*?#]+)$/.test(value),
    message: 'must be "*" or an origin such as https://app.example.com',
    example: 'https://example.com',
  },
  extension: {
    normalize: (value) =>
      value
        .trim()
        .toLowerCase()
        .replace(/^\*?\./, ''),
    isValid: (value) => /^[\w+-]+(\.[\w+-]+)*$/.test(value),
    message: 'must be one extension such as "stl"',
    example: 'stl',
  },
  mediaRange: {
    normalize: (value) => value.toLowerCase(),
    isValid: (value) => /^[\w.+-]+\/([\w.+-]+|\*)$/.test(value),
    message: 'must be a type such as "image/png" or "image/*"',
    example: 'image/png',
  },
  unit: {
    isValid: (value) => /^\P{C}{1,32}$/u.test(value),
    message: 'must be a label of 1 to 32 characters, such as "minute"',
    example: 'minute',
  },
  trustedClaim: {
    isValid: (value) => value !== '' && !USER_EDITABLE_CLAIM.test(value),
    message: 'must not be under user_metadata or unsafe_metadata, which users can edit, and must not be empty',
    example: 'sub',
  },
  algorithm: {
    isValid: (value) => JWT_ALGORITHMS.some((algorithm) => algorithm === value),
    message: `must be one of ${JWT_ALGORITHMS.join(', ')}`,
    example: 'RS256',
  },
} satisfies Record<string, StringRule>;

export const normalizeString = (rule: StringRule, value: string): string => rule.normalize?.(value) ?? value;
