// Disassembly with its source, and one column of percentages for each event.

// As in the text report.
const heatOf = (percent) => (percent >= 5 ? 'hot' : percent >= 0.5 ? 'warm' : 'quiet');

// Source text that no checksum has verified, by the report's `source_check`.
const UNVERIFIED_SOURCE = { date: 'Source checked by date only.', none: 'Source is newer than the binary.' };

function sourceRow(annotation, source) {
  const where = [source.inlined && source.function, sourceOf(source)].filter(Boolean).join(' ');
  return el('tr', { class: 'source' },
    el('td', { colspan: annotation.columns.length, class: 'last-event' }), el('td'),
    el('td', { style: { 'padding-left': `${0.55 + 1.2 * Math.min(source.depth, 12)}rem` }, title: source.file },
      source.text && el('span', { class: 'text' }, `${source.text.trim()}  `), where));
}

// `goTo(index)` moves the focus to an instruction.
function instructionRow(instruction, index, goTo) {
  const { percent, samples, target } = instruction;
  return el('tr', { class: instruction.hot ? 'instruction is-hot' : 'instruction', tabindex: -1 },
    percent.map((value, i) => el('td', {
      class: `number ${heatOf(value)}${i === percent.length - 1 ? ' last-event' : ''}`,
      title: counted(samples[i], 'sample'),
    }, samples[i] ? value.toFixed(2) : '')),
    el('td', { class: 'number quiet' }, instruction.address ?? `+${hex(instruction.offset)}`),
    el('td', null, instruction.text,
      target !== null && el('button', {
        class: 'jump', type: 'button', 'aria-label': 'Follow the jump', onclick: () => goTo(target),
      }, target > index ? '\u2193' : '\u2191'),
      instruction.comment && quiet(`  ${instruction.comment}`),
      instruction.data.length > 0 && el('span', { class: 'data' }, `  ${instruction.data.join(', ')}`)));
}

function annotationTable(annotation) {
  const goTo = (index) => {
    rows[index].focus({ preventScroll: true });
    rows[index].scrollIntoView({ block: 'center' });
  };
  const rows = annotation.instructions.map((instruction, i) => instructionRow(instruction, i, goTo));
  let visits = 0;
  const nextHot = () => annotation.hot.length > 0 && goTo(annotation.hot[visits++ % annotation.hot.length]);
  const titles = annotation.columns.map((column, i, all) => el('th', {
    class: i === all.length - 1 ? 'number last-event' : 'number', scope: 'col',
    title: `${counted(column.samples, 'sample')} in this function`,
  }, column.name));

  return el('div', { onkeydown: onKeys({ n: nextHot }) },
    el('div', { class: 'tools' },
      annotation.hot.length > 0
        && el('button', { class: 'control', type: 'button', onclick: nextHot }, 'Next hot line  ( n )'),
      quiet('Each column is a percentage of that event\u2019s samples in this function.')),
    [UNVERIFIED_SOURCE[annotation.source_check], annotation.source_note].filter(Boolean)
      .map((note) => el('p', { class: 'source-note' }, note)),
    el('div', { class: 'scroll' }, el('table', { class: 'annotation', 'aria-label': annotation.function },
      el('thead', null, el('tr', null, titles, el('th', { class: 'number', scope: 'col' }, 'Address'),
        el('th', { scope: 'col' }, 'Code'))),
      el('tbody', null, annotation.instructions.map((instruction, i) =>
        [instruction.source.map((source) => sourceRow(annotation, source)), rows[i]])))));
}

// Beside another view the code starts folded, because a function can run to thousands of rows.
function annotationSection(annotations, unfolded) {
  return annotations?.length > 0 && section('annotation', 'Annotation', annotations.map((annotation) =>
    el('article', { class: 'card' },
      el('div', { class: 'title' }, el('h3', null, annotation.function), quiet(annotation.dso)),
      unfolded ? annotationTable(annotation)
        : disclosure(counted(annotation.instructions.length, 'instruction'), () => annotationTable(annotation)))));
}

function annotateView(report) {
  return {
    headline: report.annotations.length === 1 ? report.annotations[0].function
      : counted(report.annotations.length, 'annotated function'),
    sections: annotationSection(report.annotations, true),
  };
}
