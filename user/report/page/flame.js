// A flame graph, with callers above. Only frames wide enough to see are in the document.

const NARROWEST_SHOWN = 0.002;

const FLAME_SUBJECTS = {
  code: { title: 'All code samples, with callers above', unit: ['sample'] },
  accesses: { title: 'The samples of contended accesses, with callers above', unit: ['sample'] },
  branches: { title: 'Taken branches, each source above its target', unit: ['branch', 'branches'] },
  paths: { title: 'The branches that led to each sample', unit: ['sample'] },
};

// All frames, the root first. A frame's number is its place in this list.
function flameFrames(flame) {
  const frameOf = (name, samples, weight) => ({ name, samples, weight, children: [], filled: 0 });
  /** @type {any[]} */
  const frames = [{ ...frameOf('all', flame.samples, flame.weight), number: 0, row: 0, start: 0 }];
  const path = [frames[0]];
  for (const [depth, name, inlined, samples, weight, code] of flame.nodes) {
    const parent = path[depth];
    path[depth + 1] = {
      ...frameOf(name, samples, weight), inlined, code, parent,
      number: frames.length, row: depth + 1, start: parent.start + parent.filled,
    };
    parent.filled += weight;
    parent.children.push(path[depth + 1]);
    frames.push(path[depth + 1]);
  }
  return frames;
}

// Warm, and the same for a name wherever it appears.
function hueOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  return 8 + (hash % 42);
}

class FlameGraph {
  constructor(flame) {
    const all = flameFrames(flame);
    this.root = all[0];
    this.unit = FLAME_SUBJECTS[flame.of].unit;
    this.common = commonStarts(all.map((frame) => frame.name));
    this.frames = new Map();
    this.found = el('span', { class: 'quiet', role: 'status' });
    this.code = el('div', { class: 'excerpt' });
    this.readout = el('p', { class: 'readout mono' });
    this.search = el('input', {
      class: 'control', type: 'search', placeholder: 'Highlight functions', 'aria-label': 'Highlight functions',
      value: viewState.get('flame.find'),
      oninput: () => {
        viewState.set('flame.find', this.search.value.trim(), this.search);
        this.highlight();
      },
    });
    const go = (next) => (button) => moveFocus(this.graph, next(this.frames.get(button))?.button);
    this.graph = el('div', {
      class: 'flame',
      onkeydown: onKeys({
        ArrowUp: go((frame) => frame.parent),
        ArrowDown: go((frame) => frame.children.find((child) => child.button?.isConnected)),
        ArrowLeft: go((frame) => this.neighbour(frame, -1)),
        ArrowRight: go((frame) => this.neighbour(frame, 1)),
        Escape: () => this.zoom(this.root),
      }),
    });
    const top = all[Number(viewState.get('flame.zoom'))] ?? this.root;
    this.draw(top);
    top.button.setAttribute('tabindex', 0);
  }

  neighbour(frame, direction) {
    const row = [...this.frames.values()].filter((other) => other.row === frame.row)
      .sort((a, b) => a.start - b.start);
    return row[row.indexOf(frame) + direction];
  }

  amount({ samples, weight }) {
    return `${counted(samples, this.unit[0], this.unit[1])}, ${percentage((100 * weight) / this.root.weight)}`;
  }

  describe(frame) {
    return `${frame.name}${frame.inlined ? ' (inlined)' : ''}: ${this.amount(frame)}`;
  }

  addButton(frame, top) {
    const outer = frame.row < top.row || frame === this.root;
    const tell = () => fill(this.readout, breakable(this.describe(frame)));
    frame.button = el('button', {
      type: 'button', tabindex: -1, title: this.describe(frame),
      class: outer ? 'outer' : frame.inlined && 'inlined',
      style: {
        '--row': frame.row,
        '--hue': hueOf(frame.name),
        left: outer ? 0 : `${(100 * (frame.start - top.start)) / top.weight}%`,
        width: outer ? '100%' : `${(100 * frame.weight) / top.weight}%`,
      },
      onclick: () => this.zoom(frame), onfocus: tell, onmouseenter: tell,
    }, tightLabel(frame.name, this.common.get(frame.name)));
    this.frames.set(frame.button, frame);
  }

  draw(top) {
    const pending = [top];
    let rows = 0;
    this.frames.clear();
    for (let outer = top.parent; outer; outer = outer.parent) this.addButton(outer, top);
    for (const frame of pending) {
      this.addButton(frame, top);
      rows = Math.max(rows, frame.row + 1);
      pending.push(...frame.children.filter((child) => child.weight >= top.weight * NARROWEST_SHOWN));
    }
    this.graph.style.setProperty('--rows', rows);
    fill(this.graph, [...this.frames.keys()]);
    this.highlight();
    fill(this.code, top !== this.root && frameCode(top));
  }

  zoom(frame) {
    viewState.set('flame.zoom', frame.number, this.graph);
    this.draw(frame);
    moveFocus(this.graph, frame.button);
  }

  // Counts over the whole graph, each stack once.
  highlight() {
    const wanted = viewState.get('flame.find').toLowerCase();
    const matches = (frame) => wanted !== '' && frame !== this.root && frame.name.toLowerCase().includes(wanted);
    const total = { samples: 0, weight: 0 };
    const pending = wanted ? [this.root] : [];
    for (const frame of pending) {
      if (matches(frame)) {
        total.samples += frame.samples;
        total.weight += frame.weight;
      } else {
        frame.children.forEach((child) => pending.push(child));
      }
    }
    for (const [button, frame] of this.frames) button.classList.toggle('match', matches(frame));
    fill(this.found, wanted && (total.weight ? `Matches ${this.amount(total)}` : 'Nothing matches.'));
  }
}

// The busiest instruction of a frame: for a caller, its call.
function frameCode(frame) {
  const place = codeIndex.ofId(frame.code);
  if (!place.target) return el('p', { class: 'note' }, withCodeSpans(`No code is shown: ${place.why}.`));
  return [annotationExcerpt(place),
    el('p', null, 'Open it in ', codeLink(place, codeIndex.annotations[place.annotation].function))];
}

function flameSection(flame) {
  if (!flame.nodes.length) return null;
  const { search, found, graph, readout, code } = new FlameGraph(flame);
  return section('flame', 'Flame graph', el('div', { class: 'card' },
    el('div', { class: 'tools' }, search, found), graph, readout, code,
    el('p', { class: 'note' }, `${FLAME_SUBJECTS[flame.of].title}. A click or Enter zooms in on a frame and `
      + 'shows its code, and Escape zooms out. Italics mark inlined functions; the colours only tell names apart.')));
}
