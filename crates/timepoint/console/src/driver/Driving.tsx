// A run, made to be taken in at a glance.

import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { lateness } from "../lateness";
import { Action } from "../parts/forms";
import { RouteBadge } from "../parts/marks";
import { Note, Read } from "../parts/Note";
import { Standing } from "../parts/Standing";
import { Title } from "../parts/Title";
import { path } from "../server/api";
import { useReading } from "../server/reading";
import { callsOf, headsignOf, isPassed, type Run, useWorking, type Working } from "../server/trips";
import { serviceClock } from "../time";
import { say } from "../words";
import { abandonRun, completeRun, confirmRun, isLive } from "./runs";
import { type Tracking, track } from "./tracker";

interface Props {
  runId: string;
  onDriving: (isDriving: boolean) => void;
  onDone: () => void;
}

export function Driving({ runId, onDriving, onDone }: Props): VNode {
  const reading = useReading<Run>(path`/api/runs/${runId}/`, 2);
  const run = reading.value;
  const isDriving = run !== undefined && isLive(run);
  useEffect(() => {
    onDriving(isDriving);
    return () => onDriving(false);
  }, [isDriving, onDriving]);
  // It is done here so that a lost request, or a reload, is made good at the next reading.
  useEffect(() => {
    if (run?.run_lifecycle_state === "Initialized") confirmRun(run.run_id).catch(() => {});
  }, [run]);
  if (isDriving) return <UnderWay run={run} />;
  return (
    <Read from={reading}>
      {({ run_lifecycle_state: state }) => (
        <div class="card">
          <Title text={say(state === "Completed" ? "run_completed" : "run_ended")} />
          <button type="button" class="primary" onClick={onDone}>
            {say("next_trip")}
          </button>
        </div>
      )}
    </Read>
  );
}

function UnderWay({ run }: { run: Run }): VNode {
  const [tracking, setTracking] = useState<Tracking>("position_waiting");
  const [isAsking, setAsking] = useState(false);
  const { value: working, error } = useWorking(run.vehicle_id);
  useEffect(() => track(run.vehicle_id, setTracking), [run.vehicle_id]);
  const isWell = tracking === "position_sent" || tracking === "position_waiting";
  return (
    <>
      {working ? (
        <Title
          text={headsignOf(working)}
          badge={<RouteBadge name={working.route_short_name} />}
          under={`${say("vehicle")} ${run.vehicle_id}`}
        />
      ) : (
        <Title
          text={`${say("trip")} ${run.trip_id}`}
          under={`${say("vehicle")} ${run.vehicle_id}`}
        />
      )}
      {/* An old delay is worse than none to somebody who drives by it. */}
      {working && !error && <Progress of={working} />}
      <div role="status">
        <Note kind={isWell ? "plain" : "warning"}>{say(tracking)}</Note>
      </div>
      {isAsking ? (
        <Note kind="problem">
          <p>{say("end_early")}</p>
          <Action kind="danger" act={() => abandonRun(run)}>
            {say("end_anyway")}
          </Action>
          <button type="button" onClick={() => setAsking(false)}>
            {say("keep_driving")}
          </button>
        </Note>
      ) : (
        <Action act={async () => setAsking(!(await completeRun(run)))}>{say("end_run")}</Action>
      )}
    </>
  );
}

function Progress({ of }: { of: Working }): VNode {
  const next = callsOf(of).find((call) => !isPassed(call, of));
  return (
    <>
      <div class={`card gauge ${lateness(of.delay)}`}>
        <Standing of={of} />
      </div>
      {next && (
        <div class="card next">
          <h2>{say("next_stop")}</h2>
          <p>
            <span class="grow">{next.stop_name}</span> <b>{serviceClock(next.arrival_time)}</b>
          </p>
        </div>
      )}
    </>
  );
}
