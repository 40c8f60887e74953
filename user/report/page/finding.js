// The card of one finding, a line or a group of lines: what it costs, its fix, and what was seen.

const ACCESSES_PER_PAGE = 12;
// A longer declaration would push the rest of the card out of sight.
const MOST_UNFOLDED_LINES = 20;
const KIND_WORDS = { load: 'read', store: 'write', rmw: 'read+write' };

const findingId = (rank) => `line-${rank}`;
const verdictWords = (verdict) => verdict.replace('-', ' ');
const verdictBadge = (finding) => el('span', { class: `verdict ${finding.verdict}` },
  verdictWords(finding.verdict));

// Only `title` is cut short. It calls a line without a name by its code.
const findingName = (finding) => finding.name ?? finding.data ?? finding.title;

// A store that only probes confirmed has no samples, and 0.0% would pass for harmless.
const percentColumn = (report, help) => numberColumn(`Share\u00a0of ${report.percent_of}`, (row) => row.percent, {
  cell: (row) => (row.samples ? share(row.percent) : 'unsampled'),
  help: report.percent_of !== 'samples' ? 'Each sample is weighted by the number of events that it stands for, '
    + 'so shares are not in proportion to the counts.' : help,
});

// The share of the samples, then what only hardware measures.
function figureColumns(report, shareHelp = null) {
  const counter = (title, name, of, help) => numberColumn(title,
    (row) => ((report.percent_of === 'samples' ? of === 'HITM' : report.percent_of.includes(of))
      ? row.counters?.[name] : null), {
      help,
      cell: (row) => [commas(row.counters[name]),
        row.latency[name] && el('span', { class: 'latency' }, ` at ${commas(row.latency[name])} cycles`)],
    });
  const local = (meaning) => `${meaning.slice(0, -1)}, on the same socket, and their mean latency.`;
  const remote = 'The same, from another socket, which is slower.';
  const { HITM, Peer, Transfers } = CONTENTION_MEANINGS;
  return [
    percentColumn(report, shareHelp),
    numberColumn('Samples', (row) => row.samples),
    counter('Local HITM', 'hitm_local', 'HITM', local(HITM)),
    counter('Remote HITM', 'hitm_remote', 'HITM', remote),
    counter('Local peer', 'peer_local', 'peer', local(Peer)),
    counter('Remote peer', 'peer_remote', 'peer', remote),
    counter('Transfers', 'transfers', 'transfer', Transfers),
    numberColumn('Cycles, all\u00a0loads', (row) => row.latency?.all,
      { help: 'The mean latency of all the row\u2019s loads, cache hits included.' }),
  ];
}

const accessWords = (access) => [access.data, codeWords(access), treeWords(access.callers),
  treeWords(access.history)];

// The numbers of the accesses that hold the text of the list's filter, unless all do.
function accessesHolding(finding, filter) {
  if (!filter) return [];
  const test = filterTest(filter);
  const found = finding.accesses.flatMap((access, i) => (test(searchable(accessWords(access))) ? [i] : []));
  return found.length < finding.accesses.length ? found : [];
}

function accessTable(report, finding, marks) {
  const key = (letter, access) => `${letter}${finding.rank}.${finding.accesses.indexOf(access)}`;
  const found = new Set(marks.map((i) => finding.accesses[i]));
  return new Table({
    key: findingId(finding.rank),
    label: `Accesses of finding ${finding.rank}`,
    rows: finding.accesses,
    pageSize: ACCESSES_PER_PAGE,
    // Hardware gives a store no share, so its samples count too.
    heat: (access) => Math.max(access.percent / finding.percent || 0, access.samples / finding.samples || 0),
    marked: (access) => found.has(access),
    columns: [
      numberColumn('Offset', (access) => access.offset,
        { ascending: true, cell: (a) => hex(a.offset), otherwise: 'various' }),
      numberColumn('Size', (access) => access.size),
      { title: 'Access', value: (access) => KIND_WORDS[access.kind], kind: 'figure' },
      ...figureColumns(report),
      { title: 'Threads', value: (access) => access.tids[0], cell: (a) => someOf(a.tids, 2), kind: 'figure' },
      nameColumn('Data', (access) => access.data),
      nameColumn('Code', functionOf, {
        cell: (access) => [codeFrames(access),
          callTree(key('c', access), 'Callers', access.callers, access.samples, codeIndex.brokenStacks),
          callTree(key('h', access), 'Branch history', access.history, access.samples)],
      }),
    ],
  }).element;
}

