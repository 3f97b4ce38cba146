test(
  'fuzz-ghc-eventlog',
  executable('eventlog', 'eventlog.c', dependencies: fuzz_dep),
  args: meson.current_source_dir() / 'corpus/eventlog',
  suite: 'fuzz',
)
