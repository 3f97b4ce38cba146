recorder_sources += files(
  'exports.c',
  'interpreter.c',
  'python.c',
  'python_code.c',
  'python_layout.c',
)
