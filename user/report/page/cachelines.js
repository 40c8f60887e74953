// The cacheline view: a table of lines and groups of lines, and a card for each row that the table shows.

const LINES_PER_PAGE = 20;
const ACCESSES_PER_PAGE = 12;

const verdictWords = (verdict) => verdict.replace('-', ' ');
const verdictBadge = (finding) => el('span', { class: `verdict ${finding.verdict}` },
  verdictWords(finding.verdict));
const verdictColumn = { title: 'Verdict', value: (finding) => finding.verdict, cell: verdictBadge };

function lineName(line) {
  return line.name ?? line.data ?? [line.address ?? 'a line', line.mapping && baseName(line.mapping)]
    .filter(Boolean).join(' in ');
}

const lineType = (line) => line.type && !line.data?.includes(line.type) && quiet(` ${line.type}`);

// A store that only probes confirmed has no samples, and 0.0% would pass for harmless.
const percentColumn = (report) => numberColumn(`Share of ${report.percent_of}`, (row) => row.percent,
  { cell: (row) => (row.samples ? share(row.percent) : 'unsampled') });

// The share that ranks the lines, then what only hardware measures.
function figureColumns(report) {
  const counter = (title, name, of) => numberColumn(title,
    (row) => (report.percent_of.includes(of) ? row.counters?.[name] : null));
  return [
    percentColumn(report),
    numberColumn('Samples', (row) => row.samples),
    counter('Local HITM', 'hitm_local', 'HITM'),
    counter('Remote HITM', 'hitm_remote', 'HITM'),
    counter('Local peer', 'peer_local', 'peer'),
    counter('Remote peer', 'peer_remote', 'peer'),
    counter('Transfers', 'transfers', 'transfer'),
    numberColumn('Cycles', (row) => row.latency?.all),
  ];
}

function accessTable(report, line) {
  return new Table({
    label: `Accesses of line ${line.rank}`,
    rows: line.accesses,
    pageSize: ACCESSES_PER_PAGE,
    columns: [
      numberColumn('Offset', (access) => access.offset, { ascending: true, cell: (a) => hex(a.offset) }),
      numberColumn('Size', (access) => access.size),
      { title: 'Access', value: (access) => access.kind },
      ...figureColumns(report),
      { title: 'Threads', value: (access) => access.tids[0], cell: (access) => someOf(access.tids, 2) },
      nameColumn('Data', (access) => access.data),
      nameColumn('Code', functionOf, {
        cell: (access) => [codeFrames(access), callTree('Callers', access.callers, access.samples),
          callTree('Branch history', access.history, access.samples)],
      }),
    ],
  }).element;
}

function usersText(finding) {
  const groups = finding.cgroups.filter((cgroup) => cgroup !== '/');
  return finding.pids.length > 0 && [
    `${someOf(finding.comms, 6)} in process${finding.pids.length > 1 ? 'es' : ''} ${someOf(finding.pids, 6)}`,
    groups.length > 0 && `cgroup ${someOf(groups, 3)}`,
    finding.cpus.length > 0 && `on CPU${finding.cpus.length > 1 ? 's' : ''} ${someOf(finding.cpus, 12)}`,
  ].filter(Boolean).join('; ');
}

function conclusion(finding) {
  return [remark('Lock', finding.lock), remark('Threads', usersText(finding)),
    remark('Evidence', finding.evidence.summary
      + (finding.partial ? ' Counted from the first sign of sharing.' : '')),
    remark('Doubt', finding.doubt), remark('Fix', finding.advice, 'fix')];
}

function lineCard(report, line) {
  return el('article', { class: 'card line', id: `line-${line.rank}`, tabindex: -1 },
    el('div', { class: 'title' },
      el('h3', null, quiet(`#${line.rank} `), lineName(line), quiet(line.extent)), verdictBadge(line),
      withCodeSpans(line.description ?? ''),
      el('span', { class: 'quiet mono' }, line.data && line.layout && [line.address, ' ', baseName(line.mapping ?? '')])),
    line.layout && byteMap(line), accessTable(report, line), conclusion(line));
}

function lineSearchText(line) {
  return [lineName(line), line.type, line.address, line.mapping, verdictWords(line.verdict), line.lock,
    ...line.comms, ...line.cgroups, ...line.pids, ...line.tids,
    ...line.accesses.flatMap((access) => [access.data, codeSearchText(access)])].join(' ');
}

function lineSections(report, charts) {
  const cards = el('div');
  const made = new Map();
  const cardOf = (line) => made.get(line) ?? made.set(line, lineCard(report, line)).get(line);
  const table = new Table({
    label: 'Cachelines',
    rows: report.findings,
    pageSize: LINES_PER_PAGE,
    searchText: lineSearchText,
    onShow: (lines) => fill(cards, lines.map(cardOf)),
    columns: [
      numberColumn('#', (line) => line.rank, { ascending: true }),
      nameColumn('Data', lineName, {
        cell: (line) => [el('a', { href: `#line-${line.rank}` }, lineName(line)), lineType(line),
          quiet(line.extent)],
      }),
      verdictColumn,
      ...figureColumns(report),
      numberColumn('Threads', (line) => line.tids.length || null),
      { title: 'Cacheline', value: (line) => line.address, kind: 'mono' },
      { title: 'Bytes by thread', cell: byteStrip,
        value: (line) => line.layout && line.accesses[0]?.offset },
    ],
  });
  return [section('cachelines', 'Cachelines', el('div', { class: 'card' }, table.element)),
    report.cacheline_count > 0 && timelineSection(charts.timeline, report.findings),
    section('details', 'Line by line', cards)];
}

function cachelineHeadline(report) {
  const found = [report.cacheline_count > 0 && counted(report.cacheline_count, 'contended cacheline'),
    report.group_count > 0 && `${counted(report.group_count, 'group')} of contended lines`].filter(Boolean);
  if (found.length) return found.join(' and ');
  return report.caveats.some((caveat) => caveat.blind)
    ? 'Could not tell whether any cacheline is contended' : 'No contended cachelines found';
}

function cachelinesView(report, charts) {
  report.findings.forEach((line, rank) => { line.rank = rank; });
  return {
    headline: cachelineHeadline(report),
    facts: [`${percentage(report.blind_percent)} could not be seen into`],
    sections: [report.findings.length > 0 && lineSections(report, charts)],
  };
}
