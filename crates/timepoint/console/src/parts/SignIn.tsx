import type { VNode } from "preact";
import { hasStatus } from "../server/api";
import { session, signInAt, signInWithToken } from "../server/session";
import { site } from "../server/site";
import { say, type Word } from "../words";
import { Action, type Entries, Form, Input } from "./forms";
import { Note } from "./Note";
import { Title } from "./Title";

type Role = "admin" | "driver";

/** The server's own words for these are always in Spanish. */
const REFUSALS: [number, Word][] = [
  [400, "wrong_password"],
  [403, "no_role"],
  [429, "too_many_tries"],
];

async function withPassword({ one }: Entries): Promise<void> {
  try {
    await signInAt("/api/login/", { username: one("username"), password: one("password") });
  } catch (error) {
    const word = REFUSALS.find(([status]) => hasStatus(error, status))?.[1];
    throw word ? new Error(say(word)) : error;
  }
}

async function withToken({ one }: Entries): Promise<void> {
  await signInWithToken(one("token")?.trim() ?? "");
  if (!session.value) throw new Error(say("wrong_token"));
}

export function DemoSignIn({ as: role }: { as: Role }): VNode {
  return (
    <Action kind="primary" act={() => signInAt("/api/demo-login/", { role })}>
      {say(role === "admin" ? "demo_dispatcher" : "demo_driver")}
    </Action>
  );
}

export function SignIn({ as: role }: { as: Role }): VNode {
  const tokenForm = (
    <Form submit={say("use_token")} act={withToken}>
      <Input label={say("token")} name="token" type="password" autocomplete="off" required />
    </Form>
  );
  return (
    <div class="card narrow">
      <Title text={say("sign_in")} />
      {site.has_demo_login && (
        <Note>
          <p>{say("demo_intro")}</p>
          <DemoSignIn as={role} />
        </Note>
      )}
      {site.is_replica ? (
        site.riders_need_token && role === "admin" ? (
          tokenForm
        ) : (
          <Note>{say("read_replica")}</Note>
        )
      ) : (
        <>
          <Form submit={say("sign_in")} act={withPassword}>
            <Input label={say("username")} name="username" autocomplete="username" required />
            <Input
              label={say("password")}
              name="password"
              type="password"
              autocomplete="current-password"
              required
            />
          </Form>
          <details>
            <summary>{say("with_token")}</summary>
            {tokenForm}
          </details>
        </>
      )}
    </div>
  );
}
