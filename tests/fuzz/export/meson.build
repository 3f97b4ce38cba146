test(
  'fuzz-export',
  executable('forms', 'forms.c', dependencies: fuzz_dep),
  args: meson.current_source_dir() / 'corpus/forms',
  suite: 'fuzz',
)
