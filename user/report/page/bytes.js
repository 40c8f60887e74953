// A cacheline drawn byte by byte, coloured by the threads that use each.

const MOST_STRIPES = 4;
const READS = 1;
const WRITES = 2;
const USE_WORDS = { [READS]: 'reads', [WRITES]: 'writes', [READS | WRITES]: 'reads and writes' };
const KIND_USES = { load: READS, store: WRITES, rmw: READS | WRITES };

// The busiest threads of a line, or the first of equals, and no more than there are colours.
function busiestThreads(line) {
  const samples = new Map();
  for (const access of line.accesses)
    for (const tid of access.tids) samples.set(tid, (samples.get(tid) ?? 0) + access.samples / access.tids.length);
  return new Set([...samples].sort((a, b) => b[1] - a[1]).slice(0, SERIES_COLOURS).map(([tid]) => tid));
}

// Those threads in the order of their first byte, then all others as one. Each has `uses`: what it
// does to every byte. `shared` has the bytes that several threads use.
function threadsOf(line) {
  const busiest = busiestThreads(line);
  const others = new Set(line.tids.filter((tid) => !busiest.has(tid)));
  const lane = (name, colour) => ({ name, colour, uses: new Uint8Array(line.size) });
  const rest = lane(others.size ? counted(others.size, 'other thread') : 'other threads', seriesColour(null));
  const lanes = new Map();
  const firstUsers = [];
  const shared = new Set();
  for (const access of line.accesses) {
    for (const tid of access.tids.length ? access.tids : [null]) {
      if (busiest.has(tid) && !lanes.has(tid)) lanes.set(tid, lane(`thread ${tid}`, seriesColour(lanes.size)));
      const thread = lanes.get(tid) ?? rest;
      if (thread !== rest && access.comms.length === 1) thread.name = `${tid} ${access.comms[0]}`;
      const end = Math.min(line.size, access.offset + (access.size ?? 1));
      for (let byte = access.offset; byte < end; byte++) {
        thread.uses[byte] |= KIND_USES[access.kind];
        if ((firstUsers[byte] ??= tid) !== tid) shared.add(byte);
      }
    }
  }
  return { threads: [...lanes.values(), ...rest.uses.some(Boolean) ? [rest] : []], shared };
}

function bands(direction, colours) {
  const stop = (i) => `${(100 * i) / colours.length}%`;
  const stops = colours.map((colour, i) => `${colour} ${stop(i)} ${stop(i + 1)}`);
  return `linear-gradient(${direction}, ${stops.join(', ')})`;
}

const usersOf = (threads, byte) => threads.filter((thread) => thread.uses[byte]);

function stripKey(lines) {
  const crowded = lines.some((line) => line.layout && line.tids.length > SERIES_COLOURS);
  return ['The line from left to right: ', swatch(seriesColour(0)), swatch(seriesColour(1)),
    'one colour for each thread, ', crowded && [swatch(seriesColour(null)), 'threads beyond the eight busiest, '],
    swatch('var(--text)'), 'bytes that several use, ', swatch('var(--rule)'), 'no access seen.'];
}

// The small picture for a row of the table.
function byteStrip(line) {
  const { threads, shared } = threadsOf(line);
  const colours = Array.from({ length: line.size }, (_, byte) =>
    (shared.has(byte) ? 'var(--text)' : usersOf(threads, byte)[0]?.colour ?? 'var(--rule)'));
  return el('span', { class: 'strip', style: { background: bands('to right', colours) } });
}

const placeAt = (offset, size) => ({ 'grid-column': `${offset + 1} / span ${size}` });
const mapRow = (label, cells) => el('div', { class: 'row' }, el('div', { class: 'label' }, label),
  el('div', { class: 'cells' }, cells));

function rulerRow(line) {
  return mapRow('r reads, w writes', Array.from({ length: line.size / 8 }, (_, i) =>
    el('div', { class: 'tick', style: placeAt(8 * i, 8) }, hex(8 * i))));
}

// "errors" for "counters.errors": there is little room, and the heading names the object.
function shortFieldName(line, name) {
  if (line.data && name.startsWith(line.data) && name.length > line.data.length)
    return name.slice(line.data.length).replace(/^\./, '');
  return name;
}

const arrayOf = (name) => name.replace(/\[\d+\]$/, '');

// Of an array's elements, only the first has more than its index.
function fieldRow(line) {
  const spans = line.layout.filter((span) => span.kind === 'field' || span.kind === 'hole');
  const nameOf = (span) => (span.kind === 'field' ? span.data : 'padding');
  const common = commonStarts(spans.map((span) => shortFieldName(line, nameOf(span))));
  return spans.length > 0 && mapRow('fields', spans.map((span, i) => {
    const name = nameOf(span);
    const short = i > 0 && arrayOf(name) === arrayOf(nameOf(spans[i - 1])) && name.slice(arrayOf(name).length)
      || shortFieldName(line, name);
    return el('div', {
      class: span.kind === 'field' ? 'span' : 'span blank',
      style: placeAt(span.offset, span.size),
      title: [name, span.type, counted(span.size, 'byte'), sourceOf(span)].filter(Boolean).join(', '),
    }, tightLabel(short, common.get(short) ?? 0));
  }));
}

function byteRow(line, threads) {
  return mapRow(`${line.size} bytes`, Array.from({ length: line.size }, (_, byte) => {
    const users = usersOf(threads, byte);
    const style = placeAt(byte, 1);
    const who = users.map((user) => `${user.name} ${USE_WORDS[user.uses[byte]]}`);
    if (users.length)
      style.background = bands('to bottom', users.slice(0, MOST_STRIPES).map((user) => user.colour));
    return el('div', { class: 'byte', style, title: `${hex(byte)}: ${who.join(', ') || 'no access seen'}` });
  }));
}

function laneRow(thread) {
  const runs = [];
  thread.uses.forEach((use, byte) => {
    if (use && use === thread.uses[byte - 1]) runs.at(-1).size++;
    else if (use) runs.push({ use, offset: byte, size: 1 });
  });
  return mapRow([swatch(thread.colour), thread.name], runs.map(({ use, offset, size }) => {
    const part = size / thread.uses.length;
    const word = use & WRITES ? 'writes' : 'reads';
    return el('div', {
      class: `use ${word} ${part < 1 / 16 ? 'tiny' : part < 1 / 8 ? 'short' : ''}`,
      title: `${thread.name} ${USE_WORDS[use]}`,
      style: { ...placeAt(offset, size), '--colour': thread.colour },
    }, word[0], el('span', null, word.slice(1)));
  }));
}

function byteMap(line) {
  const { threads } = threadsOf(line);
  return el('div', {
    class: 'bytes', role: 'img', style: { '--size': line.size },
    'aria-label': 'The bytes of the line by thread. The table below lists the same accesses.',
  }, rulerRow(line), fieldRow(line), byteRow(line, threads), threads.map(laneRow));
}
