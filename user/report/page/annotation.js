// Disassembly with its source, and one column of percentages for each event.

// As in the text report.
const heatOf = (percent) => (percent >= 5 ? 'hot' : percent >= 0.5 ? 'warm' : 'quiet');

// Source text that no checksum has verified, by the report's `source_check`.
const UNVERIFIED_SOURCE = { date: 'Source checked by date only.', none: 'Source is newer than the binary.' };

// Instructions before and after the one that an excerpt is about.
const EXCERPT_MARGIN = 3;

// What each engine counts as a sign of contention.
const CONTENTION_MEANINGS = {
  Handoffs: 'Samples that came soon after another CPU\u2019s on the same cacheline.',
  HITM: 'Loads that found their cacheline modified in another CPU\u2019s cache.',
  Peer: 'Loads that another CPU\u2019s cache served.',
  Transfers: 'Loads that another CPU\u2019s cache served.',
};

function sourceRow(annotation, source) {
  const where = [source.inlined && source.function, sourceOf(source)].filter(Boolean).join(' ');
  return el('tr', { class: 'source' },
    el('td', { colspan: annotation.columns.length, class: 'last-event' }), el('td', { class: 'address' }),
    // A narrow window drops the cells before it, and it then takes the whole row.
    el('td', {
      class: 'code', colspan: annotation.columns.length + 1, style: { '--depth': source.depth }, title: source.file,
    }, source.text && el('span', { class: 'text' }, breakable(source.text.trim()), '  '), breakable(where)));
}

// `number` is the annotation's place in the page. `id` is null for a copy outside that annotation.
function instructionRow(number, index, id) {
  const instruction = codeIndex.annotations[number].instructions[index];
  const { percent, samples, target } = instruction;
  return el('tr', { id, class: instruction.hot ? 'instruction is-hot' : 'instruction', tabindex: -1 },
    percent.map((value, i) => el('td', {
      class: `number ${heatOf(value)}${i === percent.length - 1 ? ' last-event' : ''}`,
      title: counted(samples[i], 'sample'),
    }, samples[i] ? value.toFixed(2) : '')),
    el('td', { class: 'number quiet address' }, instruction.address ?? `+${hex(instruction.offset)}`),
    el('td', { class: 'code' }, instruction.text,
      target !== null && el('a', {
        class: 'jump', href: `#${instructionId(number, target)}`, 'aria-label': 'Follow the jump',
      }, target > index ? '\u2193' : '\u2191'),
      instruction.comment && quiet('  ', breakable(instruction.comment)),
      instruction.data.length > 0 && el('span', { class: 'data' }, '  ', breakable(instruction.data.join(', ')))));
}

function annotationTable(annotation, rows) {
  const titles = annotation.columns.map((column, i, all) => el('th', {
    class: i === all.length - 1 ? 'number last-event' : 'number', scope: 'col',
    title: `${counted(column.samples, 'sample')} in this function`,
  }, column.name));
  return el('table', { class: 'annotation', 'aria-label': annotation.function },
    el('thead', null, el('tr', null, titles, el('th', { class: 'number address', scope: 'col' }, 'Address'),
      el('th', { scope: 'col' }, 'Code'))),
    el('tbody', null, rows));
}

// A few instructions around one, under the source line that the first belongs to.
function annotationExcerpt({ annotation: number, index }) {
  const annotation = codeIndex.annotations[number];
  const { instructions } = annotation;
  const first = Math.max(index - EXCERPT_MARGIN, 0);
  const rows = instructions.slice(first, index + EXCERPT_MARGIN + 1).map((instruction, i) => {
    const { source } = i ? instruction
      : instructions.slice(0, first + 1).reverse().find((each) => each.source.length) ?? instruction;
    const row = instructionRow(number, first + i, null);
    row.classList.toggle('chosen', first + i === index);
    return [source.map((line) => sourceRow(annotation, line)), row];
  });
  return el('div', { class: 'scroll' }, annotationTable(annotation, rows));
}

