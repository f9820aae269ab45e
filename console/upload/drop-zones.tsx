import type { VNode } from 'preact';
import { formatBytes, formatCount } from '../../client/format.ts';
import type { Kind, Slot } from '../../client/index.ts';
import type { TypeRules } from '../../contract/settings.ts';
import { DropZone } from './drop-zone.tsx';
import type { SelectedFile } from './selected-files.ts';

interface Props<ExistingFile> {
  kind: Kind;
  existingFiles: ExistingFile[];
  /** Those of `existingFiles` that the order declares but does not have. */
  missingFiles?: ExistingFile[];
  /** `replaced` is the previous content of a single-file slot. */
  onFiles(files: SelectedFile[], replaced: ExistingFile[]): void;
}

function formatFileTypes({ extensions, contentTypes }: TypeRules): string | undefined {
  return (extensions?.map((extension) => `.${extension}`) ?? contentTypes)?.join(', ');
}

function formatSlotHint(kind: Kind, slot: Slot): string {
  const count = slot.maxFiles === 1 ? 'one file' : `up to ${formatCount(slot.maxFiles, 'file')}`;
  return [
    slot.required ? 'Required' : 'Optional',
    count,
    formatFileTypes(slot) ?? formatFileTypes(kind) ?? 'any type',
  ].join(' · ');
}

/** Renders one drop zone per slot of `kind`, and one for files without a slot. */
export function DropZones<ExistingFile extends { slot?: string }>({
  kind,
  existingFiles,
  missingFiles = [],
  onFiles,
}: Props<ExistingFile>): VNode {
  const slots = Object.entries(kind.slots);
  const hint = `${formatFileTypes(kind) ?? 'Any type'} · up to ${formatCount(kind.maxFiles, 'file')} and ${formatBytes(kind.maxBytes)}`;
  const unslottedZone = (
    <DropZone
      title="Drop files or a folder here"
      hint={hint}
      compact={existingFiles.length > 0}
      onFiles={(files) => onFiles(files, [])}
    />
  );
  if (slots.length === 0) return unslottedZone;
  return (
    <>
      <div class="tiles">
        {slots.map(([slot, rules]) => {
          const slotFiles = existingFiles.filter((file) => file.slot === slot);
          const single = rules.maxFiles === 1;
          const assignToSlot = (files: SelectedFile[]): void =>
            onFiles(
              files.map((file) => ({ ...file, slot })),
              single ? slotFiles : [],
            );
          return (
            <DropZone
              key={slot}
              title={slot}
              hint={formatSlotHint(kind, rules)}
              single={single}
              filled={slotFiles.length > 0 && !missingFiles.some((file) => file.slot === slot)}
              onFiles={assignToSlot}
            />
          );
        })}
      </div>
      <details>
        <summary>Add other files</summary>
        {unslottedZone}
      </details>
    </>
  );
}
