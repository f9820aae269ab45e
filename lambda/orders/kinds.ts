import { limits } from '../../contract/limits.ts';
import type { Kind, Settings, TypeRules } from '../../contract/settings.ts';
import { inferContentType, UNKNOWN_TYPE } from '../files/file-specs.ts';
import { sum } from '../lib/arrays.ts';
import { createInvalidError, createTooLargeError } from '../lib/errors.ts';
import type { FileSpec } from '../model/file.ts';
import { getOwnValue, requireKind } from '../model/kinds.ts';

export interface Quote {
  price: number;
  totalBytes: number;
  missingSlots: string[];
}

function isTypeAllowed(type: string, { contentTypes }: TypeRules): boolean {
  return contentTypes?.some((range) => range === type || range === type.replace(/\/.*/, '/*')) ?? true;
}

function getTypeRules(kind: Kind, file: FileSpec): TypeRules {
  const slot = file.slot === undefined ? undefined : getOwnValue(kind.slots, file.slot);
  return slot?.extensions || slot?.contentTypes ? slot : kind;
}

/** Systems give a type aliases, such as `application/x-zip-compressed`, and give a file with no extension none. */
export function resolveContentTypes(kind: Kind, files: readonly FileSpec[]): FileSpec[] {
  return files.map((file) => {
    const rules = getTypeRules(kind, file);
    if (isTypeAllowed(file.contentType, rules)) return file;
    const [onlyType = '*', otherType] = rules.contentTypes ?? [];
    const takesOnlyType = file.contentType === UNKNOWN_TYPE && !otherType && !onlyType.endsWith('*');
    const contentType = takesOnlyType ? onlyType : inferContentType(file.name);
    return isTypeAllowed(contentType, rules) && contentType !== UNKNOWN_TYPE ? { ...file, contentType } : file;
  });
}

function assertFileType(file: FileSpec, rules: TypeRules, field: string): void {
  const { extensions, contentTypes } = rules;
  if (extensions && !extensions.some((extension) => file.name.toLowerCase().endsWith(`.${extension}`))) {
    throw createInvalidError(
      `${field}.name`,
      `must end in ${extensions.map((extension) => `.${extension}`).join(' or ')}`,
    );
  }
  if (contentTypes && !isTypeAllowed(file.contentType, rules)) {
    throw createInvalidError(
      `${field}.contentType`,
      `is ${file.contentType}, and must be ${contentTypes.join(' or ')}`,
    );
  }
}

function assertFileAllowed(kind: Kind, file: FileSpec, slotFileCount: number, field: string): void {
  const slot = file.slot === undefined ? undefined : getOwnValue(kind.slots, file.slot);
  if (file.slot !== undefined && !slot) {
    throw createInvalidError(
      `${field}.slot`,
      `"${file.slot}" is not among this kind's slots (${Object.keys(kind.slots).join(', ') || 'none'})`,
    );
  }
  if (slot && slotFileCount > slot.maxFiles) {
    throw createInvalidError(
      `${field}.slot`,
      `"${file.slot}" takes at most ${slot.maxFiles} file${slot.maxFiles === 1 ? '' : 's'}`,
    );
  }
  assertFileType(file, getTypeRules(kind, file), field);
}

/** A draft's last file is known only if the kind takes no more files than it requires. */
export function assertLastFileKnown(settings: Settings, kindName: string, field: string): void {
  const kind = requireKind(settings, kindName);
  const slots = Object.values(kind.slots);
  const requiredCount = slots.filter(({ required }) => required).length;
  const hasFixedSlots = slots.length > 0 && slots.every(({ required, maxFiles }) => required && maxFiles === 1);
  if (hasFixedSlots || kind.maxFiles <= Math.max(1, requiredCount)) return;
  const reason = requiredCount === 0 ? 'has no required slots' : 'has a slot that is optional or takes several files';
  const problem = 'autoConfirm cannot be set on an order that lacks its required files';
  throw createInvalidError(field, `${problem}: the kind "${kindName}" ${reason}, so the last file is unknown`);
}

/** Validates `added`, which is the request's `field`, and prices the order that consists of it and `retained`. */
export function validateAndPriceFiles(
  kind: Kind,
  retained: readonly FileSpec[],
  added: readonly FileSpec[],
  field: string,
  getPrice: (fileCount: number, totalBytes: number) => number,
): Quote {
  const files = [...retained, ...resolveContentTypes(kind, added)];
  const totalBytes = sum(files.map(({ size }) => size));
  if (files.length > kind.maxFiles)
    throw createTooLargeError(field, `${files.length} files, and this kind takes ${kind.maxFiles}`);
  if (totalBytes > kind.maxBytes)
    throw createTooLargeError(field, `${totalBytes} bytes, and this kind takes ${kind.maxBytes}`);
  const slotFileCounts = new Map<string | undefined, number>();
  files.forEach((file, index) => {
    const fileCount = (slotFileCounts.get(file.slot) ?? 0) + 1;
    slotFileCounts.set(file.slot, fileCount);
    if (index >= retained.length) assertFileAllowed(kind, file, fileCount, `${field}[${index - retained.length}]`);
  });
  const price = getPrice(files.length, totalBytes);
  if (price > limits.amount) throw createTooLargeError(field, `the price would be over the limit of ${limits.amount}`);
  const missingSlots = Object.keys(kind.slots).filter(
    (name) => kind.slots[name]?.required && !slotFileCounts.has(name),
  );
  return { price, totalBytes, missingSlots };
}
