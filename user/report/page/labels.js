// Names where room is short.

// A label keeps at least this many of its last characters, and gives up no shorter start.
const SHORTEST_PART = 4;

// A long name may wrap between its parts, as after "::", but not inside a word or a number.
function breakable(name) {
  return name.split(/(?<=::|[.,</(])(?=\D)/).map((part, i) => [i > 0 && el('wbr'), part]);
}

// For each name, how long a start it has in common with another.
function commonStarts(names) {
  const sorted = [...new Set(names)].sort();
  const common = (a, b = '') => {
    let length = 0;
    while (length < a.length && a[length] === b[length]) length++;
    return length;
  };
  return new Map(sorted.map((name, i) =>
    [name, Math.max(common(name, sorted[i - 1]), common(name, sorted[i + 1]))]));
}

// A name on one line. Where it does not fit, the `common` characters at its start give way first.
function tightLabel(name, common) {
  const word = name.slice(0, common).search(/[a-z]{0,8}$/i);
  const cut = Math.min(word, name.length - SHORTEST_PART);
  const splits = cut >= SHORTEST_PART;
  return el('span', { class: 'tight' },
    splits && el('span', { class: 'common' }, el('bdi', { dir: 'ltr' }, name.slice(0, cut))),
    el('span', { class: 'own' }, splits ? name.slice(cut) : name));
}
