import { randomInt } from 'node:crypto';
import { Command, InvalidArgumentError, Option } from 'commander';
import { enumerateCrashes } from './crashes.ts';
import { FLOWS } from './flows.ts';
import { MUTATIONS } from './mutations/index.ts';
import { killMutant } from './mutations/mutation.ts';
import { ORDERS_PER_RUN, runRandomOrders } from './random-orders.ts';
import { runRandomRestore } from './restore/random-restores.ts';
import { buildProduct, runSubmissions } from './submissions/run.ts';

const MODES = ['orders', 'submissions', 'restores', 'crashes', 'mutations'];
const RUNS_PER_PROGRESS_LINE = 25;

function parseInteger(text: string) {
  if (!/^\d[\d,_]*$/.test(text)) throw new InvalidArgumentError('Expected a non-negative integer.');
  return Number(text.replace(/[,_]/g, ''));
}

const createModeOption = (name: string, argument: string, description: string) =>
  new Option(`--${name} ${argument}`, description).conflicts(MODES.filter((mode) => mode !== name));

const options = new Command('npm run simulate --')
  .description('Checks the guarantees of docs/guarantees.md under injected faults.')
  .addOption(
    createModeOption('orders', '<count>', `place orders, ${ORDERS_PER_RUN} per seed`)
      .argParser(parseInteger)
      .default(10_000),
  )
  .addOption(
    createModeOption('submissions', '<runs>', 'simulate users of the SDK and Uppy, one run per seed').argParser(
      parseInteger,
    ),
  )
  .addOption(
    createModeOption('restores', '<runs>', 'lose the region or the table, and restore, one run per seed').argParser(
      parseInteger,
    ),
  )
  .addOption(createModeOption('crashes', '[pattern]', 'crash each matching flow at every AWS call').preset('.'))
  .addOption(
    createModeOption('mutations', '[pattern]', 'remove each matching guard, and expect a violation').preset('.'),
  )
  .option('--seed <number>', 'the first seed; later runs increment it (default: random)', parseInteger)
  .option('--trace', 'print every request and response')
  .parse()
  .opts();

function reportFailure(message: string) {
  console.error(message);
  process.exitCode = 1;
}

function addCounts(totals: Record<string, number>, counts = {}) {
  for (const [name, count] of Object.entries(counts)) totals[name] = (totals[name] ?? 0) + count;
}

const formatCounts = (counts: object) =>
  Object.entries(counts)
    .map(([name, count]) => `${count} ${name}`)
    .join(', ');

async function runSeeds(runCount: number, runSeed: (seed: number) => Promise<object>) {
  const { seed: firstSeed = randomInt(1e9) } = options;
  const totals = { counters: {}, outcomes: {}, counts: {} };
  console.log(`Seeds ${firstSeed} to ${firstSeed + runCount - 1}`);
  for (let index = 0; index < runCount; index++) {
    const result = await runSeed(firstSeed + index);
    if (options.trace) console.log(result.trace.join('\n'));
    if (result.failure) reportFailure(result.failure);
    for (const [group, counts] of Object.entries(totals)) addCounts(counts, result[group]);
    if ((index + 1) % RUNS_PER_PROGRESS_LINE === 0) console.log(formatCounts(totals.counts));
  }
  for (const counts of [totals.counters, totals.outcomes])
    console.table(Object.fromEntries(Object.entries(counts).sort()));
  return totals.counts;
}

function selectEntries(entriesByName: object, pattern: string) {
  const entries = Object.entries(entriesByName).filter(([name]) => new RegExp(pattern).test(name));
  if (entries.length === 0) reportFailure(`No name matches the pattern "${pattern}".`);
  return entries;
}

async function runCrashes(pattern: string) {
  const counts = { crashes: 0 };
  for (const [name, flow] of selectEntries(FLOWS, pattern)) {
    const { crashCount, problems } = await enumerateCrashes(flow);
    console.log(`${name}: ${crashCount} crashes`);
    if (problems.length > 0) reportFailure(problems.join('\n'));
    counts.crashes += crashCount;
  }
  return counts;
}

async function runMutations(pattern: string) {
  const entries = selectEntries(MUTATIONS, pattern);
  for (const [guard, mutation] of entries) {
    await killMutant(mutation, { runsControl: true }).then(
      (seed) => console.log(`${guard}: ${mutation.invariant} fails at seed ${seed}`),
      (error) => reportFailure(`${guard}: ${error.message}`),
    );
  }
  return { mutations: entries.length };
}

async function runSelectedMode({ orders, submissions, restores, crashes, mutations }) {
  if (crashes !== undefined) return runCrashes(crashes);
  if (mutations !== undefined) return runMutations(mutations);
  if (restores !== undefined) return runSeeds(Math.max(1, restores), runRandomRestore);
  if (submissions === undefined) return runSeeds(Math.max(1, Math.ceil(orders / ORDERS_PER_RUN)), runRandomOrders);
  const product = await buildProduct();
  return runSeeds(Math.max(1, submissions), (seed) => runSubmissions(seed, product));
}

const summary = formatCounts(await runSelectedMode(options));
const { user, system } = process.cpuUsage();
console.log(`${process.exitCode ? 'FAILED' : 'Clean'}: ${summary} in ${Math.round((user + system) / 1e6)} s of CPU`);
