import type { ComponentChildren, VNode } from 'preact';
import { Button } from './button.tsx';

export interface Column<Row> {
  title: string;
  /**
   * `main` fills the remaining width, `secondary` is hidden on narrow screens and `tertiary` on medium ones too, and
   * `actions` has no visible heading.
   */
  class?:
    | 'main'
    | 'number'
    | 'secondary'
    | 'number secondary'
    | 'number secondary tertiary'
    | 'secondary wrap'
    | 'actions';
  cell(row: Row): ComponentChildren;
}

export interface TableProps<Row> {
  columns: Column<Row>[];
  getKey(row: NoInfer<Row>): string;
}

export function Table<Row>({ columns, rows, getKey }: TableProps<Row> & { rows: Row[] }): VNode {
  return (
    <table>
      <thead>
        <tr>
          {columns.map((column) => (
            <th key={column.title} scope="col" class={column.class}>
              <span>{column.title}</span>
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={getKey(row)}>
            {columns.map((column) => (
              <td key={column.title} class={column.class}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export const getId = ({ id }: { id: string }): string => id;

export function Pager({
  label,
  onPrevious,
  onNext,
}: {
  label: string;
  onPrevious?: () => void;
  onNext?: () => void;
}): VNode | null {
  if (!onPrevious && !onNext) return null;
  return (
    <div class="pager">
      <span class="muted">{label}</span>
      <Button repeatable disabled={!onPrevious} onClick={onPrevious}>
        Previous
      </Button>
      <Button repeatable disabled={!onNext} onClick={onNext}>
        Next
      </Button>
    </div>
  );
}
