// A cacheline drawn byte by byte, coloured by the threads that use each.

const MOST_LANES = 8;
const MOST_STRIPES = 4;
const READS = 1;
const WRITES = 2;
const USE_WORDS = { [READS]: 'reads', [WRITES]: 'writes', [READS | WRITES]: 'reads and writes' };
const KIND_USES = { load: READS, store: WRITES, rmw: READS | WRITES };

// The threads of a line in the order of their first byte, each with what it does to every byte.
function threadsOf(line) {
  const threads = new Map();
  for (const access of line.accesses) {
    for (const tid of access.tids.length ? access.tids : [null]) {
      if (!threads.has(tid)) {
        const name = tid === null ? 'other threads' : `thread ${tid}`;
        threads.set(tid, { tid, name, uses: new Uint8Array(line.size) });
      }
      const thread = threads.get(tid);
      if (tid !== null && access.comms.length === 1) thread.name = `${tid} ${access.comms[0]}`;
      const end = Math.min(line.size, access.offset + (access.size ?? 1));
      for (let byte = access.offset; byte < end; byte++) thread.uses[byte] |= KIND_USES[access.kind];
    }
  }
  return [...threads.values()].map((thread, i) => ({ ...thread, colour: seriesColour(i) }));
}

function bands(direction, colours) {
  const stop = (i) => `${(100 * i) / colours.length}%`;
  const stops = colours.map((colour, i) => `${colour} ${stop(i)} ${stop(i + 1)}`);
  return `linear-gradient(${direction}, ${stops.join(', ')})`;
}

const usersOf = (threads, byte) => threads.filter((thread) => thread.uses[byte]);

// The small picture for a row of the table. Bytes that several threads use are dark.
function byteStrip(line) {
  const threads = threadsOf(line);
  const colours = Array.from({ length: line.size }, (_, byte) => {
    const users = usersOf(threads, byte);
    return users.length > 1 ? 'var(--text)' : users[0]?.colour ?? 'var(--well)';
  });
  return el('span', { class: 'strip', style: { background: bands('to right', colours) } });
}

// Column 1 holds the labels.
const placeAt = (row, offset, size) => ({ 'grid-row': row, 'grid-column': `${offset + 2} / span ${size}` });
const rowLabel = (row, ...text) => el('div', { class: 'label', style: { 'grid-row': row } }, text);

function rulerRow(line, row) {
  return Array.from({ length: line.size / 8 }, (_, i) =>
    el('div', { class: 'tick', style: placeAt(row, 8 * i, 8) }, hex(8 * i)));
}

// "errors" for "counters.errors": there is little room, and the heading names the object.
function shortFieldName(line, name) {
  if (line.data && name.startsWith(line.data) && name.length > line.data.length)
    return name.slice(line.data.length).replace(/^\./, '');
  return name;
}

function fieldRow(line, row) {
  const spans = line.layout.filter((span) => span.kind === 'field' || span.kind === 'hole');
  return spans.length > 0 && [rowLabel(row, 'fields'), spans.map((span) => {
    const name = span.kind === 'field' ? span.data : 'padding';
    return el('div', {
      class: span.kind === 'field' ? 'span' : 'span blank',
      style: placeAt(row, span.offset, span.size),
      title: [name, span.type, counted(span.size, 'byte'), sourceOf(span)].filter(Boolean).join(', '),
    }, shortFieldName(line, name));
  })];
}

function byteRow(line, threads, row) {
  return [rowLabel(row, `${line.size} bytes`), Array.from({ length: line.size }, (_, byte) => {
    const users = usersOf(threads, byte);
    const style = placeAt(row, byte, 1);
    const who = users.slice(0, MOST_LANES + 1).map((user) => `${user.name} ${USE_WORDS[user.uses[byte]]}`);
    if (users.length)
      style.background = bands('to bottom', users.slice(0, MOST_STRIPES).map((user) => user.colour));
    return el('div', {
      class: 'byte', style,
      title: `${hex(byte)}: ${who.slice(0, MOST_LANES).join(', ') || 'no access seen'}`
        + (users.length > MOST_LANES ? ` +${users.length - MOST_LANES}` : ''),
    });
  })];
}

function laneRow(thread, row) {
  const runs = [];
  thread.uses.forEach((use, byte) => {
    if (use && use === thread.uses[byte - 1]) runs.at(-1).size++;
    else if (use) runs.push({ use, offset: byte, size: 1 });
  });
  return [rowLabel(row, swatch(thread.colour), thread.name), runs.map(({ use, offset, size }) => {
    const word = use & WRITES ? 'writes' : 'reads';
    return el('div', {
      class: `use ${word}`, title: `${thread.name} ${USE_WORDS[use]}`,
      style: { ...placeAt(row, offset, size), '--colour': thread.colour },
    }, size >= thread.uses.length / 16 ? word : word[0]);
  })];
}

function byteMap(line) {
  const threads = threadsOf(line);
  const rest = threads.length - MOST_LANES;
  return el('div', { class: 'scroll' },
    el('div', {
      class: 'bytes', role: 'img', style: { '--size': line.size },
      'aria-label': 'The bytes of the line by thread. The table below lists the same accesses.',
    }, rulerRow(line, 1), fieldRow(line, 2), byteRow(line, threads, 3),
    threads.slice(0, MOST_LANES).map((thread, i) => laneRow(thread, 4 + i))),
    rest > 0 && el('p', { class: 'quiet' }, `and ${counted(rest, 'more thread')}, whose colours repeat these`));
}
