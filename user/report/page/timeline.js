// How hot each finding was, period by period.

// A bar takes this many pixels of the window or more, so that it can be pointed at.
const NARROWEST_BAR = 7;
const MOST_BARS = 160;

// Joins neighbouring periods until they fit. Findings past the colours count as one, under null.
function barsOf(periods, coloured) {
  const step = Math.ceil(periods.length / Math.min(MOST_BARS, Math.ceil(innerWidth / NARROWEST_BAR)));
  const bars = [];
  periods.forEach((period, i) => {
    if (i % step === 0)
      bars.push({ start: period.start_ms, ms: 0, total: 0, parts: new Map(), ranks: new Map(), periods: 0 });
    const bar = bars.at(-1);
    bar.periods++;
    bar.ms += period.duration_ms;
    bar.end = period.start_ms + period.duration_ms;
    for (const [rank, samples] of period.findings) {
      const series = coloured.includes(rank) ? rank : null;
      bar.parts.set(series, (bar.parts.get(series) ?? 0) + samples);
      bar.ranks.set(rank, (bar.ranks.get(rank) ?? 0) + samples);
      bar.total += samples;
    }
  });
  // A last period may be too short for its rate to mean anything.
  const usual = bars[0].ms;
  return bars.map((bar) => ({ ...bar, seconds: Math.max(bar.ms, usual / 2, 1) / 1000 }));
}

function hottestRanks(periods) {
  const totals = new Map();
  for (const period of periods)
    for (const [rank, samples] of period.findings) totals.set(rank, (totals.get(rank) ?? 0) + samples);
  return [...totals].sort((a, b) => b[1] - a[1]).slice(0, SERIES_COLOURS).map(([rank]) => rank);
}

const clockTime = (ms) => `${new Date(ms).toISOString().slice(0, 21).replace('T', ' ')} UTC`;

// The rank of a bar's hottest finding, among those that pass the test; undefined if it has none.
const hottestOf = (bar, test) => [...bar.ranks].filter(([rank]) => test(rank)).sort((a, b) => b[1] - a[1])[0]?.[0];

function timelineSection(periods, findings) {
  if (!periods.some((period) => period.findings.length)) return null;
  const coloured = hottestRanks(periods).sort((a, b) => a - b);
  const bars = barsOf(periods, coloured);
  const series = [...coloured, null].filter((rank) => bars.some((bar) => bar.parts.has(rank)));
  const colourOf = (rank) => seriesColour(rank === null ? null : coloured.indexOf(rank));
  const nameOf = (rank) => (rank === null ? 'other findings' : `#${rank} ${findingName(findings[rank])}`);
  const highest = Math.max(...bars.map((bar) => bar.total / bar.seconds));
  const readout = el('p', { class: 'readout quiet' },
    'Point at a period, or use the arrow keys. A click or Enter opens its finding.');
  const open = (rank) => rank !== undefined && goTo(findingId(rank));

  const columns = bars.map((bar, i) => {
    const present = series.filter((rank) => bar.parts.has(rank));
    const text = `${clockTime(bar.start)}: ${present.map((rank) =>
      `${nameOf(rank)}, ${counted(bar.parts.get(rank), 'sample')}`).join('; ') || 'no samples of any finding'}`;
    const tell = () => fill(readout, breakable(text));
    const openHottest = () => open(hottestOf(bar, () => true));
    return el('div', {
      class: 'period', role: present.length ? 'link' : 'img', 'aria-label': text, tabindex: i ? -1 : 0,
      style: { 'flex-grow': bar.ms || 1 },
      onfocus: tell, onmouseenter: tell, onclick: openHottest, onkeydown: onKeys({ Enter: openHottest }),
    }, present.map((rank) => el('i', {
      style: { '--colour': colourOf(rank), height: `${(100 * bar.parts.get(rank)) / bar.seconds / highest}%` },
      onclick: (event) => {
        event.stopPropagation();
        open(rank ?? hottestOf(bar, (other) => !coloured.includes(other)));
      },
    })));
  });
  const chart = el('div', {
    class: 'timeline',
    onkeydown: onKeys({
      ArrowLeft: (column) => moveFocus(chart, column.previousSibling),
      ArrowRight: (column) => moveFocus(chart, column.nextSibling),
      Home: () => moveFocus(chart, columns[0]),
      End: () => moveFocus(chart, columns.at(-1)),
    }),
  }, columns);

  return section('timeline', 'Timeline', el('div', { class: 'card' },
    el('div', { class: 'axis' }, el('span', null, `${commas(highest)} samples a second`),
      bars[0].periods > 1 && el('span', null, `${bars[0].periods} periods in each bar`)),
    chart,
    el('div', { class: 'axis' }, el('span', null, clockTime(bars[0].start)),
      el('span', null, clockTime(bars.at(-1).end).replace(clockTime(bars[0].start).split(' ')[0], ''))),
    el('div', { class: 'legend' }, series.map((rank) => el('a', {
      href: rank === null ? '#cachelines' : `#${findingId(rank)}`,
    }, swatch(colourOf(rank)), breakable(nameOf(rank))))),
    readout));
}
