import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { formatBytes, formatCount } from '../../client/format.ts';
import type { FileInput } from '../../client/index.ts';
import { limits } from '../../contract/limits.ts';
import { AccountInput } from '../accounts/account-input.tsx';
import { useAccount } from '../accounts/use-account.ts';
import { NewLinkButton } from '../orders/link-buttons.tsx';
import { OrderLink } from '../orders/links.tsx';
import { Price } from '../orders/price.tsx';
import { UnitsField } from '../orders/units.tsx';
import { type NamedKind, useSession } from '../session/session.ts';
import { useLoad } from '../state/use-load.ts';
import { Button } from '../ui/button.tsx';
import { formatError } from '../ui/error-messages.ts';
import { Field } from '../ui/field.tsx';
import { sumSizes } from '../ui/format.ts';
import { Card, DescriptionList } from '../ui/layout.tsx';
import { Notice } from '../ui/states.tsx';
import type { SelectedFile } from './selected-files.ts';
import { TransferBar } from './transfer-bar.tsx';
import { useSubmission } from './use-submission.ts';

const toFileInput = ({ name, size, slot, data }: SelectedFile): FileInput => ({
  name,
  size,
  slot,
  contentType: data.type,
});

export function OrderSummary({
  accountIds,
  kind,
  files,
}: {
  accountIds: string[];
  kind: NamedKind;
  files: SelectedFile[];
}): VNode {
  const { api, caller } = useSession();
  const [accountId, setAccountId] = useState(accountIds[0] as string);
  const loadedAccount = useAccount(accountId);
  const [unitsInput, setUnitsInput] = useState<{ kindName: string; units?: number }>();
  const units = unitsInput?.kindName === kind.name ? unitsInput.units : undefined;
  const isMetered = kind.pricePerUnit > 0;
  const declaresUnits = isMetered && !kind.inspect;
  const needsUnits = declaresUnits && units === undefined;
  const [reference, setReference] = useState('');
  const input = { accountId, kind: kind.name, units, reference };
  // Without `units`, the quote still validates the files, but its price is not shown.
  const quote = useLoad(
    (options) =>
      api.quote({ kind: kind.name, files: files.map(toFileInput), units: needsUnits ? 0 : units, ...options }),
    [kind.name, files, units],
  );
  const { transfer, paidOrderId, submit } = useSubmission({ ...input, files, quotedPrice: quote.data?.price });
  const missingSlots = quote.data?.missingSlots ?? [];
  const isReady = files.length > 0 && quote.data && missingSlots.length === 0 && !needsUnits;
  const metering = isMetered && { units, unit: kind.unit, pricePerUnit: kind.pricePerUnit };
  const pricing = quote.data && { price: quote.data.price, waived: Boolean(caller.staff), ...metering };
  return (
    <Card title="Summary">
      {caller.role === 'admin' && (
        <AccountInput label="On behalf of" suggestions={accountIds} defaultValue={accountId} onChange={setAccountId} />
      )}
      <Field label="Reference" hint="Optional. Your own case number or title, to find the order by.">
        <input
          maxLength={limits.referenceChars}
          autocomplete="off"
          onInput={(event) => setReference(event.currentTarget.value)}
        />
      </Field>
      {declaresUnits && (
        <UnitsField
          key={kind.name}
          unit={kind.unit}
          defaultValue={units}
          onChange={(units) => setUnitsInput({ kindName: kind.name, units })}
        />
      )}
      <DescriptionList
        entries={{ Kind: kind.name, Files: formatCount(files.length, 'file'), Size: formatBytes(sumSizes(files)) }}
      />
      {needsUnits ? (
        <Notice tone="info">Enter the units to see the price.</Notice>
      ) : (
        <Price loadedAccount={loadedAccount} pricing={pricing} unmeasured={isMetered && kind.inspect} />
      )}
      {quote.error && <Notice tone="danger">{formatError(quote.error)}</Notice>}
      {files.length > 0 && missingSlots.length > 0 && (
        <Notice tone="info">Still needed: {missingSlots.join(', ')}</Notice>
      )}
      <Button variant="primary" icon="upload" disabled={!isReady} busy={transfer.active} onClick={() => submit()}>
        {files.length > 0 ? `Upload ${formatCount(files.length, 'file')}` : 'Upload'}
      </Button>
      {/* Below the button, or the second half of a double click would land on Stop. */}
      <TransferBar transfer={transfer} />
      {paidOrderId && (
        <>
          <Notice tone="warning">
            An earlier upload like this one was already paid, as order <OrderLink id={paidOrderId} />. Check it before
            you order again.
          </Notice>
          <Button disabled={!isReady} onClick={() => submit({ ignorePaidOrder: paidOrderId })}>
            Upload as another order
          </Button>
        </>
      )}
      {files.length === 0 && !needsUnits && <NewLinkButton {...input} />}
    </Card>
  );
}
