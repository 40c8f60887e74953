// Places in code: inline chains, callers and branch history, each a link to its instruction.

// Static functions may share a name, but an instruction's offset in its page is the same everywhere.
const placeKey = (dso, location, ip) => `${dso} ${location} ${ip?.slice(-3)}`;

// Where the page's annotations have each instruction of the profile.
const codeIndex = {
  byId: new Map(),
  byKey: new Map(),
  bySource: null,
  annotations: [],
  absent: '',
  brokenStacks: '', // why some call stacks end early

  load(report, { annotations, places, obstacles, absent }) {
    this.annotations = annotations;
    this.absent = absent;
    this.brokenStacks = report.caveats.find((caveat) => caveat.kind === 'broken-stacks')?.text ?? '';
    for (const [id, dso, location, ip, annotation, index] of places) {
      const place = annotation === null ? { why: obstacles[index] }
        : { annotation, index, target: instructionId(annotation, index) };
      if (this.byId.get(id)?.target) continue;
      this.byId.set(id, place);
      this.byKey.set(placeKey(dso, location, ip), place);
    }
  },

  // Each gives { annotation, index, target }, or { why } the page does not have it.
  ofId(id) {
    return this.byId.get(id) ?? { why: this.absent };
  },
  of(code) {
    return this.byKey.get(placeKey(code.dso, code.location, code.ip)) ?? { why: this.absent };
  },
  ofSource({ dso, function: name, line }) {
    this.bySource ??= busiestBySource(this.annotations);
    return this.bySource.get(sourceKey(dso, name, line)) ?? {};
  },
};

const sourceKey = (dso, name, line) => `${dso} ${name} ${line ?? ''}`;

// The busiest instruction of each function, inlined or not, and of each of its source lines.
function busiestBySource(annotations) {
  const places = new Map();
  annotations.forEach(({ dso, function: name, instructions }, number) => {
    /** @type {any[]} */
    let frames = [];
    instructions.forEach(({ source, samples: [samples] }, index) => {
      for (const row of source) frames = [...frames.slice(0, row.depth), row];
      const keys = frames.flatMap((frame) => [null, frame.line].map((line) => sourceKey(dso, frame.function, line)));
      for (const key of [sourceKey(dso, name), ...keys])
        if (!(places.get(key)?.samples >= samples)) places.set(key, { samples, target: instructionId(number, index) });
    });
  });
  return places;
}

const instructionId = (annotation, index) => `code-${annotation}-${index}`;

function codeLink({ target = null, why = null }, name) {
  return target ? el('a', { href: `#${target}` }, breakable(name))
    : el('span', { title: why && `No code is shown: ${why}.` }, breakable(name));
}

function sourceOf(frame) {
  if (!frame.file) return null;
  return baseName(frame.file) + (frame.line ? `:${frame.line}` : '');
}

const sourceLabel = (frame) => frame.file && [' ', el('span', { class: 'quiet unbroken' }, sourceOf(frame))];

function frameLine(frame, place, depth, ...more) {
  return el('div', { style: { '--depth': depth }, title: frame.file },
    codeLink(place, frame.function ?? frame.location ?? '?'), sourceLabel(frame),
    frame.inlined && quiet(' (inlined)'), more);
}

// The real function of a CODE object.
const functionOf = (code) => code.frames.at(-1)?.function ?? code.location ?? code.dso ?? '[unknown]';

const frameWords = (frame) => [frame.function, frame.file && `${frame.file}:${frame.line ?? ''}`];
const codeWords = (code) => [code.location, code.dso, code.ip, code.frames?.map(frameWords)];
const treeWords = (nodes) => nodes?.map((link) => (link.kind === 'branch'
  ? [codeWords(link.from), codeWords(link.to)] : [frameWords(link), link.location]));

// The real function, with what was inlined into it beneath.
function codeFrames(code) {
  const place = codeIndex.of(code);
  if (!code.frames.some((frame) => frame.file || frame.inlined))
    return el('div', { title: code.dso }, codeLink(place, code.location ?? functionOf(code)));
  return el('div', { class: 'frames' },
    [...code.frames].reverse().map((frame, depth) => frameLine(frame, place, depth)));
}

function linkLine(link, depth, ...more) {
  if (link.kind === 'frame') return frameLine(link, codeIndex.of(link), depth, more);
  const end = (code) => [codeLink(codeIndex.of(code), functionOf(code)), sourceLabel(code.frames[0] ?? {})];
  return el('div', { style: { '--depth': depth } },
    link.kind === 'branch' ? [end(link.from), ' \u2192 ', end(link.to)]
      : quiet(`a loop of the next ${link.branches}, ${link.iterations} iterations`), more);
}

// `nodes` is a tree as a flat list, parents first. Only forks indent it.
function treeLines(nodes, samples) {
  const path = [];
  return nodes.map((node) => {
    const parent = path[node.depth - 1] ?? { samples, indent: 0 };
    const forks = node.samples < parent.samples;
    path[node.depth] = { samples: node.samples, indent: parent.indent + forks };
    return linkLine(node, path[node.depth].indent,
      forks && [' ', el('span', { class: 'quiet unbroken' }, `(${counted(node.samples, 'sample')})`)]);
  });
}

// `note` says why the tree may end early. An empty tree is left out unless there is one.
function callTree(key, title, nodes, samples, note = '') {
  if (!nodes || !(nodes.length || note)) return null;
  return disclosure(key, title, () => el('div', { class: 'frames' }, treeLines(nodes, samples),
    note && el('p', { class: 'note' }, withCodeSpans(note))));
}
