import type { VNode } from 'preact';
import type { Order } from '../../client/index.ts';
import { limits } from '../../contract/limits.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { toCreditError } from '../ui/error-messages.ts';
import { Field } from '../ui/field.tsx';
import { formatUnitPrice } from '../ui/format.ts';

interface UnitsFieldProps {
  unit?: string;
  defaultValue?: number;
  /** `units` is undefined while the input is empty or invalid. */
  onChange?(units: number | undefined): void;
}

export function UnitsField({ unit, defaultValue, onChange }: UnitsFieldProps): VNode {
  return (
    <Field label={unit ? `Units (${unit})` : 'Units'} hint="The most that this job may use, as a whole number.">
      <input
        name="units"
        type="number"
        required
        min={0}
        max={limits.units}
        defaultValue={defaultValue}
        onInput={({ currentTarget: input }) => onChange?.(input.validity.valid ? input.valueAsNumber : undefined)}
      />
    </Field>
  );
}

export function ChangeUnitsButton({ order }: { order: Order }): VNode {
  const { api, caller } = useSession();
  const changeUnits = async (form: FormData, idempotencyKey: string): Promise<void> => {
    try {
      // With `autoConfirm`, the order would be charged before the user has seen its new price.
      await api.updateOrder(order.id, { units: Number(form.get('units')), autoConfirm: false, idempotencyKey });
    } catch (error) {
      throw toCreditError(error, 'upload', caller);
    }
  };
  return (
    <DialogButton title="Change units" submitLabel="Save" action={changeUnits}>
      <UnitsField unit={order.unit} defaultValue={order.units} />
      <p>This order costs {formatUnitPrice(order)}. You see the new price before you confirm.</p>
    </DialogButton>
  );
}
