// Finding by name, whatever the case and accents.

function folded(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

/** Those whose text has each word of the query. Texts that begin with it come first. */
export function search<T>(items: Iterable<T>, query: string, textOf: (item: T) => string): T[] {
  const wanted = folded(query).trim();
  const words = wanted.split(/\s+/);
  const [first, others]: [T[], T[]] = [[], []];
  for (const item of items) {
    const text = folded(textOf(item));
    if (words.every((word) => text.includes(word)))
      (text.startsWith(wanted) ? first : others).push(item);
  }
  return first.concat(others);
}
