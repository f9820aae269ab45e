import { normalizeFileName } from '../../contract/file-names.ts';
import { KiB } from '../../contract/limits.ts';
import type { Order, OrderInput } from '../../contract/types/orders.ts';
import { parseJson, toCanonicalJson } from '../json.ts';
import { mapConcurrently } from '../semaphore.ts';
import type { LocalFile, UploadContext } from '../upload/context.ts';
import { READ_CONCURRENCY } from '../upload/declare.ts';
import type { Fingerprint } from './resume.ts';

export const DEFAULT_KIND = 'default';

const SAMPLE_COUNT = 16;
const SAMPLE_BYTES: number = 4 * KiB;
/** 64 bits keep an entry of 1,000 files under 20 kB. */
const SHORT_DIGEST_CHARS = 16;

/** A JWT changes at every refresh, so its issuer and subject identify the user. Any other credential identifies itself. */
export function getUserId(credential = ''): unknown {
  const [, payload] = /^\s*[\w-]+\.([\w-]{2,})\.[\w-]*\s*$/.exec(credential) ?? [];
  if (!payload || payload.length % 4 === 1) return credential;
  const claims = parseJson(atob(payload.replaceAll('-', '+').replaceAll('_', '/'))) as Record<string, unknown> | null;
  return claims?.sub ? [claims.iss, claims.sub] : credential;
}

/** A multipart file is sampled, because a full read would delay its first byte. The order's CRC32 verifies it later. */
async function sampleContent(context: UploadContext, { source, crc32 }: LocalFile): Promise<unknown> {
  if (source.size <= context.multipartAboveBytes) return crc32;
  const sizeBytes = Math.min(SAMPLE_BYTES, source.size);
  const stride = (source.size - sizeBytes) / (SAMPLE_COUNT - 1);
  const samples: number[] = [];
  for (let index = 0; index < SAMPLE_COUNT; index++) {
    samples.push(
      await context.runStep((signal) => source.computeCrc32({ start: Math.round(index * stride), sizeBytes }, signal)),
    );
  }
  return samples;
}

/** What tells one job from another that has the same files. The server trims the reference. */
export const getLabels = ({ metadata, reference }: Order | OrderInput): string =>
  toCanonicalJson([metadata ?? {}, reference?.trim() ?? '']);

/** Independent of the order of the files, their modification times, `maxPrice`, `autoConfirm`, `draft` and `confirm`. */
export async function createFingerprint(
  context: UploadContext,
  input: OrderInput,
  scope: string,
): Promise<Fingerprint> {
  const computeDigest = async (value: unknown): Promise<string> =>
    (await context.hashText(toCanonicalJson([scope, value]))).slice(0, SHORT_DIGEST_CHARS);
  const descriptors = await mapConcurrently(READ_CONCURRENCY, context.files, async (file) => {
    const { size, slot, contentType, path } = file.source;
    const name = normalizeFileName(file.source.name).normalize();
    const content = [name.split('/').at(-1), size, await sampleContent(context, file)];
    return { content, declaration: JSON.stringify([content, name, slot, contentType]), location: path ?? name };
  });
  const declarations = descriptors.map(({ declaration }) => declaration).sort();
  return {
    scope,
    request: await context.hashText(
      toCanonicalJson([input.accountId, input.kind ?? DEFAULT_KIND, getLabels(input), declarations, input.units]),
    ),
    account: await computeDigest(input.accountId),
    metadata: await computeDigest(getLabels(input)),
    files: await Promise.all(descriptors.map(({ content }) => computeDigest(content))),
    location: descriptors.length === 1 ? await computeDigest(descriptors[0]?.location) : undefined,
  };
}

/** The store names under which format 1 kept a bare key for this submission, with each value of `autoConfirm`. */
export function listFormat1Names(context: UploadContext, input: OrderInput, scope?: string): Promise<string[]> {
  const { accountId, kind, draft, metadata, files } = input;
  const identities = context.files.map(({ source }, index) => files[index]?.multipart && source.identity);
  return Promise.all(
    [...new Set([input.autoConfirm, undefined, true, false])].map((autoConfirm) =>
      context.hashText(
        JSON.stringify([context.api.url, scope, { accountId, kind, autoConfirm, draft, metadata, files }, identities]),
      ),
    ),
  );
}

function countSharedFiles(earlier: Fingerprint, current: Fingerprint): number {
  const unmatched = Map.groupBy(earlier.files, (file) => file);
  return current.files.filter((file) => unmatched.get(file)?.pop()).length;
}

/**
 * How `current` relates to an unfinished submission. `same-files`: only options differ. `revision`: the labels are equal,
 * and either at least half of the smaller file set is unchanged, or the only file has new content at the same location.
 * Equal names are not sufficient, because the orders of one kind usually share them.
 */
export function getRelation(earlier: Fingerprint, current: Fingerprint): 'same-files' | 'revision' | 'unrelated' {
  if (earlier.account !== current.account) return 'unrelated';
  const sharedCount = countSharedFiles(earlier, current);
  const fileCounts = [earlier.files.length, current.files.length];
  if (sharedCount > 0 && sharedCount === Math.max(...fileCounts)) return 'same-files';
  if (earlier.metadata !== current.metadata) return 'unrelated';
  const isMostlyShared = sharedCount > 0 && 2 * sharedCount >= Math.min(...fileCounts);
  return isMostlyShared || (current.location && current.location === earlier.location) ? 'revision' : 'unrelated';
}
