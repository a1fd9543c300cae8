import type { ComponentChildren, VNode } from "preact";
import { useEffect } from "preact/hooks";

interface Props {
  text: string;
  badge?: ComponentChildren;
  under?: ComponentChildren;
  /** The view's buttons. */
  children?: ComponentChildren;
}

/** A view's heading, which also names the browser's tab. */
export function Title({ text, badge, under, children }: Props): VNode {
  useEffect(() => {
    document.title = `${text} · Timepoint`;
  }, [text]);
  return (
    <div class="title">
      <div>
        <h1>
          {badge} <span>{text}</span>
        </h1>
        {under && <p class="muted">{under}</p>}
      </div>
      {children && <div class="actions">{children}</div>}
    </div>
  );
}
