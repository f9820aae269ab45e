import { defineBenchmark } from '../lib/context.ts';
import type { Benchmark } from '../lib/rows.ts';
import { measureBurst } from './burst.ts';
import { measureHugeFile } from './huge-file.ts';
import { measureLargeOnLoopback, measureLargeOverLink } from './large-file.ts';
import { measureLocalStack } from './local-stack.ts';
import { measureSmallInBrowser, measureSmallOverLink } from './small-files.ts';

export const benchmarks: Benchmark[] = [
  defineBenchmark('burst', 'Twenty customers at once', measureBurst),
  defineBenchmark('large-link', 'A large file, over a 40 ms link', measureLargeOverLink),
  defineBenchmark('large-loopback', 'A large file, on loopback', measureLargeOnLoopback),
  defineBenchmark('small-link', 'Many small files, over a 40 ms link', measureSmallOverLink),
  defineBenchmark('small-browser', 'Small files in a browser', measureSmallInBrowser),
  defineBenchmark('huge', 'A 6 GiB file, interrupted', measureHugeFile),
  defineBenchmark('local', 'The local stack', measureLocalStack),
];
