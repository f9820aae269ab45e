import * as z from 'zod/mini';
import { normalizeFileName, validateFileName } from '../file-names.ts';
import { limits } from '../limits.ts';
import { identifier, matching } from './common.ts';

const fileName = z.string().check(
  z.maxLength(limits.nameBytes, { abort: true, error: `must be at most ${limits.nameBytes} bytes long` }),
  z.overwrite(normalizeFileName),
  z.superRefine((name, context) => {
    const message = validateFileName(name);
    if (message) context.addIssue({ code: 'custom', message });
  }),
);

/** Takes hex in either case or padded base64, and gives lower-case hex. */
function checksum(sizeBytes: number): z.ZodMiniString<string> {
  const hex = `[0-9a-fA-F]{${sizeBytes * 2}}`;
  const base64Chars = Math.ceil((sizeBytes * 4) / 3);
  const base64 = `[A-Za-z0-9+/_-]{${base64Chars}}={${-base64Chars & 3}}`;
  return z.string().check(
    z.trim(),
    z.regex(new RegExp(`^(${hex}|${base64})$`), `must be ${sizeBytes * 2} hex digits, or the same in padded base64`),
    z.overwrite((text) => Buffer.from(text, text.endsWith('=') ? 'base64' : 'hex').toString('hex')),
  );
}

export const crc32 = checksum(4);

const contentType = z.string().check(
  z.overwrite((text) => text.replace(/;.*/s, '').trim().toLowerCase()),
  z.regex(/^([\w!#$&^.+-]{1,127}\/[\w!#$&^.+-]{1,127})?$/, 'must be a media type such as image/png, or empty'),
);

const sizeError = 'must be a whole number of bytes, 0 or more';

export const fileInput = z.strictObject({
  name: fileName,
  size: z.int(sizeError).check(z.gte(0, sizeError)),
  contentType: z.optional(contentType),
  slot: z.optional(identifier),
  sha256: z.optional(checksum(32)),
  crc32: z.optional(crc32),
  multipart: z.optional(z.boolean()),
});

export const generatedId = matching(/^\w{1,64}$/, 'must be an id that Tollgate issued');
