test(
  'record-slots',
  executable('record-slots', 'slots.c', dependencies: [support_dep, drain_dep]),
  suite: 'property',
)
