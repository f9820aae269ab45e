import { randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, extname, join, resolve } from 'node:path';

const MAX_EXTENSION_CHARS = 16;
/** Linux's limit. */
const MAX_SEGMENT_BYTES = 255;

export interface OutputPath {
  path: string;
  /** `path` already has the expected content. */
  exists: boolean;
}

function sanitizeForWindows(segment: string): string {
  return segment.replace(/[<>:"|?*]|[. ]$/g, '_').replace(/^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)/i, '_$1');
}

/** `name` is untrusted: it comes from a manifest or an API response. */
function splitSafeSegments(name: string): string[] {
  return name
    .split(/[/\\]/)
    .filter((segment) => segment !== '' && segment !== '.')
    .map((segment) => (segment === '..' ? '__' : segment.replace(/\p{Cc}/gu, '_')))
    .map((segment) => (process.platform === 'win32' ? sanitizeForWindows(segment) : segment));
}

/** Builds `scan.stl`, `scan (2).stl` and so on, truncating the stem to fit `MAX_SEGMENT_BYTES`. */
function buildCandidatePath(directory: string, segment: string, copyNumber: number): string {
  const extension = extname(segment).length <= MAX_EXTENSION_CHARS ? extname(segment) : '';
  const suffix = (copyNumber > 1 ? ` (${copyNumber})` : '') + extension;
  const stem = segment.slice(0, segment.length - extension.length);
  const stemBuffer = new Uint8Array(MAX_SEGMENT_BYTES - Buffer.byteLength(suffix));
  return join(directory, stem.slice(0, new TextEncoder().encodeInto(stem, stemBuffer).read) + suffix);
}

function createExclusively(path: string): boolean {
  try {
    writeFileSync(path, '', { flag: 'wx' });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
}

/**
 * Writes files with untrusted names under a root directory. Never leaves the root, follows a symbolic link or
 * overwrites a file.
 */
export class OutputDirectory {
  readonly #root: string;
  readonly #reservedPaths = new Set<string>();

  constructor(root: string) {
    this.#root = resolve(root);
    mkdirSync(this.#root, { recursive: true });
  }

  /** Assigns a unique path to `name`. The assignment is deterministic if calls are awaited sequentially. */
  async reservePath(name: string, hasSameContent?: (path: string) => Promise<boolean>): Promise<OutputPath> {
    const segments = splitSafeSegments(name);
    const fileName = segments.pop() ?? '_';
    const directory = segments.reduce((parent, segment) => this.#ensureSubdirectory(parent, segment), this.#root);
    for (let copyNumber = 1; ; copyNumber++) {
      const path = buildCandidatePath(directory, fileName, copyNumber);
      if (this.#reservedPaths.has(path)) continue;
      const existing = lstatSync(path, { throwIfNoEntry: false });
      if (existing && !(existing.isFile() && (await hasSameContent?.(path)))) continue;
      this.#reservedPaths.add(path);
      return { path, exists: existing !== undefined };
    }
  }

  /**
   * Writes to a temporary file and renames it once `writeContent` succeeds. Resolves to the final path, which differs
   * from `outputPath` if that was created in the meantime, as on a case-insensitive file system.
   */
  async writeFile(outputPath: OutputPath, writeContent: (temporaryPath: string) => Promise<void>): Promise<string> {
    const directory = dirname(outputPath.path);
    const temporaryPath = join(directory, `.tollgate-${randomUUID()}.part`);
    try {
      writeFileSync(temporaryPath, '', { flag: 'wx' });
      await writeContent(temporaryPath);
      for (let copyNumber = 1; ; copyNumber++) {
        const path = buildCandidatePath(directory, basename(outputPath.path), copyNumber);
        if (!createExclusively(path)) continue;
        renameSync(temporaryPath, path);
        return path;
      }
    } finally {
      rmSync(temporaryPath, { force: true });
    }
  }

  #ensureSubdirectory(parent: string, segment: string): string {
    for (let copyNumber = 1; ; copyNumber++) {
      const path = buildCandidatePath(parent, segment, copyNumber);
      if (this.#reservedPaths.has(path)) continue;
      const existing = lstatSync(path, { throwIfNoEntry: false });
      if (!existing) mkdirSync(path);
      if (!existing || existing.isDirectory()) return path;
    }
  }
}
