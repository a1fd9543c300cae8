// Lists and tables. A long one is drawn a part at a time, so that a large fleet stays quick.

import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { say } from "../words";

const PART = 60;

function usePart<T>(all: T[]): [T[], VNode | false] {
  const [length, setLength] = useState(PART);
  const more = all.length > length && (
    <button type="button" class="more" onClick={() => setLength(length * 3)}>
      {say("more")} ({all.length - length})
    </button>
  );
  return [all.slice(0, length), more];
}

interface ListProps<T> {
  of: T[];
  empty?: string;
  /** Each is an `li` with a key. */
  children: (item: T) => VNode;
}

export function List<T>({ of, empty, children }: ListProps<T>): VNode {
  const [shown, more] = usePart(of);
  if (of.length === 0) return <p class="empty">{empty}</p>;
  return (
    <>
      <ul class="list">{shown.map(children)}</ul>
      {more}
    </>
  );
}

export interface Column<T> {
  head: string;
  cell: (row: T) => ComponentChildren;
  kind?: "number" | "wide";
}

interface TableProps<T> {
  label: string;
  rows: T[];
  rowKey: (row: T) => string;
  columns: (Column<T> | false)[];
  empty: string;
}

export function Table<T>({ label, rows, rowKey, columns, empty }: TableProps<T>): VNode {
  const [shown, more] = usePart(rows);
  const present = columns.filter((column) => column !== false);
  if (rows.length === 0) return <p class="empty card">{empty}</p>;
  return (
    <>
      <table class="table" aria-label={label}>
        <thead>
          <tr>
            {present.map(({ head, kind }) => (
              <th key={head} scope="col" class={kind}>
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={rowKey(row)}>
              {present.map(({ head, cell, kind }) => (
                <td key={head} class={kind} data-head={head}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
