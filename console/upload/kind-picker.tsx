import type { VNode } from 'preact';
import { formatNumber } from '../../client/format.ts';
import type { Kind } from '../../client/index.ts';
import type { NamedKind } from '../session/session.ts';
import { formatCredits } from '../ui/format.ts';

function formatPriceList({ price, pricePerFile, pricePerGiB, pricePerUnit, unit = 'unit' }: Kind): string {
  const surcharges = [
    pricePerFile && `${formatNumber(pricePerFile)} per file`,
    pricePerGiB && `${formatNumber(pricePerGiB)} per GiB`,
    pricePerUnit && `${formatNumber(pricePerUnit)} per ${unit}`,
  ];
  return [formatCredits(price), ...surcharges].filter(Boolean).join(' + ');
}

export function KindPicker({
  kinds,
  selectedKind,
  onChange,
}: {
  kinds: NamedKind[];
  selectedKind: NamedKind;
  onChange(kind: NamedKind): void;
}): VNode {
  return (
    <fieldset class="tiles" aria-label="Kind">
      {kinds.map((kind) => (
        <label key={kind.name} class="choice">
          <input type="radio" name="kind" checked={kind === selectedKind} onChange={() => onChange(kind)} />
          <span>
            <strong>{kind.name}</strong>
            <small>{formatPriceList(kind)}</small>
          </span>
        </label>
      ))}
    </fieldset>
  );
}
