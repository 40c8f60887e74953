// A flame graph, with callers above. Only frames wide enough to see are in the document.

const NARROWEST_SHOWN = 0.002;

const FLAME_SUBJECTS = {
  code: 'All code samples',
  accesses: 'The samples of contended accesses',
  branches: 'Taken branches, each source above its target',
  paths: 'The branches that led to each sample',
};

function flameTree(flame) {
  const frameOf = (name, samples, weight) => ({ name, samples, weight, children: [], filled: 0 });
  const root = { ...frameOf('all', flame.samples, flame.weight), row: 0, start: 0 };
  /** @type {any[]} */
  const path = [root];
  for (const [depth, name, inlined, samples, weight] of flame.nodes) {
    const parent = path[depth];
    path[depth + 1] = {
      ...frameOf(name, samples, weight), inlined, parent, row: depth + 1, start: parent.start + parent.filled,
    };
    parent.filled += weight;
    parent.children.push(path[depth + 1]);
  }
  return path[0];
}

// Warm, and the same for a name wherever it appears.
function hueOf(name) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 9973;
  return 8 + (hash % 42);
}

class FlameGraph {
  constructor(flame) {
    this.root = flameTree(flame);
    this.frames = new Map();
    this.readout = el('p', { class: 'readout mono' });
    this.search = el('input', {
      class: 'control', type: 'search', placeholder: 'Highlight functions', 'aria-label': 'Highlight functions',
      oninput: () => this.highlight(),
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
    this.draw(this.root);
    this.root.button.setAttribute('tabindex', 0);
  }

  neighbour(frame, direction) {
    const row = [...this.frames.values()].filter((other) => other.row === frame.row)
      .sort((a, b) => a.start - b.start);
    return row[row.indexOf(frame) + direction];
  }

  describe(frame) {
    return `${frame.name}${frame.inlined ? ' (inlined)' : ''}: ${counted(frame.samples, 'sample')}, `
      + percentage((100 * frame.weight) / this.root.weight);
  }

  addButton(frame, top) {
    const outer = frame.row < top.row || frame === this.root;
    const tell = () => fill(this.readout, this.describe(frame));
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
    }, frame.name);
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
  }

  zoom(frame) {
    this.draw(frame);
    moveFocus(this.graph, frame.button);
  }

  highlight() {
    const wanted = this.search.value.trim().toLowerCase();
    for (const [button, frame] of this.frames)
      button.classList.toggle('match', wanted !== '' && frame.name.toLowerCase().includes(wanted));
  }
}

function flameSection(flame) {
  if (!flame.nodes.length) return null;
  const { search, graph, readout } = new FlameGraph(flame);
  return section('flame', 'Flame graph', el('div', { class: 'card' },
    el('div', { class: 'tools' }, search,
      quiet(`${FLAME_SUBJECTS[flame.of]}. Click or Enter zooms in, Escape out.`)),
    graph, readout));
}
