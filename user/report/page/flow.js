// The profile and branch views.

// Columns that a row has only when -s named them.
const taskColumns = [
  nameColumn('Command', (row) => row.comm),
  { title: 'Pid', value: (row) => row.pid?.toString() },
  { title: 'Tid', value: (row) => row.tid?.toString() },
  nameColumn('Cgroup', (row) => row.cgroup),
  nameColumn('Container', (row) => row.container),
  nameColumn('Pod', (row) => row.pod),
];

function tableSection(id, title, options) {
  return options.rows.length > 0
    && section(id, title, el('div', { class: 'card' }, new Table({ key: id, label: title, ...options }).element));
}

function profileView(report) {
  const nameOf = (row) => row.function ?? row.location;
  return {
    headline: report.rows.length ? `Profile of ${report.event}` : 'No code samples',
    sections: tableSection('functions', 'Functions', {
      rows: report.rows,
      searchText: (row) => searchable(nameOf(row), frameWords(row), row.dso, row.comm, row.cgroup,
        row.container, row.pod, treeWords(row.callers)),
      columns: [
        shareColumn('Children', (row) => row.children_percent,
          { help: 'The samples in this function and in all that it called.' }),
        shareColumn('Self', (row) => row.self_percent, { help: 'The samples in this function\u2019s own code.' }),
        numberColumn('Self samples', (row) => row.self),
        ...taskColumns,
        nameColumn('Function', nameOf, {
          cell: (row) => [codeLink(codeIndex.ofSource(row), nameOf(row)),
            row.inlined && quiet(' (inlined)'),
            callTree(`t${report.rows.indexOf(row)}`, 'Call tree', row.callers, row.children,
              codeIndex.brokenStacks)],
        }),
        nameColumn('Source', sourceOf),
        nameColumn('Object', (row) => row.dso),
      ],
    }),
  };
}

function branchesView(report) {
  const endColumn = (title, end) => nameColumn(title, (row) => functionOf(row[end]),
    { cell: (row) => codeFrames(row[end]) });
  const flagColumn = (title, name) => ({
    title, value: (row) => (name in row ? ['no', 'yes'][Number(row[name])] : null),
  });
  const { branches, mispredicted } = report.totals;
  return {
    headline: counted(branches, 'taken branch', 'taken branches'),
    facts: [mispredicted !== null && `${commas(mispredicted)} mispredicted`],
    sections: [
      tableSection('branches', 'Branches', {
        rows: report.branches,
        searchText: (row) => searchable(codeWords(row.from), codeWords(row.to)),
        columns: [
          shareColumn('Share', (row) => row.percent),
          numberColumn('Count', (row) => row.count),
          numberColumn('Mispredicted', (row) => row.mispredicted),
          numberColumn('Mean cycles', (row) => row.mean_cycles, {
            cell: (row) => row.mean_cycles.toFixed(1), help: 'CPU cycles since the previous taken branch.',
          }),
          { title: 'Type', value: (row) => row.type },
          ...taskColumns,
          flagColumn('Mispredict', 'mispredict'), flagColumn('In transaction', 'in_tx'), flagColumn('Abort', 'abort'),
          endColumn('From', 'from'), endColumn('To', 'to'),
        ],
      }),
      tableSection('paths', 'Paths', {
        rows: report.paths ?? [],
        searchText: (path) => searchable(codeWords(path), treeWords(path.history)),
        columns: [
          numberColumn('Samples', (path) => path.samples),
          nameColumn('Sampled code', functionOf, {
            cell: (path) => [codeFrames(path), disclosure(`p${report.paths.indexOf(path)}`, 'Branch history',
              () => el('div', { class: 'frames' }, path.history.map((link) => linkLine(link, 0))))],
          }),
        ],
      }),
    ],
  };
}
