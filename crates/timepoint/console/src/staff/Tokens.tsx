import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type Address, amend, link } from "../address";
import { Action, type Entries, Form, Input, Select } from "../parts/forms";
import { Table } from "../parts/lists";
import { Note, Read } from "../parts/Note";
import { Title } from "../parts/Title";
import { path, post, remove } from "../server/api";
import { useReading } from "../server/reading";
import { dayAndClock } from "../time";

interface Token {
  id: string;
  role: string;
  name: string | null;
  vehicle: string | null;
  operator: string | null;
  created_at: string;
}

const ROLES = {
  device: "device: reports for one vehicle",
  fleet: "fleet: reports for any vehicle",
  app: "app: the driver app's password",
  driver: "driver: makes their own runs",
  dispatcher: "dispatcher: changes the service",
  reader: "reader: sees what staff see",
  rider: "rider: sees what riders see",
  admin: "admin: does everything",
};

export function Tokens({ query: { role = "device", vehicle } }: Address): VNode {
  const tokens = useReading<Token[]>("/api/token/");
  const [secret, setSecret] = useState("");
  const make = async ({ one }: Entries): Promise<void> => {
    const wanted = { role, name: one("name"), vehicle: one("vehicle"), operator: one("operator") };
    setSecret((await post<{ token: string }>("/api/token/", wanted)).token);
  };
  const revoke = (it: Token): VNode => (
    <Action
      kind="danger"
      confirm="Revoke this token? Whatever uses it is cut off at once."
      act={() => remove(path`/api/token/${it.id}/`)}
    >
      Revoke
    </Action>
  );
  return (
    <>
      <Title
        text="Tokens"
        under={
          vehicle && (
            <>
              Of {vehicle}. <a href={link("tokens")}>Show them all</a>
            </>
          )
        }
      />
      <div class="card inline">
        <Form submit="Make a token" act={make}>
          <Select
            label="Role"
            choices={Object.entries(ROLES)}
            value={role}
            onChange={(role) => amend({ role })}
          />
          {role === "device" && <Input label="Vehicle" name="vehicle" value={vehicle} required />}
          {role === "driver" && <Input label="Operator" name="operator" required />}
          <Input label="What it is for (optional)" name="name" />
        </Form>
      </div>
      <div role="status">
        {secret && (
          <Note kind="warning">
            <p>Copy the token now. It is shown only this once.</p>
            <pre>{secret}</pre>
          </Note>
        )}
      </div>
      <Read from={tokens}>
        {(all) => (
          <Table
            label="Tokens"
            rows={all.filter((it) => !vehicle || it.vehicle === vehicle).reverse()}
            rowKey={(it) => it.id}
            empty="There are no tokens."
            columns={[
              { head: "Role", cell: (it) => <b>{it.role}</b> },
              { head: "Holder", cell: (it) => it.vehicle ?? it.operator },
              { head: "For", kind: "wide", cell: (it) => it.name },
              { head: "Made", cell: (it) => dayAndClock(it.created_at) },
              { head: "Action", cell: revoke },
            ]}
          />
        )}
      </Read>
    </>
  );
}