function columnTerms(annotation) {
  const contention = annotation.columns.find((column) => column.kind === 'contention');
  const meaning = contention && CONTENTION_MEANINGS[contention.name.split(' ').at(-1)];
  return [['Figures', 'Each is a percentage of its column\u2019s samples in this function. '
    + 'Red is 5% or more, and green 0.5% or more.'], ...meaning ? [[contention.name, meaning]] : []];
}

// The code scrolls in a box of its own, so that its name and headings stay in view.
function annotationBody(annotation, number) {
  const rows = annotation.instructions.map((instruction, i) => [
    instruction.source.map((source) => sourceRow(annotation, source)),
    instructionRow(number, i, instructionId(number, i))]);
  return el('div', null,
    annotation.hot.length > 0
      && el('div', { class: 'tools' }, control('Next hot line  ( n )', () => goToNextHot(number))),
    el('div', { class: 'scroll listing' }, annotationTable(annotation, rows)),
    [UNVERIFIED_SOURCE[annotation.source_check], annotation.source_note].filter(Boolean)
      .map((note) => el('p', { class: 'note source-note' }, note)),
    glossary(columnTerms(annotation)));
}

// The numbers of the annotation and the instruction that an id names, or [].
const instructionOf = (id) => id.match(/^code-(\d+)-(\d+)$/)?.slice(1).map(Number) ?? [];

// Hottest first, and round again.
function goToNextHot(number) {
  const { hot } = codeIndex.annotations[number];
  const [current, index] = instructionOf(viewState.target);
  const next = current === number ? (hot.indexOf(index) + 1) % hot.length : 0;
  if (hot.length) goTo(instructionId(number, hot[next]));
}

// In the function that has the focus, or else the one last opened, the first open one, or the first.
function goToNextHotAnywhere() {
  const cards = [...document.querySelectorAll('.function')];
  const withHot = cards.filter((_, number) => codeIndex.annotations[number].hot.length);
  const card = [document.activeElement, document.getElementById(viewState.target)]
    .map((element) => element?.closest('.function')).find((each) => withHot.includes(each))
    ?? withHot.find((each) => each.querySelector('details').open) ?? withHot[0];
  if (card) goToNextHot(cards.indexOf(card));
}

function chooseInstruction(row) {
  const box = row.closest('.listing');
  document.querySelector('.listing .chosen')?.classList.remove('chosen');
  row.classList.add('chosen');
  box.scrollTop = row.offsetTop - box.clientHeight / 2;
}

// Beside another view the code starts folded, because a function can run to thousands of rows.
function annotationSection(unfolded) {
  const { annotations } = codeIndex;
  const folds = annotations.map((annotation, number) => new Disclosure(`f${number}`,
    [el('h3', null, breakable(annotation.function)), ' ',
      quiet(`${annotation.dso}, ${counted(annotation.instructions.length, 'instruction')}`)],
    () => annotationBody(annotation, number), unfolded));
  viewState.openers.push((target) => {
    const [number, index] = instructionOf(target);
    if (!annotations[number]?.instructions[index]) return;
    folds[number].choose(true);
    chooseInstruction(document.getElementById(target));
  });
  return annotations.length > 0 && section('annotation', 'Code', el('div', { class: 'card' },
    !unfolded && el('p', { class: 'note' }, withCodeSpans(
      `This page has the code of ${counted(annotations.length, 'function')}, and every link to code leads `
      + 'here. `bpfc2c annotate FUNCTION` shows any other.')),
    folds.map((fold, number) => el('article', { class: 'function', id: `code-${number}` }, fold.element))));
}

function annotateView() {
  const { annotations } = codeIndex;
  return {
    headline: annotations.length === 1 ? annotations[0].function
      : counted(annotations.length, 'annotated function'),
    sections: annotationSection(true),
  };
}
