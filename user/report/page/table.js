// Sortable tables. A column is { title, value(row), cell(row)?, kind?, ... }: `value` gives the
// number or string to sort by, and a column whose values are all null is left out; in any other, a
// null is shown as `otherwise`. `help`, or a list of `terms`, explains the column beneath the table.

const collator = new Intl.Collator('en', { numeric: true });

function compareValues(a, b) {
  return typeof a === 'number' ? a - b : collator.compare(a, b);
}

// Unknown values come last in either direction.
function sortedBy(rows, column, direction) {
  return rows.map((row) => ({ row, value: column.value(row) ?? null }))
    .sort((a, b) => (a.value === null || b.value === null
      ? Number(a.value === null) - Number(b.value === null)
      : direction * compareValues(a.value, b.value)))
    .map((entry) => entry.row);
}

// A narrow window has no room for columns, so there each cell shows its label.
function tableCell(column, row) {
  const value = column.value(row) ?? null;
  let content = value;
  if (value === null) content = column.otherwise;
  else if (column.cell) content = column.cell(row);
  else if (typeof value === 'number') content = commas(value);
  else if (column.kind?.includes('name')) content = breakable(value);
  return el('td', { class: column.kind, 'data-label': column.title }, content);
}

// Gives a test of whether a text holds every word of the filter, or else `holds(word)` is true.
// "a.c:5" is not in "a.c:55", and "slots[3]" is in a group's "slots[]".
function filterTest(filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean).map((word) => {
    const ending = /:\d+$/.test(word) ? ' ' : '';
    return { word, forms: [word + ending, word.replace(/\[\d+\]/g, '[]') + ending] };
  });
  return (text, holds) => words.every(({ word, forms }) =>
    forms.some((form) => text.includes(form)) || holds?.(word));
}

const searchable = (...parts) => `${parts.flat(Infinity).filter(Boolean).join(' ').toLowerCase()} `;

// Only a page of rows is in the document at a time, so a long table opens as fast as a short one.
class Table {
  constructor({
    key, // names its choices in the URL
    label, columns, rows, pageSize = 50,
    searchText = null, // (row), from searchable(); adds a filter
    holds = null, // (row, word): it matches, though its text does not
    heat = null, // (row); until the table is sorted, a page holds the hottest rows and not the first
    marked = null, // (row); such rows stand out, and are always shown
    fold = null, // { test(row), label(count) }; such rows are left out until they are asked for
    onShow = null, // (rows) that are showing
  }) {
    this.options = { key, pageSize, searchText, holds, heat, marked, fold, onShow };
    this.rows = rows;
    this.texts = null;
    this.columns = columns.filter((column) => rows.some((row) => (column.value(row) ?? null) !== null));
    this.body = el('tbody');
    this.status = el('span', { class: 'quiet', role: 'status' });
    this.more = control('Show more', () => this.choose('rows', 2 * this.limit()));
    this.unfold = control('', () => this.toggleFold());
    this.search = searchText && rows.length > 1 && el('input', {
      class: 'control', type: 'search', placeholder: 'Filter  ( / )', 'aria-label': `Filter ${label}`,
      value: this.choice('filter'), oninput: () => this.setFilter(this.search.value),
    });
    this.footer = el('div', { class: 'tools' }, this.more, this.unfold, this.status);
    this.head = el('tr', null, this.columns.map((column) => el('th', { class: column.kind, scope: 'col' },
      el('button', { type: 'button', title: column.help, onclick: () => this.sort(column) }, column.title))));
    this.element = el('div', null,
      this.search && el('div', { class: 'tools' }, this.search),
      el('div', { class: 'scroll' },
        el('table', { class: 'rows', 'aria-label': label }, el('thead', null, this.head), this.body)),
      this.footer,
      glossary(this.columns.flatMap((column) => column.terms ?? (column.help ? [[column.title, column.help]] : []))));
    this.draw();
  }

  choice(name) {
    return viewState.get(`${this.options.key}.${name}`);
  }

  choose(name, value) {
    viewState.set(`${this.options.key}.${name}`, value, this.element);
    this.draw();
  }

  limit() {
    return Math.max(Number(this.choice('rows')) || 0, this.options.pageSize);
  }

  order() {
    const [, minus, title] = this.choice('sort').match(/^(-?)(.*)$/s);
    return { column: this.columns.find((column) => column.title === title), descending: minus !== '' };
  }

  // Figures sort highest first, and the rest ascending; a second click turns the order round.
  sort(column) {
    const last = this.order();
    const descending = last.column === column ? !last.descending
      : column.kind?.includes('number') && !column.ascending;
    this.choose('sort', (descending ? '-' : '') + column.title);
  }

  setFilter(text) {
    viewState.set(`${this.options.key}.rows`, '');
    this.choose('filter', text.trim());
  }

  // Unfolding makes room for a page of the rows that it adds.
  toggleFold() {
    const open = !this.choice('unfold');
    if (open) viewState.set(`${this.options.key}.rows`, this.body.children.length + this.options.pageSize);
    this.choose('unfold', open ? 'yes' : '');
  }

  matching() {
    const { searchText, holds } = this.options;
    if (!searchText || !this.choice('filter')) return this.rows;
    const test = filterTest(this.choice('filter'));
    this.texts ??= new Map(this.rows.map((row) => [row, searchText(row)]));
    return this.rows.filter((row) => test(this.texts.get(row), holds && ((word) => holds(row, word))));
  }

  // Gives the rows that are not folded away. A filter finds them all. The button stands where
  // they would, after the last of the others.
  drawFold(rows) {
    const { fold } = this.options;
    const count = fold && !this.choice('filter') ? rows.filter(fold.test).length : 0;
    const open = this.choice('unfold') !== '';
    this.unfold.hidden = !count || rows.length - count > this.limit();
    if (!count) return rows;
    fill(this.unfold, `${open ? 'Hide' : 'Show'} ${fold.label(count)}`);
    return open ? rows : rows.filter((row) => !fold.test(row));
  }

  draw() {
    const { heat, marked, onShow } = this.options;
    const { column, descending } = this.order();
    const unfolded = this.drawFold(this.matching());
    const rows = column ? sortedBy(unfolded, column, descending ? -1 : 1) : unfolded;
    const byHeat = heat && !column;
    const page = new Set((byHeat ? sortedBy(rows, { value: heat }, -1) : rows).slice(0, this.limit()));
    const shown = rows.filter((row) => page.has(row) || marked?.(row));

    this.columns.forEach((each, i) => {
      if (each === column) this.head.children[i].setAttribute('aria-sort', descending ? 'descending' : 'ascending');
      else this.head.children[i].removeAttribute('aria-sort');
    });
    fill(this.body, shown.map((row) => el('tr', { class: marked?.(row) && 'marked' },
      this.columns.map((each) => tableCell(each, row)))));
    if (!shown.length) fill(this.status, this.unfold.hidden && 'Nothing matches.');
    else fill(this.status, `${byHeat ? 'The hottest ' : ''}${commas(shown.length)} of ${commas(this.rows.length)}`);
    this.head.hidden = !shown.length;
    this.more.hidden = shown.length === rows.length;
    this.footer.hidden = shown.length === this.rows.length && this.unfold.hidden;
    onShow?.(shown);
  }
}

const numberColumn = (title, value, more) => ({ title, value, kind: 'number', ...more });
const nameColumn = (title, value, more) => ({ title, value, kind: 'name mono', ...more });
const shareColumn = (title, value, more) =>
  numberColumn(title, value, { cell: (row) => share(value(row)), ...more });
