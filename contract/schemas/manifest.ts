import * as z from 'zod/mini';
import { limits, MiB } from '../limits.ts';
import { getManifestKey, getObjectKey, type Manifest } from '../object-keys.ts';
import { integer, listIssues, matching } from './common.ts';
import { generatedId } from './files.ts';

/** About twice what the largest order needs. */
export const MAX_MANIFEST_BYTES: number = 5 * MiB;

const optionalHex = (digitCount: number): z.ZodMiniType<string | undefined> =>
  z.optional(matching(new RegExp(`^[0-9a-f]{${digitCount}}$`), `must be ${digitCount} lower-case hex digits`));

/** Accepts any `name`, so that the bytes stay recoverable. A reader must sanitize it before using it as a path. */
const manifestFile = z.object({
  id: generatedId,
  key: z.string(),
  name: z.string().check(z.minLength(1), z.maxLength(limits.nameBytes)),
  size: integer(0, limits.fileBytes),
  slot: z.optional(z.string()),
  contentType: z.optional(z.string()),
  partSizeBytes: z.optional(integer(1, limits.fileBytes)),
  storedAt: z.optional(z.string()),
  sha256: optionalHex(64),
  crc32: optionalHex(8),
  crc64nvme: optionalHex(16),
  superseded: z.optional(z.boolean()),
});

const manifestSchema: z.ZodMiniType<Manifest> = z.object({
  format: z.literal(1),
  orderId: generatedId,
  accountId: z.string(),
  kind: z.string(),
  set: z.enum(['inputs', 'results']),
  metadata: z.optional(z.record(z.string(), z.unknown())),
  files: z.array(manifestFile),
});

/** Throws unless `json` is a valid manifest for the object `key`. */
export function parseManifest(key: string, json: string): Manifest {
  const value = JSON.parse(json);
  const parsed = manifestSchema.safeParse(value);
  if (!parsed.success) {
    const [issue] = listIssues(parsed.error);
    throw new Error(`${issue?.field || 'manifest'}: ${issue?.message}`);
  }
  const { orderId, set, files } = parsed.data;
  if (key !== getManifestKey(orderId, set)) throw new Error(`Manifest ${key} describes the ${set} of ${orderId}.`);
  const foreignFile = files.find((file) => file.key !== getObjectKey(orderId, file.id));
  if (foreignFile) throw new Error(`File ${foreignFile.id} has the key of another object.`);
  // The schema's copy of `metadata` would lack a key named `__proto__`.
  return { ...parsed.data, ...(value.metadata && { metadata: value.metadata }) };
}
