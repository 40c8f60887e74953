// Places in code: inline chains, callers and branch history.

function sourceOf(frame) {
  if (!frame.file) return null;
  return baseName(frame.file) + (frame.line ? `:${frame.line}` : '');
}

function frameLine(frame, depth, ...more) {
  const source = sourceOf(frame);
  return el('div', { style: { '--depth': depth }, title: frame.file },
    frame.function ?? frame.location ?? '?',
    quiet(source && `  ${source}`, frame.inlined && ' (inlined)'), more);
}

// The real function of a CODE object.
const functionOf = (code) => code.frames.at(-1)?.function ?? code.location ?? code.dso ?? '[unknown]';

const codeSearchText = (code) => [code.location, code.dso,
  ...code.frames.flatMap((frame) => [frame.function, frame.file])].join(' ');

// The real function, with what was inlined into it beneath.
function codeFrames(code) {
  if (!code.frames.some((frame) => frame.file || frame.inlined))
    return el('div', { title: code.dso }, code.location ?? functionOf(code));
  return el('div', { class: 'frames' },
    [...code.frames].reverse().map((frame, depth) => frameLine(frame, depth)));
}

function linkLine(link, depth, ...more) {
  if (link.kind === 'frame') return frameLine(link, depth, more);
  const end = (code) => [functionOf(code), quiet(' ', sourceOf(code.frames[0] ?? {}))];
  return el('div', { style: { '--depth': depth } },
    link.kind === 'branch' ? [end(link.from), ' \u2192 ', end(link.to)]
      : quiet(`a loop of the next ${link.branches}, ${link.iterations} iterations`), more);
}

// `nodes` is a tree as a flat list, parents first. Only forks indent it.
function callTree(title, nodes, samples) {
  if (!nodes?.length) return null;
  return disclosure(title, () => {
    const path = [];
    return el('div', { class: 'frames' }, nodes.map((node) => {
      const parent = path[node.depth - 1] ?? { samples, indent: 0 };
      const forks = node.samples < parent.samples;
      path[node.depth] = { samples: node.samples, indent: parent.indent + forks };
      return linkLine(node, path[node.depth].indent, forks && quiet(`  ${commas(node.samples)}\u00d7`));
    }));
  });
}
