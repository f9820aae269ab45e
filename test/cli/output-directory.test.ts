import { mkdirSync, mkdtempDisposableSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { OutputDirectory } from '../../client/node/download/output-directory.ts';

function createFixture() {
  const { path: parent, remove } = mkdtempDisposableSync(join(tmpdir(), 'tollgate-output-'));
  onTestFinished(remove);
  const root = join(parent, 'a/b/c/d/e/f/g/h/root');
  return { parent, root, outputDirectory: new OutputDirectory(root) };
}

async function saveAll({ root, outputDirectory }: ReturnType<typeof createFixture>, names: string[]) {
  const outputPaths = [];
  for (const name of names) outputPaths.push(await outputDirectory.reservePath(name));
  const paths = await Promise.all(
    outputPaths.map((outputPath, index) =>
      outputDirectory.writeFile(outputPath, (path) => writeFile(path, `${index}`)),
    ),
  );
  expect(paths.map((path) => readFileSync(path, 'utf8'))).toEqual(names.map((_, index) => `${index}`));
  return paths.map((path) => relative(root, path));
}

test('saves every file inside the root, for arbitrary names', async () => {
  const fragment = fc.constantFrom('a', 'A', 'a (2)', '.x', '..', '.', '/', '\\', '\0', '\n', 'C:', '모'.repeat(85));
  const name = fc.array(fragment, { maxLength: 6 }).map((fragments) => fragments.join(''));
  const expectContained = async (names: string[]) => {
    for (const path of await saveAll(createFixture(), names)) expect(path.split('/')).not.toContain('..');
  };
  await fc.assert(fc.property(fc.array(name, { maxLength: 8 }), expectContained), { seed: 1, numRuns: 60 });
});

test('numbers a name that is used for both a file and a directory', async () => {
  const paths = await saveAll(createFixture(), ['a', 'a/x', 'a/y', 'b/x', 'b']);
  expect(paths).toEqual(['a', 'a (2)/x', 'a (2)/y', 'b/x', 'b (2)']);
});

test('does not follow symbolic links', async () => {
  const target = createFixture();
  const outside = join(target.parent, 'outside');
  mkdirSync(outside);
  symlinkSync(outside, join(target.root, 'directory'));
  symlinkSync(join(outside, 'absent'), join(target.root, 'file'));
  expect(await saveAll(target, ['directory/x', 'file'])).toEqual(['directory (2)/x', 'file (2)']);
  expect(readdirSync(outside)).toEqual([]);
});

test('does not overwrite a file created after its path was reserved', async () => {
  const { outputDirectory, root } = createFixture();
  const outputPath = await outputDirectory.reservePath('scan.stl');
  writeFileSync(outputPath.path, 'first');
  expect(await outputDirectory.writeFile(outputPath, (path) => writeFile(path, 'second'))).toBe(
    join(root, 'scan (2).stl'),
  );
  expect(readFileSync(outputPath.path, 'utf8')).toBe('first');
});
