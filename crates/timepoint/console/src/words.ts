// What riders and drivers read, in their language. The stop display uses the same file.

import { site } from "./server/site";
import { remembered } from "./store";
import words from "./words.json";

export type Word = keyof typeof words;
export const LANGUAGES = ["en", "es", "cs"] as const;
type Language = (typeof LANGUAGES)[number];

export const chosenLanguage = remembered("timepoint.language");

export function language(): Language {
  const tags = [chosenLanguage.value, ...navigator.languages, site.language ?? ""];
  const codes = tags.map((tag) => tag.split("-")[0] ?? "");
  return codes.find((code): code is Language => LANGUAGES.some((known) => known === code)) ?? "en";
}

/** `value` takes the place of the text's `{}`. */
export function say(word: Word, value: string | number = ""): string {
  return words[word][language()].replace("{}", () => String(value));
}
