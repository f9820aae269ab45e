import type { FileInput } from '../../contract/types/orders.ts';

/** The API identifies a declared file by its index in the request, as in `files[2].name`. */
const FILE_FIELD = /\b(files|add)\[(\d+)\]\.(\w+):?/g;

/** Replaces each file index in `detail` with the file's name, which a user can recognise. */
export function insertFileNames(detail: string, request: { files?: FileInput[]; add?: FileInput[] }): string {
  return detail.replace(FILE_FIELD, (field, list: 'files' | 'add', index: string, property: string) => {
    const name = request[list]?.[Number(index)]?.name;
    return name ? `${JSON.stringify(name)}: its ${property === 'contentType' ? 'type' : property}` : field;
  });
}

/** For a request with a subset of the caller's files. `indexes` maps each request index to the caller's index. */
export function remapFieldIndex(indexes: number[], field?: string): string | undefined {
  return field?.replace(
    FILE_FIELD,
    (_field, _list, index: string, property: string) => `files[${indexes[Number(index)]}].${property}`,
  );
}
