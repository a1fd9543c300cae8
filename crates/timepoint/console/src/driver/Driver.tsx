// The driver's page: sign in, pick a trip, drive it. The server knows the run, so a reload resumes it.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Header } from "../parts/Header";
import { Note, Read } from "../parts/Note";
import { SignIn } from "../parts/SignIn";
import { withQuery } from "../server/api";
import { NetworkContext, useLoadedNetwork } from "../server/network";
import { useReading } from "../server/reading";
import { session } from "../server/session";
import type { Run } from "../server/trips";
import { say } from "../words";
import { Driving } from "./Driving";
import { PickTrip } from "./PickTrip";

export function Driver(): VNode {
  const user = session.value;
  const operatorId = user?.role === "reader" ? null : user?.operator_id;
  const [runId, setRunId] = useState("");
  const [isDriving, setDriving] = useState(false);
  useEffect(() => void (operatorId || setRunId("")), [operatorId]);
  return (
    <>
      <Header home="/driver" name={say("driver")} isBusy={isDriving} />
      <main class="page driver">
        {user && !operatorId && <Note kind="warning">{say("not_a_driver")}</Note>}
        {!operatorId ? (
          <SignIn as="driver" />
        ) : runId ? (
          <Driving key={runId} runId={runId} onDriving={setDriving} onDone={() => setRunId("")} />
        ) : (
          <Start operatorId={operatorId} onRun={setRunId} />
        )}
      </main>
    </>
  );
}

function Start({ operatorId, onRun }: { operatorId: string; onRun: (id: string) => void }): VNode {
  const network = useLoadedNetwork();
  const live = useReading<Run[]>(
    withQuery("/api/runs/", { operator_id: operatorId, live: "true" }),
  );
  const resumed = live.value?.[0]?.run_id;
  useEffect(() => void (resumed && onRun(resumed)), [resumed, onRun]);
  return (
    <Read from={live}>
      {() => (
        <Read from={network}>
          {(value) => (
            <NetworkContext.Provider value={value}>
              <PickTrip operatorId={operatorId} />
            </NetworkContext.Provider>
          )}
        </Read>
      )}
    </Read>
  );
}
