import type { VNode } from 'preact';
import { Card } from '../ui/layout.tsx';

export interface Point {
  atMs: number;
  value: number;
}

const VIEWBOX_SIZE = 100;
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium' });

/** The smallest round number that is at least `peak` and has an integer half, for the middle axis label. */
function getAxisMax(peak: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(Math.max(peak, 1)));
  return ([2, 4, 6, 8, 10].find((step) => step * magnitude >= peak) as number) * magnitude;
}

/** The SVG is scaled non-uniformly, so the axis labels are HTML. */
export function Chart({
  title,
  points,
  format,
}: {
  title: string;
  points: Point[];
  format(value: number): string;
}): VNode {
  const [startMs, endMs] = [points[0]?.atMs ?? 0, points.at(-1)?.atMs ?? 0];
  const peak = Math.max(...points.map(({ value }) => value));
  const axisMax = getAxisMax(peak);
  const toY = (value = 0): number => VIEWBOX_SIZE - (value / axisMax) * VIEWBOX_SIZE;
  const vertices = points.map(
    ({ atMs, value }) => `${((atMs - startMs) / (endMs - startMs || 1)) * VIEWBOX_SIZE},${toY(value)}`,
  );
  const line = `M${vertices.join(' ')} ${VIEWBOX_SIZE},${toY(points.at(-1)?.value)}`;
  return (
    <Card title={title} actions={<small>Peak: {format(peak)}</small>}>
      <div
        class="chart"
        role="img"
        aria-label={`${title} since ${timeFormat.format(startMs)}, peaking at ${format(peak)}`}
      >
        <div class="y-axis">
          {[axisMax, axisMax / 2, 0].map((value) => (
            <small key={value}>{format(value)}</small>
          ))}
        </div>
        <svg viewBox={`0 0 ${VIEWBOX_SIZE} ${VIEWBOX_SIZE}`} preserveAspectRatio="none" aria-hidden="true">
          <path
            class="grid"
            d={`M0 0H${VIEWBOX_SIZE}M0 ${VIEWBOX_SIZE / 2}H${VIEWBOX_SIZE}M0 ${VIEWBOX_SIZE}H${VIEWBOX_SIZE}`}
          />
          <path class="area" d={`${line}V${VIEWBOX_SIZE}H0z`} />
          <path class="line" d={line} />
        </svg>
        <div class="x-axis">
          <small>{timeFormat.format(startMs)}</small>
          <small>{timeFormat.format(endMs)}</small>
        </div>
      </div>
    </Card>
  );
}