// Why the accesses may not add up to their finding.
function accessNotes({ accesses, samples, layout }) {
  const rest = accesses.reduce((left, access) => left - access.samples, samples);
  return [
    accesses.some((access) => !access.samples) && 'An unsampled write was seen to happen, though no sample fell on it.',
    !layout && rest > samples / 10 && `${counted(rest, 'more sample')} of this code fell on lines that have no rows here.`,
  ].filter(Boolean);
}

function usersText(finding) {
  const groups = finding.cgroups.filter((cgroup) => cgroup !== '/');
  return finding.pids.length > 0 && [
    `${someOf(finding.comms, 6)} in process${finding.pids.length > 1 ? 'es' : ''} ${someOf(finding.pids, 6)}`,
    finding.containers.length > 0 && `container ${someOf(finding.containers, 3)}`,
    finding.pods.length > 0 && `pod ${someOf(finding.pods, 3)}`,
    groups.length > 0 && `cgroup ${someOf(groups, 3)}`,
    finding.cpus.length > 0 && `on CPU${finding.cpus.length > 1 ? 's' : ''} ${someOf(finding.cpus, 12)}`,
  ].filter(Boolean).join('; ');
}

function costRemark({ cost, cost_reason: reason, cost_text: text, cost_summary: summary }) {
  return remark('Estimated cost', cost ? el('span', null, el('strong', null, text), summary.slice(text.length))
    : `Unknown. ${reason}`, 'cost');
}

// `key` names it in the URL, if it is folded.
function declarationBlock(key, source) {
  const lines = source.trimEnd().split('\n').length;
  const block = () => el('pre', null, breakable(source));
  return lines > MOST_UNFOLDED_LINES ? disclosure(key, `The declaration, ${lines} lines`, block) : block();
}

function fixRemark({ rank, fixes }) {
  const body = ({ text, declaration }, i) =>
    [withCodeSpans(text), declaration && declarationBlock(`d${rank}.${i}`, declaration)];
  return remark('Fix', fixes.length === 1 ? el('div', null, fixes.map(body))
    : el('ol', null, fixes.map((fix, i) => el('li', null, body(fix, i)))), 'fix');
}

function lockRemark(finding) {
  const calls = finding.lock_callers.filter((call) => codeIndex.of(call).target);
  return finding.lock && remark('Lock', el('div', null, withCodeSpans(finding.lock),
    el('div', { class: 'mono' }, calls.slice(0, 3).map(codeFrames))));
}

// Why the busiest access that is no link is none.
function missingCodeRemark(finding) {
  const access = sortedBy(finding.accesses, { value: (each) => each.samples }, -1)
    .find((each) => !codeIndex.of(each).target);
  return access && remark('Code', `\`${functionOf(access)}\` is not shown: ${codeIndex.of(access).why}.`, 'no-code');
}

// `marks` are the numbers of accesses that stand out.
function findingCard(report, finding, marks) {
  return el('article', { class: 'card line', id: findingId(finding.rank), tabindex: -1 },
    el('div', { class: 'title' },
      el('h3', null, quiet(`#${finding.rank} `), breakable(findingName(finding)), quiet(finding.extent)),
      verdictBadge(finding), withCodeSpans(finding.description ?? ''),
      el('span', { class: 'quiet mono where' },
        finding.layout && [finding.address, ' ', finding.data && baseName(finding.mapping ?? '')])),
    costRemark(finding), remark('Doubt', finding.doubt), fixRemark(finding),
    finding.layout && byteMap(finding), accessTable(report, finding, marks),
    accessNotes(finding).map((note) => el('p', { class: 'note' }, note)),
    lockRemark(finding), remark('Threads', usersText(finding)), remark('Evidence', finding.evidence.summary),
    missingCodeRemark(finding));
}
