// The console's frame: the menu, and the view that the address names.

import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type Address, address, go, link } from "./address";
import { MapPane } from "./map/MapPane";
import { Header } from "./parts/Header";
import { Note, Read } from "./parts/Note";
import { SignIn } from "./parts/SignIn";
import { Title } from "./parts/Title";
import { NetworkContext, useLoadedNetwork } from "./server/network";
import { ONCE, useReading } from "./server/reading";
import { isStaff, session } from "./server/session";
import { site } from "./server/site";
import { followVehicles, isOffline } from "./server/vehicles";
import { AttentionCount } from "./staff/Attention";
import { LastChange } from "./staff/service-changes";
import { useStore } from "./store";
import { clock, now } from "./time";
import { VIEWS } from "./views";
import { say } from "./words";

const SIGN_IN = "sign-in";

export function App(): VNode {
  const at = useStore(address);
  const isLocked = site.riders_need_token && !session.value;
  const agencies = useReading<{ agency_name: string }[]>(!isLocked && "/api/agency/", ONCE).value;
  const name = agencies?.length === 1 ? agencies[0]?.agency_name : undefined;
  const offersSignIn = !session.value && !site.is_replica && at.view !== SIGN_IN;
  // At once: after the next paint, the user may have gone somewhere else.
  useLayoutEffect(() => void (at.view === SIGN_IN && session.value && go(link(""))));
  return (
    <>
      <button type="button" class="skip" onClick={() => document.querySelector("main")?.focus()}>
        {say("skip")}
      </button>
      <Header home={link("")} name={name || "Timepoint"} signIn={offersSignIn && link(SIGN_IN)}>
        {isStaff() && <Menu at={at} />}
        <Clock />
      </Header>
      {isLocked || at.view === SIGN_IN ? (
        <main class="page" tabIndex={-1}>
          <SignIn as="admin" />
        </main>
      ) : (
        <Connected at={at} />
      )}
    </>
  );
}

function Menu({ at }: { at: Address }): VNode {
  const current = VIEWS.get(at.view)?.parent ?? at.view;
  const tabs = [...VIEWS].filter(([, view]) => view.tab && (view.isAllowed?.() ?? true));
  return (
    <nav lang="en">
      {tabs.map(([name, { tab }]) => (
        <a key={name} href={link(name)} aria-current={name === current ? "page" : undefined}>
          {tab}
          {name === "attention" && <AttentionCount />}
        </a>
      ))}
    </nav>
  );
}

function Clock(): VNode {
  const [time, setTime] = useState(clock(now()));
  useEffect(() => {
    const timer = setInterval(() => setTime(clock(now())), 1000);
    return () => clearInterval(timer);
  }, []);
  return (
    <time class="clock" title={site.zone ?? undefined}>
      {time}
    </time>
  );
}

function Connected({ at }: { at: Address }): VNode {
  const [network, view] = [useLoadedNetwork(), VIEWS.get(at.view)];
  const main = useRef<HTMLElement>(null);
  const [isAllowed, place] = [view?.isAllowed?.() ?? true, link(at.view, at.id)];
  const hasMap = (view?.hasMap ?? false) && isAllowed;
  const isLost = useStore(isOffline) && hasMap;
  useEffect(() => (hasMap ? followVehicles() : undefined), [hasMap]);
  // A keyboard's user goes on from the top of the new view.
  useEffect(
    () =>
      address.watch(
        () => link(address.value.view, address.value.id) !== place && main.current?.focus(),
      ),
    [place],
  );
  const body = (): VNode => {
    if (!view) return <Title text={say("not_found")} />;
    if (isAllowed) return <view.Body {...at} />;
    return session.value ? <Title text={say("not_allowed")} /> : <SignIn as="admin" />;
  };
  return (
    <main ref={main} class={hasMap ? "split" : "page"} tabIndex={-1}>
      <Read from={network}>
        {(value) => (
          <NetworkContext.Provider value={value}>
            <div
              key={place}
              class={hasMap ? "panel" : "sheet"}
              lang={view?.isAllowed && isAllowed ? "en" : undefined}
            >
              {isLost && <Note kind="problem">{say("offline")}</Note>}
              {hasMap && view?.parent === "" && (
                <a class="back" href={link("")}>
                  {say("all_routes")}
                </a>
              )}
              {body()}
            </div>
            {hasMap && <MapPane key="map" />}
            {isStaff() && <LastChange />}
          </NetworkContext.Provider>
        )}
      </Read>
    </main>
  );
}
