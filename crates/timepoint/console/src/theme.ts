// Light or dark: the user's choice, or else the system's.

import { remembered, Store } from "./store";

export const chosenTheme = remembered("timepoint.theme");
export const isDark = new Store(false);

const system = matchMedia("(prefers-color-scheme: dark)");

function apply(): void {
  const theme = chosenTheme.value || (system.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  isDark.set(theme === "dark");
}

apply();
chosenTheme.watch(apply);
system.addEventListener("change", apply);

/** One of the style sheet's colours, for drawing on a canvas. */
export function colour(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
