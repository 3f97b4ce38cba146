test(
  'fuzz-unwind',
  executable('unwind', 'unwind.c', dependencies: [fuzz_dep, recorder_dep]),
  args: meson.current_source_dir() / 'corpus/unwind',
  suite: 'fuzz',
)
