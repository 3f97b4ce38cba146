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

if host_machine.cpu_family() == 'x86_64'
  test(
    'record-repair',
    executable('record-repair', 'repair.c', dependencies: [support_dep, recorder_dep]),
    suite: ['unit', 'no-sanitizer'],
  )
endif

if can_inspect
  test(
    'record-inspect',
    executable('record-inspect', 'inspect.c', dependencies: [support_dep, recorder_dep]),
    suite: 'unit',
  )
else
  test('record-inspect', unbuilt, args: 'Zydis 4 on x86-64', suite: 'unit')
endif
