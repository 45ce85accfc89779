// Keyword search over TRACEKB.search, which holds the scores of the service's own index.
// The steps from text to terms are those of tracekb/_search/terms.py, and the ranking is that of index.py.
"use strict";

const search = (() => {
  const { ids, limits, fit, groupMark, ...tables } = TRACEKB.search;
  const WORD = /(?<![\p{L}\p{N}_-])-\p{Nd}+|[\p{L}\p{N}]+(?:['’][\p{L}\p{N}]+)?/gu;
  const camelHump = new RegExp(tables.camelHump);
  const spelling = tables.spelling.map(([pattern, replacement]) => [new RegExp(pattern), replacement]);
  const filler = new Set(tables.filler);
  const synonyms = new Map(Object.entries(tables.synonyms));
  const postings = new Map(Object.entries(tables.postings));
  const indexedWords = [...postings.keys()].filter((term) => !term.startsWith(groupMark));

  const stemOf = (word) => spelling.reduce((stem, rule) => stem.replace(...rule), word.toLowerCase());
  const holders = (term) => (postings.get(term)?.length ?? 0) / 2;
  const isWord = (term) => /^\p{L}+$/u.test(term);
  const shareOf = (term) => (term.startsWith(groupMark) ? fit.groupShare : synonyms.has(term) ? 1 - fit.groupShare : 1);
  const weight = (term) => shareOf(term) * (1 + Math.log(ids.length / (holders(term) + 1)));
  const alphabetically = (a, b) => (a < b ? -1 : 1);

  /** Each word's stem, each CamelCase part's, and their synonym groups, as { text, start, end }. */
  function termsOf(text, correct = (stem) => stem) {
    const splitWords = [];
    const stems = [];
    for (const { 0: word, index: start } of text.matchAll(WORD)) {
      const end = start + word.length;
      const whole = stemOf(word);
      const parts = word.length >= limits.camel && !synonyms.has(whole) ? word.split(camelHump) : [word];
      if (parts.length > 1) splitWords.push({ text: whole, start, end });
      for (const part of parts) stems.push({ text: correct(stemOf(part), end === text.length), start, end });
    }
    const groups = stems.flatMap(({ start }, at) =>
      stems.slice(at, at + limits.phrase).flatMap(({ end }, more, run) => {
        const group = synonyms.get(run.slice(0, more + 1).map((stem) => stem.text).join(" "));
        return group ? [{ text: group, start, end }] : [];
      }),
    );
    return [...splitWords, ...stems.filter((stem) => !filler.has(stem.text)), ...groups];
  }

  /** Whether one letter added, dropped or changed, or two swapped, turns `a` into `b`. */
  function isTypo(a, b) {
    if (Math.abs(a.length - b.length) > 1) return false;
    let at = 0;
    while (at < a.length && a[at] === b[at]) at++;
    const agree = (skipA, skipB) => a.slice(at + skipA) === b.slice(at + skipB);
    return agree(1, 1) || agree(1, 0) || agree(0, 1) || (a[at] === b[at + 1] && a[at + 1] === b[at] && agree(2, 2));
  }

  /** For a stem that is known nowhere: the commonest term that it is a typo of, or else is the start of. */
  function corrected(stem, isBeingTyped) {
    const isKnown = postings.has(stem) || synonyms.has(stem) || filler.has(stem);
    const isLong = stem.length >= limits.typo;
    if (isKnown || !(isLong || isBeingTyped) || !isWord(stem)) return stem;
    const near = isLong ? indexedWords.filter((term) => isTypo(stem, term)) : [];
    const options = near.length ? near : indexedWords.filter((term) => term.startsWith(stem));
    return options.sort((a, b) => holders(b) - holders(a) || alphabetically(a, b))[0] ?? stem;
  }

  /** The summary or the message that holds most of the terms, as [text, isMarked] runs. */
  function snippet(id, terms) {
    const { summary, messages } = TRACEKB.pages[id];
    const hitsIn = (text) => termsOf(text).filter((term) => terms.includes(term.text));
    const held = (text) => new Set(hitsIn(text).map((hit) => hit.text)).size;
    const text = [summary, ...messages].reduce((best, next) => (held(next) > held(best) ? next : best));
    const hits = hitsIn(text);
    let offset = 0;
    // Splitting on a group keeps the words, at the odd positions.
    return text.split(new RegExp(`(${WORD.source})`, "u")).map((run, at) => {
      const start = offset;
      offset += run.length;
      return [run, at % 2 === 1 && hits.some((hit) => hit.start <= start && start < hit.end)];
    });
  }

  /** The entries that fit some words, the best first, each as { id, snippet }. `asTyped` allows typos and an unfinished last word. */
  return async (query, limit, asTyped) => {
    const firstIgnored = [...query.matchAll(WORD)][limits.words];
    const found = termsOf(query.slice(0, firstIgnored?.index), asTyped ? corrected : undefined);
    const wanted = [...new Set(found.map((term) => term.text))].filter((term) => postings.has(term) || isWord(term));
    const terms = wanted
      .filter((term) => postings.has(term))
      .sort((a, b) => holders(a) - holders(b) || alphabetically(a, b))
      .slice(0, limits.terms);
    const needed = wanted.filter((term) => !synonyms.has(term));
    const totals = new Map();
    for (const term of terms) {
      const list = postings.get(term);
      for (let at = 0; at < list.length; at += 2) {
        const { score, held } = totals.get(list[at]) ?? { score: 0, held: 0 };
        totals.set(list[at], { score: score + list[at + 1], held: held + needed.includes(term) });
      }
    }
    const heaviest = wanted.map(weight).sort((a, b) => a - b).slice(-fit.terms);
    const least = fit.least * heaviest.reduce((sum, one) => sum + one, 0);
    const ranked = [...totals]
      .filter(([, { score, held }]) => score >= least || held === needed.length)
      .sort((a, b) => b[1].score - a[1].score || a[0] - b[0])
      .map(([position]) => ids[position]);
    return ranked.slice(0, limit).map((id) => ({ id, snippet: snippet(id, terms) }));
  };
})();
