import { readFile, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, totalmem, type } from 'node:os';
import { renderChart } from './chart.ts';
import { type Benchmark, isTimed, type Row } from './rows.ts';
import { renderSummary } from './tables.ts';

const RESULTS = new URL('../results.json', import.meta.url);
const PAGE = new URL('../../docs/benchmarks.md', import.meta.url);
const CHART = new URL('../../docs/images/benchmarks.svg', import.meta.url);

type Results = Record<string, { conditions: string; rows: Row[] }>;

function describeConditions(rounds: number): string {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${machine}, ${type()}, Node ${process.versions.node}, ${rounds} rounds`;
}

function replaceSection(page: string, marker: string, text: string): string {
  const between = new RegExp(`(?<=<!-- ${marker} -->).*(?=<!-- /${marker} -->)`, 's');
  if (!between.test(page)) throw new Error(`docs/benchmarks.md has no <!-- ${marker} --> markers.`);
  return page.replace(between, () => `\n${text}\n`);
}

function formatConditions(results: Results): string {
  const groups = Map.groupBy(Object.keys(results), (name) => results[name]?.conditions);
  return [...groups]
    .map(([conditions, names]) => `Measured on ${conditions}${groups.size > 1 ? ` (${names.join(', ')})` : ''}.`)
    .join('\n');
}

/** Merges `rows` into results.json, and regenerates the page and the chart. */
export async function publishResults(
  benchmarks: Benchmark[],
  name: string,
  rows: Row[],
  rounds: number,
): Promise<void> {
  const known: Results = JSON.parse(await readFile(RESULTS, 'utf8'));
  known[name] = { conditions: describeConditions(rounds), rows };
  const results: Results = Object.fromEntries(
    benchmarks.flatMap(({ name }) => (known[name] ? [[name, known[name]]] : [])),
  );
  const summary = renderSummary(Object.entries(results).map(([name, { rows }]) => [name, rows]));
  const page = replaceSection(await readFile(PAGE, 'utf8'), 'results', summary);
  const timed = Object.values(results).flatMap((result) => result.rows.filter(isTimed));
  await writeFile(RESULTS, `${JSON.stringify(results, null, 2)}\n`);
  await writeFile(PAGE, replaceSection(page, 'hardware', formatConditions(results)));
  await writeFile(CHART, renderChart(timed.filter((row) => row.peers.some((peer) => peer.target))));
}
