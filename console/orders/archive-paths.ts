/** Windows and macOS extract names that differ only in case or Unicode form to one file. */
const getPathKey = (path: string): string => path.normalize().toLowerCase();

function listDirectories(name: string): string[] {
  return Array.from(name.matchAll(/\//g), ({ index }) => name.slice(0, index));
}

/** One path for each name, so that extraction overwrites nothing: a second `scan.stl` becomes `scan (2).stl`. */
export function assignArchivePaths(names: string[]): string[] {
  const usedKeys = new Set(names.flatMap(listDirectories).map(getPathKey));
  return names.map((name) => {
    let path = name;
    for (let copyNumber = 2; usedKeys.has(getPathKey(path)); copyNumber++) {
      path = name.replace(/(?<=[^/])(\.[^./]*)?$/, ` (${copyNumber})$&`);
    }
    usedKeys.add(getPathKey(path));
    return path;
  });
}
