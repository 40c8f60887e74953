// How hot each listed line was, period by period.

const MOST_BARS = 180;

// Joins neighbouring periods until they fit. Lines past the colours count as one, under null.
function barsOf(periods, coloured) {
  const step = Math.ceil(periods.length / MOST_BARS);
  const bars = [];
  periods.forEach((period, i) => {
    if (i % step === 0) bars.push({ start: period.start_ms, ms: 0, total: 0, parts: new Map() });
    const bar = bars.at(-1);
    bar.ms += period.duration_ms;
    bar.end = period.start_ms + period.duration_ms;
    for (const [rank, samples] of period.lines) {
      const series = coloured.includes(rank) ? rank : null;
      bar.parts.set(series, (bar.parts.get(series) ?? 0) + samples);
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
    for (const [rank, samples] of period.lines) totals.set(rank, (totals.get(rank) ?? 0) + samples);
  return [...totals].sort((a, b) => b[1] - a[1]).slice(0, SERIES_COLOURS).map(([rank]) => rank);
}

const clockTime = (ms) => `${new Date(ms).toISOString().slice(0, 21).replace('T', ' ')} UTC`;

function timelineSection(periods, lines) {
  if (!periods.length) return null;
  const coloured = hottestRanks(periods);
  const bars = barsOf(periods, coloured);
  const series = [...coloured, null].filter((rank) => bars.some((bar) => bar.parts.has(rank)));
  const colourOf = (rank) => seriesColour(rank === null ? null : coloured.indexOf(rank));
  const nameOf = (rank) => (rank === null ? 'other lines' : `#${rank} ${lineName(lines[rank])}`);
  const highest = Math.max(...bars.map((bar) => bar.total / bar.seconds));
  const readout = el('p', { class: 'readout quiet' }, 'Point at a period, or use the arrow keys.');

  const columns = bars.map((bar, i) => {
    const present = series.filter((rank) => bar.parts.has(rank));
    const text = `${clockTime(bar.start)}: ${present.map((rank) =>
      `${nameOf(rank)}, ${counted(bar.parts.get(rank), 'sample')}`).join('; ') || 'no listed line'}`;
    const tell = () => fill(readout, text);
    return el('div', {
      class: 'period', role: 'img', 'aria-label': text, tabindex: i ? -1 : 0,
      onfocus: tell, onmouseenter: tell,
    }, present.map((rank) => el('i', {
      style: { '--colour': colourOf(rank), height: `${(100 * bar.parts.get(rank)) / bar.seconds / highest}%` },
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
    el('div', { class: 'axis' }, `${commas(highest)} samples a second`), chart,
    el('div', { class: 'axis' }, el('span', null, clockTime(bars[0].start)),
      el('span', null, clockTime(bars.at(-1).end))),
    el('div', { class: 'legend' }, series.map((rank) => el('span', null, swatch(colourOf(rank)), nameOf(rank)))),
    readout));
}
