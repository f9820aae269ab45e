import { randomBytes } from 'node:crypto';
import type { Kind, TypeRules } from '../../../../contract/settings.ts';
import { CliError } from '../../../errors.ts';
import type { SampleFile } from './context.ts';

const SAMPLE_BYTES = 1024;

type NamedKind = Kind & { name: string };

const getRequiredSlots = (kind: Kind): [string, TypeRules][] =>
  Object.entries(kind.slots).filter(([, slot]) => slot.required);

export function selectKind(kinds: NamedKind[], requestedName?: string): NamedKind {
  const orderableKinds = kinds.filter((kind) => getRequiredSlots(kind).length <= kind.maxFiles);
  // An inspector would reject the random sample files.
  const defaultKinds = orderableKinds.toSorted((a, b) => Number(a.inspect) - Number(b.inspect));
  const selectedKind =
    orderableKinds.find(({ name, inspect }) =>
      requestedName ? name === requestedName : name === 'default' && !inspect,
    ) ?? (requestedName ? undefined : defaultKinds[0]);
  if (selectedKind) return selectedKind;
  const advice = `These kinds can be ordered: ${orderableKinds.map(({ name }) => name).join(', ') || 'none'}.`;
  throw new CliError(
    requestedName
      ? `--kind "${requestedName}" is not a kind that can be ordered.`
      : 'Every kind has more required slots than its maxFiles.',
    advice,
  );
}

/** Creates the minimum set of files that `kind` accepts, with random content. */
export function createSampleFiles(kind: Kind): SampleFile[] {
  const requiredSlots = getRequiredSlots(kind);
  const slots: [string | undefined, TypeRules][] = requiredSlots.length > 0 ? requiredSlots : [[undefined, kind]];
  const size = Math.min(SAMPLE_BYTES, Math.floor(kind.maxBytes / slots.length));
  return slots.map(([slot, slotRules], index) => {
    const { extensions, contentTypes } = slotRules.extensions || slotRules.contentTypes ? slotRules : kind;
    return {
      name: `doctor-${index + 1}.${extensions?.[0] ?? 'bin'}`,
      slot,
      contentType: contentTypes?.[0]?.replace('*', 'x-doctor'),
      data: randomBytes(size),
    };
  });
}
