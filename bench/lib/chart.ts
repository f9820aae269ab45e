import { html, raw } from 'hono/html';
import { type Candidate, getSpeedup, meetsTarget, type TimedRow } from './rows.ts';
import { formatMeasurement, formatRatio } from './tables.ts';

const WIDTH = 860;
const LINE = 20;
const BAR_LEFT = 290;
const BAR_WIDTH = 340;

type Line = (y: number) => string;

function renderBar(row: TimedRow, candidate: Candidate, suffix: string): Line {
  const longest = Math.max(...[row.tollgate, ...row.peers].map(({ median }) => median));
  const width = Math.ceil((candidate.median / longest) * BAR_WIDTH);
  const color = candidate === row.tollgate ? '#0b62d6' : '#aab2bd';
  return (y) =>
    `${html`<text x="${BAR_LEFT - 8}" y="${y}" text-anchor="end">${candidate.name}</text>
<rect x="${BAR_LEFT}" y="${y - 12}" width="${width}" height="15" fill="${color}"/>
<text x="${BAR_LEFT + width + 6}" y="${y}">${formatMeasurement(candidate.median, row.unit)}${suffix}</text>`}`;
}

function renderRow(row: TimedRow): Line[] {
  const title = row.workload.replaceAll('`', '') + (row.unit === 'ms' ? '' : ' (longer is better)');
  const peers = row.peers.map((peer) =>
    renderBar(
      row,
      peer,
      ` (${formatRatio(getSpeedup(row, peer))}${meetsTarget(row, peer) === false ? ', target missed' : ''})`,
    ),
  );
  const heading: Line = (y) => `${html`<text x="16" y="${y}" font-weight="bold">${title}</text>`}`;
  return [heading, renderBar(row, row.tollgate, ''), ...peers, () => ''];
}

/** An SVG of the medians, each row to its own scale. */
export function renderChart(rows: TimedRow[]): string {
  const lines = rows.flatMap(renderRow).map((line, index) => line((index + 1.5) * LINE));
  const height = (lines.length + 1) * LINE;
  return `${html`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${height}" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Tollgate and its peers</title>
<rect width="100%" height="100%" fill="#fff"/>
${raw(lines.filter(Boolean).join('\n'))}
</svg>`}\n`;
}
