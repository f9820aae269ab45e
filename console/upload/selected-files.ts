import { formatNumber } from '../../client/format.ts';
import { isIgnoredFile, normalizeFileName } from '../../contract/file-names.ts';
import { limits } from '../../contract/limits.ts';

/** A local file, in the shape that the SDK's uploader accepts. */
export interface SelectedFile {
  data: File;
  name: string;
  size: number;
  slot?: string;
}

/** The ignore list applies only inside directories; an individually selected file is always included. */
const isIncluded = ({ name }: SelectedFile): boolean => !name.includes('/') || !name.split('/').some(isIgnoredFile);

const toSelectedFile = (data: File, path: string): SelectedFile => ({
  data,
  name: normalizeFileName(path),
  size: data.size,
});

const nameCollator = new Intl.Collator(undefined, { numeric: true });

const filterAndSort = (files: SelectedFile[]): SelectedFile[] =>
  files.filter(isIncluded).sort((a, b) => nameCollator.compare(a.name, b.name));

export function readFileList(files: FileList): SelectedFile[] {
  return filterAndSort(Array.from(files, (file) => toSelectedFile(file, file.webkitRelativePath || file.name)));
}

async function* walkEntry(entry: FileSystemEntry): AsyncGenerator<SelectedFile> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    yield toSelectedFile(file, entry.fullPath.slice(1));
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  // `readEntries` returns at most 100 entries per call.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    for (const child of batch) yield* walkEntry(child);
  }
}

export async function readDroppedFiles({ items }: DataTransfer): Promise<SelectedFile[]> {
  // `items` is readable only until the event handler's first `await`.
  const sources = Array.from(items, (item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return walkEntry(entry);
    return file ? [toSelectedFile(file, file.name)] : [];
  });
  const files: SelectedFile[] = [];
  for (const source of sources) {
    for await (const file of source) {
      if (isIncluded(file)) files.push(file);
      if (files.length > limits.filesPerOrder)
        throw new Error(`An order holds at most ${formatNumber(limits.filesPerOrder)} files.`);
    }
  }
  return filterAndSort(files);
}
