import type { VNode } from 'preact';
import type { TimeRangeQuery } from '../../contract/types/api.ts';
import { type RouteParameters, routeParameters, setRouteParameters } from '../session/router.ts';
import { Field } from './field.tsx';
import { Notice } from './states.tsx';

/** Inclusive dates in the browser's time zone, as YYYY-MM-DD. */
export interface DateRange {
  from?: string;
  to?: string;
}

const MAX_DATE = '9999-12-30';

const parseMidnight = (date: string): Date => new Date(`${date}T00:00`);

function getLocalMidnight(date: string, offsetDays = 0): string {
  const midnight = parseMidnight(date);
  midnight.setDate(midnight.getDate() + offsetDays);
  return midnight.toISOString();
}

/** The API's `to` is exclusive, and it would read a bare date as UTC. */
export function toTimeRangeQuery({ from, to }: DateRange): TimeRangeQuery {
  return { from: from && getLocalMidnight(from), to: to && getLocalMidnight(to, 1) };
}

/** A URL may have been edited or cut short, so a value that is no date is ignored. */
export function readDateRange(parameters: RouteParameters): DateRange {
  const readDate = (date = ''): string | undefined =>
    /^\d{4}-\d\d-\d\d$/.test(date) && date <= MAX_DATE && parseMidnight(date).toJSON() ? date : undefined;
  return { from: readDate(parameters.from), to: readDate(parameters.to) };
}

export const isReversed = ({ from, to }: DateRange): boolean => Boolean(from && to && from > to);

export function ReversedRangeNotice(): VNode {
  return <Notice tone="warning">Choose a To date that is on or after the From date.</Notice>;
}

export function DateRangeFields({ range }: { range: DateRange }): VNode {
  // Typing a year changes the date at every digit, which should not fill the history.
  const setDate = (name: keyof DateRange, date: string): void =>
    setRouteParameters({ ...routeParameters.value, [name]: date, page: undefined }, { replacesHistoryEntry: true });
  const renderField = (label: string, name: keyof DateRange): VNode => (
    <Field label={label}>
      <input
        type="date"
        max={MAX_DATE}
        value={range[name] ?? ''}
        onChange={(event) => setDate(name, event.currentTarget.value)}
      />
    </Field>
  );
  return (
    <>
      {renderField('From', 'from')}
      {renderField('To', 'to')}
    </>
  );
}
