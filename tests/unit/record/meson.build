test(
  'record-slots',
  executable('record-slots', 'slots.c', dependencies: [support_dep, drain_dep]),
  suite: 'property',
)

test(
  'record-switches',
  executable(
    'record-switches',
    'switches.c',
    dependencies: [support_dep, drain_dep],
    link_args: '-Wl,--wrap=syscall',
  ),
  suite: 'unit',
)
