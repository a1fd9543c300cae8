import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useNetwork } from "../server/network";
import { isOffline } from "../server/vehicles";
import { useStore } from "../store";
import { say } from "../words";

export function MapPane(): VNode {
  const network = useNetwork();
  const container = useRef<HTMLDivElement>(null);
  const [hasFailed, setFailed] = useState(false);
  useEffect(() => {
    // MapLibre is most of the console's weight, so the lists do not wait for it.
    const opened = import("./live-map")
      .then(({ openMap }) => (container.current ? openMap(container.current, network) : undefined))
      .catch(() => setFailed(true));
    return () => void opened.then((close) => close?.());
  }, [network]);
  return (
    <div class={`map ${useStore(isOffline) ? "stale" : ""}`}>
      {hasFailed ? <p class="empty">{say("no_map")}</p> : <div ref={container} />}
    </div>
  );
}
