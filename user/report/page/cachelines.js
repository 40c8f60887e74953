// The cacheline view: one ranked list of lines and groups of lines, and a card for each row that it shows.

const FINDINGS_PER_PAGE = 20;

const VERDICT_MEANINGS = {
  'false-sharing': 'Threads use different bytes of one cacheline.',
  'true-sharing': 'Threads use the same bytes.',
  mixed: 'Threads share some bytes, and the users of other bytes are slowed too.',
  unknown: 'The samples do not show how the line is shared.',
};

const findingType = (finding) => finding.type && !finding.data?.includes(finding.type)
  && quiet(' ', breakable(finding.type));

// The band is the range and the tick the estimate, on a scale that ends at `most`.
function costCell({ cost, cost_text: text }, most) {
  const part = (percent) => `${(100 * percent) / most}%`;
  return [text.split(/(?<=,) | (?=\()/).map((words) => [el('span', null, words), ' ']), el('i', {
    class: 'range', style: { '--low': part(cost.low), '--estimate': part(cost.estimate), '--high': part(cost.high) },
  })];
}

function findingSearchText(finding) {
  return searchable(findingName(finding), finding.type, finding.address, finding.mapping,
    verdictWords(finding.verdict), finding.lock, finding.comms, finding.cgroups, finding.containers,
    finding.pods, finding.pids, finding.tids,
    codeWords(finding), finding.lock_callers.map(codeWords), finding.accesses.map(accessWords),
    finding.layout?.map((span) => [span.data, frameWords(span)]));
}

// Whether `word` is an address inside one of a finding's lines. `members` are its further lines.
function holdsAddress(finding, members, word) {
  if (!/^(0x[0-9a-f]+|[0-9a-f]{6,})$/.test(word)) return false;
  const address = BigInt(word.startsWith('0x') ? word : `0x${word}`);
  const size = BigInt(finding.size ?? 64);
  return [finding.address, ...members ?? []].some((line) => line && BigInt(line) / size === address / size);
}

function findingColumns(report) {
  const most = report.findings.reduce((high, finding) => Math.max(high, finding.cost?.high ?? 0), 1);
  const verdicts = Object.keys(VERDICT_MEANINGS).filter((verdict) =>
    report.findings.some((finding) => finding.verdict === verdict));
  return [
    { title: '#', value: (finding) => finding.rank, kind: 'number rank', ascending: true },
    nameColumn('Data', findingName, {
      cell: (finding) => [el('a', { href: `#${findingId(finding.rank)}` }, breakable(findingName(finding))),
        findingType(finding), quiet(finding.extent)],
    }),
    {
      title: 'Verdict', value: (finding) => finding.verdict, cell: verdictBadge,
      terms: verdicts.map((verdict) => [verdictBadge({ verdict }), VERDICT_MEANINGS[verdict]]),
    },
    numberColumn('Estimated cost', (finding) => finding.cost?.estimate, {
      kind: 'number cost', cell: (finding) => costCell(finding, most), otherwise: 'unknown',
      help: 'The part of the target\u2019s CPU time that a fix would give back, with its likely range. '
        + 'The band shows that range, and the tick the estimate.',
    }),
    ...figureColumns(report, 'This includes the time that the accesses take anyway.'),
    numberColumn('Threads', (finding) => finding.tids.length || null),
    {
      title: 'Bytes', value: (finding) => finding.layout && finding.accesses[0]?.offset, cell: byteStrip,
      terms: [['Bytes', stripKey(report.findings)]],
    },
  ];
}

function findingSections(report, charts) {
  const cards = el('div');
  const details = section('details', 'Details', cards);
  const made = new Map();
  const cardOf = (finding) => {
    const marks = accessesHolding(finding, viewState.get('findings.filter'));
    if (made.get(finding)?.marks !== marks.join())
      made.set(finding, { marks: marks.join(), card: findingCard(report, finding, marks) });
    return made.get(finding).card;
  };
  let listed = null;
  // A link may lead to a finding that the list does not show. Its card then comes last.
  const drawCards = () => {
    const linked = report.findings.filter((finding) => `${finding.rank}` === viewState.get('linked'));
    const wanted = [...new Set([...listed, ...linked])].map(cardOf);
    if (wanted.length !== cards.children.length || wanted.some((card, i) => card !== cards.children[i]))
      fill(cards, wanted);
    details.hidden = !wanted.length;
  };
  const table = new Table({
    key: 'findings',
    label: 'Findings',
    rows: report.findings,
    columns: findingColumns(report),
    pageSize: FINDINGS_PER_PAGE,
    searchText: findingSearchText,
    holds: (finding, word) => holdsAddress(finding, charts.members[finding.rank], word),
    fold: !charts.show_all && {
      test: (finding) => finding.negligible,
      label: (count) => `${counted(count, 'negligible finding')}, estimated at under 1%${count > 1 ? ' each' : ''}`,
    },
    onShow: (findings) => {
      if (listed) viewState.set('linked', '');
      listed = findings;
      drawCards();
    },
  });
  viewState.openers.push((target) => {
    const rank = target.match(/^line-(\d+)$/)?.[1];
    if (!report.findings[rank] || document.getElementById(target)) return;
    viewState.set('linked', rank);
    drawCards();
  });
  return [section('cachelines', 'Findings', el('div', { class: 'card' }, table.element)),
    timelineSection(charts.timeline, report.findings), details];
}

// Without findings, the summary's first sentence is the headline. With them, its "(#0)" is a link.
function cachelineOpening({ summary, findings, cacheline_count: lines, group_count: groups }) {
  if (!findings.length) {
    const [, headline, rest] = summary.match(/^(.*?)\.(?: |$)(.*)/s);
    return { headline, summary: rest && withCodeSpans(rest) };
  }
  const [, before, rank, after] = summary.match(/^(.*\()#(\d+)(\)\..*)/s) ?? [null, summary];
  return {
    headline: [lines > 0 && counted(lines, 'contended cacheline'),
      groups > 0 && `${counted(groups, 'group')} of contended lines`].filter(Boolean).join(' and '),
    summary: [withCodeSpans(before),
      rank && [el('a', { href: `#${findingId(rank)}` }, `#${rank}`), withCodeSpans(after)]],
  };
}

function cachelinesView(report, charts) {
  return {
    ...cachelineOpening(report),
    sections: [report.findings.length > 0 && findingSections(report, charts),
      el('p', { class: 'note coverage' }, charts.coverage)],
  };
}
