import { Argument, InvalidArgumentError, program } from 'commander';
import { publishResults } from './lib/page.ts';
import { renderTables } from './lib/tables.ts';
import { benchmarks as server } from './server/index.ts';
import { benchmarks as uploads } from './uploads/index.ts';
import { benchmarks as worker } from './worker/index.ts';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
// `process.exit` runs the exit hooks that stop the servers.
process.once('SIGINT', () => process.exit(130));

const all = [...uploads, ...server, ...worker];

function parseRounds(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a positive integer.');
  return Number(text);
}

program
  .name('npm run bench --')
  .addArgument(new Argument('[names...]', 'run only these').choices(all.map(({ name }) => name)))
  .option('--rounds <count>', 'timed rounds after the warm-up', parseRounds, 7)
  .option('--no-write', 'only print, leaving docs/benchmarks.md as it is')
  .parse();
const { rounds, write } = program.opts<{ rounds: number; write: boolean }>();

for (const { name, title, run } of all) {
  if (program.args.length > 0 && !program.args.includes(name)) continue;
  console.log(`\n## ${title}\n`);
  const started = Date.now();
  try {
    const rows = await run({ rounds });
    console.log(`${renderTables(rows)}\n\n${name} took ${Math.round((Date.now() - started) / 1000)} s.`);
    if (write) await publishResults(all, name, rows, rounds);
  } catch (error) {
    console.error(`${name} failed, so its earlier results are unchanged.`, error);
    process.exitCode = 1;
  }
}
process.exit();
