cli_sources += files(
  'child.c',
  'collector.c',
  'death.c',
  'destination.c',
  'flush.c',
  'image.c',
  'preload.c',
  'record.c',
  'warmer.c',
)
cli_deps += [drain_dep, dependency('libelf')]
commands += ['record', 'flush']
