// Draws the page from the data inside it. This file comes last.

// Each gives { headline, summary?, facts?, sections }.
const VIEWS = {
  cachelines: cachelinesView, branches: branchesView, profile: profileView, annotate: annotateView,
};

function factsOf(report) {
  const { total, dropped } = report.samples;
  return [
    report.host,
    report.start?.replace('T', ' ').replace('Z', ' UTC'),
    report.engine && report.engine + (report.engine === 'perf.data' ? '' : ' engine')
      + (report.engine_reason ? ` (${report.engine_reason})` : ''),
    report.duration_s && `${report.duration_s.toFixed(report.duration_s < 0.1 ? 3 : 1)} s`,
    `${counted(total, 'sample')}, ${dropped ? commas(dropped) : 'none'} dropped`,
    report.lost && `${commas(report.lost)} more lost`,
    report.cut_stacks && `${counted(report.cut_stacks, 'call stack')} incomplete`,
  ];
}

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

// The page follows the system's theme until the button is used.
function drawTheme() {
  const dark = viewState.get('theme') ? viewState.get('theme') === 'dark' : systemIsDark.matches;
  const button = fill(document.getElementById('theme'), dark ? 'Light theme' : 'Dark theme');
  document.documentElement.dataset.theme = dark ? 'dark' : 'light';
  button.onclick = () => {
    viewState.set('theme', dark ? 'light' : 'dark');
    drawTheme();
  };
}

function setUpKeys() {
  /** @type {() => HTMLInputElement} */
  const search = () => document.querySelector('input[type=search]');
  const listener = onKeys({ '/': () => search()?.focus(), n: goToNextHotAnywhere });
  document.addEventListener('keydown', (event) => {
    if (!(event.target instanceof HTMLInputElement)) listener(event);
  });
}

function drawPage({ report, charts }) {
  const view = VIEWS[report.view](report, charts);
  const facts = [...factsOf(report), ...view.facts ?? []].filter(Boolean);
  const main = fill(document.querySelector('main'),
    el('h1', null, breakable(view.headline)),
    view.summary && el('p', { class: 'summary' }, view.summary),
    el('p', { class: 'quiet' }, facts.map((fact, i) => [i > 0 && ' \u00b7 ', el('span', { class: 'unbroken' }, fact)])),
    report.caveats.map((caveat) => remark('Warning', caveat.text, 'warning')),
    view.sections, flameSection(charts.flame), report.view !== 'annotate' && annotationSection(false));
  fill(document.querySelector('nav'), [...main.querySelectorAll('section')]
    .map((part) => el('a', { href: `#${part.id}` }, part.dataset.title)));
  document.title = ['bpfc2c', report.view, report.host].filter(Boolean).join(' \u00b7 ');
  drawTheme();
}

const pageData = JSON.parse(document.getElementById('data').textContent);
codeIndex.load(pageData.report, pageData.charts.code);
systemIsDark.addEventListener('change', drawTheme);
setUpKeys();
followUrl(() => drawPage(pageData));
