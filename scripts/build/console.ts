import { readFileSync } from 'node:fs';
import { basename, join, relative } from 'node:path';
import type { BuildOptions } from 'esbuild';
import { bundle } from './bundles.ts';
import { DIST, type Output, PUBLIC_DIR, ROOT } from './dist.ts';

const browserOptions: BuildOptions = { platform: 'browser', target: 'es2022', minify: true, outExtension: {} };

/** The source files that the pages link to, by bundle name. */
const entries = { main: 'main.tsx', docs: 'docs/main.tsx', style: 'styles/main.css' };

function readPublicFile(name: string, transform = (text: string): string => text): Output {
  return { path: join(PUBLIC_DIR, name), text: transform(readFileSync(join(ROOT, 'console', name), 'utf8')) };
}

function linkAssets(assets: Output[], html: string): string {
  const names = assets.map(({ path }) => basename(path));
  return Object.entries(entries).reduce(
    (text, [entry, source]) => text.replace(`"${source}"`, `"${names.find((name) => name.startsWith(`${entry}-`))}"`),
    html,
  );
}

export async function buildConsole(): Promise<Output[]> {
  const [assets, localTools] = await Promise.all([
    bundle(relative(DIST, PUBLIC_DIR), {
      ...browserOptions,
      entryPoints: Object.entries(entries).map(([out, source]) => ({ out, in: `console/${source}` })),
      entryNames: '[name]-[hash]',
    }),
    // Outside dist/lambda, so that no deployment has them.
    bundle('local', { ...browserOptions, entryPoints: ['console/local/main.tsx', 'console/local/tools.css'] }),
  ]);
  const pages = ['index.html', 'docs.html'].map((name) => readPublicFile(name, (html) => linkAssets(assets, html)));
  return [...assets, ...localTools, readPublicFile('icon.svg'), ...pages];
}
