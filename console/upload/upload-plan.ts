import type { OrderFile } from '../../client/index.ts';
import { getBaseName } from '../../contract/file-names.ts';
import type { SelectedFile } from './selected-files.ts';

/** The action for each file selected for an existing order. */
export interface UploadPlan {
  /** Already declared by the order, so their uploads are resumed. */
  matchedFiles: SelectedFile[];
  newFiles: SelectedFile[];
  /** The ids of the files that `newFiles` replace. */
  remove: string[];
  /** One customer-facing message per rejected file. */
  errors: string[];
}

type MatchFiles = (files: SelectedFile[]) => Promise<(OrderFile | undefined)[]>;

const isPending = ({ status }: OrderFile): boolean => status === 'PENDING';

/** Looks up files by name, ignoring Unicode normalization form. */
type NameIndex = (name: string) => OrderFile[];

function buildNameIndex(rows: OrderFile[], getName = (row: OrderFile): string => row.name): NameIndex {
  const groups = Map.groupBy(rows, (row) => getName(row).normalize());
  return (name) => groups.get(name.normalize()) ?? [];
}

const endsWithPath = (path: string, suffix: string): boolean =>
  `/${path.normalize()}`.endsWith(`/${suffix.normalize()}`);

/**
 * A file's name starts at the directory that was selected, which may be above or below the one that was first uploaded.
 * Returns the names under which the order may have declared the file.
 */
function listDeclaredNames({ name, size, slot }: SelectedFile, findByBaseName: NameIndex): string[] {
  const rows = findByBaseName(getBaseName(name));
  if (rows.some((row) => row.name.normalize() === name.normalize())) return [name];
  const candidates = rows.filter(
    (row) =>
      row.size === size &&
      (!slot || row.slot === slot) &&
      (endsWithPath(row.name, name) || endsWithPath(name, row.name)),
  );
  return [...new Set(candidates.map((row) => row.name))];
}

/** A replacement that was selected individually stays in the directory of the file that it replaces. */
function keepDirectory(file: SelectedFile, [replaced]: OrderFile[]): SelectedFile {
  if (!replaced || file.name.includes('/')) return file;
  return { ...file, name: replaced.name.slice(0, replaced.name.lastIndexOf('/') + 1) + file.name };
}

function planUnmatchedFile(
  { newFiles, remove, errors }: UploadPlan,
  file: SelectedFile,
  findUnmatched: NameIndex,
  rejectedFiles: OrderFile[],
): void {
  const [rejectedFile, secondRejectedFile] = rejectedFiles.filter(
    ({ id, name, slot }) => endsWithPath(name, file.name) && (file.slot ?? slot) === slot && !remove.includes(id),
  );
  if (rejectedFile && !secondRejectedFile) {
    remove.push(rejectedFile.id);
    newFiles.push({ ...file, name: rejectedFile.name, slot: rejectedFile.slot });
    return;
  }
  const sameNameFiles = findUnmatched(file.name).filter(({ id, slot }) => slot === file.slot && !remove.includes(id));
  const pendingFile = sameNameFiles.find(isPending);
  if (pendingFile) remove.push(pendingFile.id);
  if (pendingFile || sameNameFiles.length === 0) newFiles.push(file);
  else errors.push(`"${file.name}" is uploaded already. To change it, use Replace in the list of files.`);
}

/**
 * A STORED file is removed only if it is in `rejectedIds`, or if `isReplacement`, which means that the user chose to
 * replace `existingFiles`.
 */
export async function planUpload(
  selectedFiles: SelectedFile[],
  existingFiles: OrderFile[],
  { isReplacement, rejectedIds }: { isReplacement: boolean; rejectedIds: string[] },
  matchFiles: MatchFiles,
): Promise<UploadPlan> {
  const plan: UploadPlan = {
    matchedFiles: [],
    newFiles: [],
    remove: isReplacement ? existingFiles.map(({ id }) => id) : [],
    errors: [],
  };
  const hasPendingFiles = existingFiles.some(isPending);
  const findByBaseName = buildNameIndex(existingFiles, (row) => getBaseName(row.name));
  const files = selectedFiles.flatMap((file) => {
    const [declaredName = file.name, secondName] = hasPendingFiles ? listDeclaredNames(file, findByBaseName) : [];
    if (secondName) plan.errors.push(`Several of this order's files are named "${file.name}". Choose their folder.`);
    return secondName ? [] : [{ file, declaredName }];
  });
  // Without a checksum, a STORED file matches on name and size only, so the selected file may have other content.
  const isReliableMatch = (row?: OrderFile): row is OrderFile =>
    row !== undefined && (isPending(row) || (!isReplacement && (row.crc32 !== undefined || hasPendingFiles)));
  const renamedFiles = files.map(({ file, declaredName }) => ({ ...file, name: declaredName }));
  const matches = (await matchFiles(renamedFiles)).map((row) => (isReliableMatch(row) ? row : undefined));
  const matched = new Set(matches);
  const unmatchedFiles = existingFiles.filter((row) => !isReplacement && !matched.has(row));
  const findUnmatched = buildNameIndex(unmatchedFiles);
  const rejectedFiles = unmatchedFiles.filter(({ id }) => rejectedIds.includes(id));

  for (const [index, { file, declaredName }] of files.entries()) {
    const row = matches[index];
    // A file takes a declared name only if its content matches too.
    if (row) plan.matchedFiles.push({ ...file, name: declaredName, slot: row.slot });
    else
      planUnmatchedFile(plan, isReplacement ? keepDirectory(file, existingFiles) : file, findUnmatched, rejectedFiles);
  }
  return plan;
}
