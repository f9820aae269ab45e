import type { VNode } from 'preact';
import type { Order, OrderToken } from '../../client/index.ts';
import type { OrderInput } from '../../contract/types/orders.ts';
import { buildOrderUrl, buildRouteHref } from '../session/router.ts';
import { useSession } from '../session/session.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Checkbox, Field } from '../ui/field.tsx';
import { Secret } from '../ui/secret.tsx';
import { Time } from '../ui/time.tsx';

const expiryOptions = { '1 day': 86_400, '1 hour': 3600, '7 days': 7 * 86_400, '30 days': 30 * 86_400 };

function ExpiryField(): VNode {
  return (
    <Field label="The link works for" hint="An order that is left untouched still expires at its own time.">
      <select name="seconds">
        {Object.entries(expiryOptions).map(([label, seconds]) => (
          <option key={label} value={seconds}>
            {label}
          </option>
        ))}
      </select>
    </Field>
  );
}

const readExpiry = (form: FormData): { expiresInSeconds: number } => ({
  expiresInSeconds: Number(form.get('seconds')),
});

function TokenLink({ token, orderId }: { token: OrderToken; orderId?: string }): VNode {
  return (
    <Secret label="Link" value={buildOrderUrl(token.token)}>
      Until <Time at={token.expiresAt} />, this link opens{' '}
      {orderId ? <a href={buildRouteHref('orders', orderId)}>the new order</a> : 'this order'} and nothing else.
    </Secret>
  );
}

export function ShareButton({ order }: { order: Order }): VNode {
  const { api } = useSession();
  return (
    <DialogButton
      title="Share this order"
      button={{ icon: 'link', children: 'Share' }}
      submitLabel="Create link"
      action={(form, idempotencyKey) =>
        api.createOrderToken(order.id, { ...readExpiry(form), allowEdits: form.has('allowEdits'), idempotencyKey })
      }
      renderResult={(token) => <TokenLink token={token} />}
    >
      <p>Whoever has the link can upload and download this order's files, and confirm it at the account's expense.</p>
      <ExpiryField />
      {order.status === 'WAITING' && (
        <Checkbox name="allowEdits">
          Let them {order.pricePerUnit ? 'change the files and units' : 'add and replace files'}, which can change the
          price
        </Checkbox>
      )}
    </DialogButton>
  );
}

/** Creates a hosted upload page: an empty draft order and a token with `allowEdits`. */
export function NewLinkButton(input: Pick<OrderInput, 'accountId' | 'kind' | 'units' | 'reference'>): VNode {
  const { accountId, kind, units } = input;
  const { api } = useSession();
  const createUploadLink = async (
    form: FormData,
    idempotencyKey: string,
  ): Promise<{ token: OrderToken; orderId: string }> => {
    const { id } = await api.createOrder({ ...input, draft: true, files: [], idempotencyKey });
    const tokenInput = { ...readExpiry(form), allowEdits: true, idempotencyKey: `${idempotencyKey}-token` };
    return { orderId: id, token: await api.createOrderToken(id, tokenInput) };
  };
  return (
    <DialogButton
      title="Ask someone for the files"
      button={{ icon: 'link' }}
      submitLabel="Create link"
      action={createUploadLink}
      renderResult={(created) => <TokenLink {...created} />}
    >
      <p>
        Opens an empty <strong>{kind}</strong> order and makes an upload link for it. Whoever has the link can add files
        {units !== undefined && ', change the units'} and confirm, which charges <strong>{accountId}</strong>.
      </p>
      <ExpiryField />
    </DialogButton>
  );
}
