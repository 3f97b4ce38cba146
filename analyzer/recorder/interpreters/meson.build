recorder_sources += files(
  '../../../libtrace/preload/threads/jvm/place.c',
  'exports.c',
  'hotspot.c',
  'hotspot_code.c',
  'hotspot_layout.c',
  'hotspot_method.c',
  'interpreter.c',
  'python.c',
  'python_code.c',
  'python_layout.c',
  'python_program.c',
)
