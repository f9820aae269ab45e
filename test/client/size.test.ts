import { gzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, test } from 'vitest';

test('the browser client is at most 15 kB gzipped, and its hashers are loaded lazily', async () => {
  const { outputFiles } = await build({
    entryPoints: ['client/index.ts'],
    outdir: 'unwritten',
    format: 'esm',
    bundle: true,
    minify: true,
    splitting: true,
    write: false,
  });
  const eager = outputFiles.filter(({ path }) => !/(hasher|portable-hashers)-\w+\.js$/.test(path));
  expect(eager).toHaveLength(outputFiles.length - 2);
  expect(Math.max(...outputFiles.map(({ contents }) => gzipSync(contents).length))).toBeLessThanOrEqual(15_000);
  expect(eager.map(({ text }) => text).join()).not.toContain('WebAssembly');
  expect(eager.reduce((bytes, { contents }) => bytes + gzipSync(contents).length, 0)).toBeLessThanOrEqual(15_000);
});
