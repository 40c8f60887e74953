// Building elements. Names from a profile reach the page only as text nodes and attribute values.

// Attributes that start with "on" are listeners; "style" is an object, because the content
// security policy forbids the attribute. Children may be nested arrays; null, false and "" are skipped.
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name === 'style')
      Object.entries(value).forEach(([key, setting]) => element.style.setProperty(key, setting));
    else if (name.startsWith('on'))
      element.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined && value !== false)
      element.setAttribute(name, value);
  }
  return fill(element, children);
}

function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity))
    if (child || child === 0) element.append(child);
  return element;
}

const numberFormat = new Intl.NumberFormat('en-US');
const commas = (number) => (number === null ? '' : numberFormat.format(Math.round(number)));
const counted = (count, one, many = `${one}s`) => `${commas(count)} ${Math.round(count) === 1 ? one : many}`;
const percentage = (value) => (value > 0 && value < 0.05 ? '<0.1%' : `${value.toFixed(1)}%`);
const hex = (number) => `0x${number.toString(16)}`;
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);
const quiet = (...children) => el('span', { class: 'quiet' }, children);

const SERIES_COLOURS = 8;
const seriesColour = (index) => `var(--series-${index === null ? 'rest' : index})`;
const swatch = (colour) => el('i', { class: 'swatch', style: { '--colour': colour } });

function share(percent) {
  return el('span', { class: 'share' }, percentage(percent),
    el('i', { style: { '--share': `${Math.min(percent, 100)}%` } }));
}

// "a, b, c +4"
function someOf(items, most) {
  return items.slice(0, most).join(', ') + (items.length > most ? ` +${items.length - most}` : '');
}

function section(id, title, ...children) {
  return el('section', { id, 'data-title': title, tabindex: -1 }, el('h2', null, title), children);
}

// Sentences mark names with backquotes.
function withCodeSpans(text) {
  return el('span', null, text.split('`').map((part, i) => (i % 2 ? el('code', null, breakable(part)) : part)));
}

// `content` is a sentence or an element.
function remark(label, content, kind = '') {
  return content ? el('div', { class: `remark ${kind}` }, el('strong', null, label),
    typeof content === 'string' ? withCodeSpans(content) : content) : null;
}

const control = (label, onclick) => el('button', { class: 'control', type: 'button', onclick }, label);

// `terms` is a list of [term, meaning].
function glossary(terms) {
  return terms.length > 0 && el('dl', { class: 'glossary' }, terms.map(([term, meaning]) =>
    el('div', null, el('dt', null, term), ' ', el('dd', null, meaning))));
}

// Makes `target` the only stop of the Tab key inside `group`, and focuses it.
function moveFocus(group, target) {
  if (!target) return;
  group.querySelector('[tabindex="0"]')?.setAttribute('tabindex', -1);
  target.setAttribute('tabindex', 0);
  target.focus();
}

// A listener that runs the action for the pressed key, if there is one.
function onKeys(actions) {
  return (event) => {
    if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.altKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key](event.target);
  };
}
