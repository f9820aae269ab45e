import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { generateId } from '../../client/ids.ts';
import { limits } from '../../contract/limits.ts';
import { buildRouteHref } from '../session/router.ts';
import { type NamedKind, useSession } from '../session/session.ts';
import { useLoad } from '../state/use-load.ts';
import { Button } from '../ui/button.tsx';
import { FileTable } from '../ui/file-table.tsx';
import { Card, Page } from '../ui/layout.tsx';
import { Async, Empty } from '../ui/states.tsx';
import { getId } from '../ui/table.tsx';
import { DropZones } from './drop-zones.tsx';
import { KindPicker } from './kind-picker.tsx';
import { OrderSummary } from './order-summary.tsx';
import type { SelectedFile } from './selected-files.ts';

type FormFile = SelectedFile & { id: string };

const getFileKey = ({ slot, name, size, data }: SelectedFile): string =>
  [slot, size, data.lastModified, name].join('/');

function OrderForm({ accountIds }: { accountIds: string[] }): VNode {
  const { kinds } = useSession();
  const [kindName, setKindName] = useState<string>();
  const kind = kinds.find(({ name }) => name === kindName) ?? (kinds[0] as NamedKind);
  const [selectedFiles, setSelectedFiles] = useState<FormFile[]>([]);
  const addFiles = (files: SelectedFile[], replaced: SelectedFile[]): void =>
    setSelectedFiles((currentFiles) => {
      // Deduplicates, so that dropping a directory twice does not upload it twice.
      const keptFiles = currentFiles.filter((file) => !replaced.includes(file));
      const keptKeys = new Set(keptFiles.map(getFileKey));
      return [
        ...keptFiles,
        ...files.filter((file) => !keptKeys.has(getFileKey(file))).map((file) => ({ ...file, id: generateId() })),
      ];
    });
  const changeKind = (nextKind: NamedKind): void => {
    setKindName(nextKind.name);
    setSelectedFiles(selectedFiles.filter(({ slot }) => !slot || Object.hasOwn(nextKind.slots, slot)));
  };
  const renderRemoveButton = (file: FormFile): VNode => (
    <Button variant="quiet" icon="close" label={`Remove ${file.name}`} onClick={() => addFiles([], [file])} />
  );
  return (
    <div class="split">
      <div class="stack">
        {kinds.length > 1 && (
          <Card title="Kind of job">
            <KindPicker kinds={kinds} selectedKind={kind} onChange={changeKind} />
          </Card>
        )}
        <Card title="Add files">
          <DropZones kind={kind} existingFiles={selectedFiles} onFiles={addFiles} />
        </Card>
        {selectedFiles.length > 0 && (
          <Card
            title="Chosen files"
            flush
            actions={
              <Button variant="quiet" onClick={() => setSelectedFiles([])}>
                Clear
              </Button>
            }
          >
            <FileTable
              files={selectedFiles}
              getKey={getId}
              columns={[{ title: 'Actions', class: 'actions', cell: renderRemoveButton }]}
            />
          </Card>
        )}
      </div>
      <OrderSummary accountIds={accountIds} kind={kind} files={selectedFiles} />
    </div>
  );
}

export function NewOrderPage(): VNode {
  const { api, caller } = useSession();
  const accountIds = useLoad(async (options) => {
    if (caller.accountId) return [caller.accountId];
    const { items } = await api.listAccounts({ limit: limits.pageItems, ...options });
    return items.toSorted((a, b) => a.createdAt.localeCompare(b.createdAt)).map(getId);
  }, []);
  const noAccount = (
    <Empty icon="people" title="An order belongs to an account">
      <a href={buildRouteHref('accounts')}>Open the first account</a>
    </Empty>
  );
  return (
    <Page title="New order" description="Files go straight to storage. Nothing is charged until you confirm.">
      <Async loaded={accountIds}>{(ids) => (ids.length > 0 ? <OrderForm accountIds={ids} /> : noAccount)}</Async>
    </Page>
  );
}
