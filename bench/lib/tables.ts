import {
  type Candidate,
  type CountedRow,
  getSpeedup,
  isTimed,
  meetsTarget,
  type Peer,
  type Row,
  type TimedRow,
} from './rows.ts';

export const formatNumber = (value: number): string =>
  value.toLocaleString('en-US', value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

export const formatMeasurement = (value: number, unit: TimedRow['unit']): string =>
  formatNumber(value) + (unit === 'ms' ? ' ms' : unit);

/** Rounds down, so that a narrow miss never displays as the target. */
export const formatRatio = (ratio: number): string => `${(Math.floor(ratio * 100) / 100).toFixed(2)}x`;

const formatResult = (met?: boolean): string => (met === undefined ? '' : met ? 'met' : '**MISSED**');

function formatTarget(target?: number): string {
  if (target === undefined) return '';
  return target < 1 ? `within ${formatNumber(1 / target)}x` : `${formatNumber(target)}x`;
}

function renderTable(head: string[], lines: string[][]): string {
  const escapeCell = (text: string): string => text.replaceAll('|', '\\|');
  return [head, head.map(() => '---'), ...lines].map((cells) => `| ${cells.map(escapeCell).join(' | ')} |`).join('\n');
}

function formatTimedRow(row: TimedRow): string[][] {
  const measured = ({ median, min, max }: Candidate): string[] => [
    formatMeasurement(median, row.unit),
    `${formatNumber(min)}–${formatNumber(max)}`,
  ];
  const peers = row.peers.map((peer) => [
    ...['', peer.name, ...measured(peer)],
    ...[formatRatio(getSpeedup(row, peer)), formatTarget(peer.target), formatResult(meetsTarget(row, peer))],
  ]);
  return [[row.workload, `**${row.tollgate.name}**`, ...measured(row.tollgate), '', '', ''], ...peers];
}

const formatCountedRow = (row: CountedRow): string[] => [
  row.workload,
  row.value,
  row.target ?? '',
  formatResult(row.met),
];

/** Markdown: the timed rows, the counted rows, then their notes as paragraphs. */
export function renderTables(rows: Row[]): string {
  const timed = rows.filter(isTimed).flatMap(formatTimedRow);
  const counted = rows.flatMap((row) => (isTimed(row) ? [] : [formatCountedRow(row)]));
  return [
    timed.length > 0 &&
      renderTable(['Workload', 'Candidate', 'Median', 'Range', 'Speed-up', 'Target', 'Result'], timed),
    counted.length > 0 && renderTable(['Workload', 'Measured', 'Target', 'Result'], counted),
    ...new Set(rows.map((row) => row.notes)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function formatPeer(row: TimedRow, peer: Peer): string {
  const result = meetsTarget(row, peer) ? 'met' : '**missed**';
  const target = peer.target === undefined ? '' : ` (${formatTarget(peer.target)} ${result})`;
  return `${formatRatio(getSpeedup(row, peer))} ${peer.name}${target}`;
}

function summarizeRow(row: Row): string[][] {
  if (!isTimed(row)) {
    return row.target
      ? [[row.workload, row.summary ?? row.value, `${row.target}: ${formatResult(row.met).toLowerCase()}`]]
      : [];
  }
  const { median, min, max } = row.tollgate;
  const measured = `${formatMeasurement(median, row.unit)} (${formatNumber(min)}–${formatNumber(max)})`;
  return [[row.workload, measured, row.peers.map((peer) => formatPeer(row, peer)).join('; ')]];
}

/** One Markdown table of every timed row, and of every counted row that has a target. */
export function renderSummary(rowsByBenchmark: [name: string, rows: Row[]][]): string {
  const lines = rowsByBenchmark.flatMap(([name, rows]) =>
    rows.flatMap(summarizeRow).map((cells, index) => [index === 0 ? `\`${name}\`` : '', ...cells]),
  );
  return renderTable(['Benchmark', 'Workload', 'Tollgate', 'Speed-up and target'], lines);
}
