analyzer_sources += files(
  'attribute.c',
  'attribution.c',
  'backlog.c',
  'cause.c',
  'charges.c',
  'classify.c',
  'divide.c',
  'explain.c',
  'findings.c',
  'site_work.c',
  'strands.c',
)
