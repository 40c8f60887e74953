// Sortable tables. A column is { title, value(row), cell(row)?, kind? }: `value` gives the number
// or string to sort by, and a column whose values are all null is left out.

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

function tableCell(column, row) {
  const value = column.value(row) ?? null;
  let content = value;
  if (value !== null && column.cell) content = column.cell(row);
  else if (typeof value === 'number') content = commas(value);
  return el('td', { class: column.kind }, content);
}

// Only a page of rows is in the document at a time, so a long table opens as fast as a short one.
// `searchText(row)` adds a filter; `onShow(rows)` is told which rows are showing.
class Table {
  constructor({ label, columns, rows, pageSize = 50, searchText = null, onShow = null }) {
    this.rows = rows;
    this.limit = this.pageSize = pageSize;
    this.searchText = searchText;
    this.onShow = onShow;
    this.filter = '';
    this.texts = null;
    this.columns = columns.filter((column) => rows.some((row) => (column.value(row) ?? null) !== null));
    this.body = el('tbody');
    this.status = el('span', { class: 'quiet', role: 'status' });
    this.more = el('button', { class: 'control', type: 'button', onclick: () => this.showMore() },
      'Show more');
    this.search = searchText && rows.length > 1 && el('input', {
      class: 'control', type: 'search', placeholder: 'Filter  ( / )', 'aria-label': `Filter ${label}`,
      oninput: () => this.setFilter(this.search.value),
    });
    this.footer = el('div', { class: 'tools' }, this.more, this.status);
    this.head = el('tr', null, this.columns.map((column) => this.heading(column)));
    this.element = el('div', null,
      this.search && el('div', { class: 'tools' }, this.search),
      el('div', { class: 'scroll' },
        el('table', { 'aria-label': label }, el('thead', null, this.head), this.body)),
      this.footer);
    this.draw();
  }

  heading(column) {
    const cell = el('th', { class: column.kind, scope: 'col' },
      el('button', { type: 'button', onclick: () => this.sort(column, cell) }, column.title));
    return cell;
  }

  // Figures sort highest first, and the rest ascending; a second click turns the order round.
  sort(column, cell) {
    const last = cell.getAttribute('aria-sort');
    const descending = last ? last === 'ascending' : column.kind === 'number' && !column.ascending;
    for (const other of this.head.children) other.removeAttribute('aria-sort');
    cell.setAttribute('aria-sort', descending ? 'descending' : 'ascending');
    this.rows = sortedBy(this.rows, column, descending ? -1 : 1);
    this.draw();
  }

  setFilter(text) {
    this.filter = text.trim().toLowerCase();
    this.limit = this.pageSize;
    this.draw();
  }

  showMore() {
    this.limit *= 2;
    this.draw();
  }

  matching() {
    if (!this.filter) return this.rows;
    this.texts ??= new Map(this.rows.map((row) => [row, this.searchText(row).toLowerCase()]));
    return this.rows.filter((row) => this.texts.get(row).includes(this.filter));
  }

  draw() {
    const matching = this.matching();
    const shown = matching.slice(0, this.limit);
    fill(this.body, shown.map((row) => el('tr', null, this.columns.map((c) => tableCell(c, row)))));
    fill(this.status, shown.length ? `${commas(shown.length)} of ${commas(this.rows.length)}`
      : 'Nothing matches.');
    this.more.hidden = shown.length === matching.length;
    this.footer.hidden = shown.length === this.rows.length;
    this.onShow?.(shown);
  }
}

const numberColumn = (title, value, more) => ({ title, value, kind: 'number', ...more });
const nameColumn = (title, value, more) => ({ title, value, kind: 'name mono', ...more });
const shareColumn = (title, value) => numberColumn(title, value, { cell: (row) => share(value(row)) });
