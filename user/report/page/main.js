// Draws the page from the data inside it. This file comes last.

// Each gives { headline, facts?, sections }.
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

// The page follows the system's theme until the button is used.
function setUpTheme() {
  const button = document.getElementById('theme');
  const system = matchMedia('(prefers-color-scheme: dark)');
  const setDark = (dark) => {
    document.documentElement.dataset.theme = dark ? 'dark' : 'light';
    fill(button, dark ? 'Light theme' : 'Dark theme');
  };
  system.onchange = () => setDark(system.matches);
  button.addEventListener('click', () => {
    system.onchange = null;
    setDark(document.documentElement.dataset.theme !== 'dark');
  });
  setDark(system.matches);
}

function setUpSearchKey() {
  /** @type {() => HTMLInputElement} */
  const search = () => document.querySelector('input[type=search]');
  const listener = onKeys({ '/': () => search().focus() });
  document.addEventListener('keydown', (event) => {
    if (!(event.target instanceof HTMLInputElement) && search()) listener(event);
  });
}

function drawPage({ report, charts }) {
  const view = VIEWS[report.view](report, charts);
  const facts = [...factsOf(report), ...view.facts ?? []].filter(Boolean);
  const main = fill(document.querySelector('main'),
    el('h1', null, view.headline), el('p', { class: 'quiet' }, facts.join(' \u00b7 ')),
    report.caveats.map((caveat) => remark('Warning', caveat.text, 'warning')),
    view.sections, flameSection(charts.flame), annotationSection(charts.annotations, false));
  fill(document.querySelector('nav'), [...main.querySelectorAll('section')]
    .map((part) => el('a', { href: `#${part.id}` }, part.dataset.title)));
  document.title = ['bpfc2c', report.view, report.host].filter(Boolean).join(' \u00b7 ');
}

setUpTheme();
setUpSearchKey();
drawPage(JSON.parse(document.getElementById('data').textContent));
