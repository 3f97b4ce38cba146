configure_file(
  output: 'config.h',
  configuration: {
    'EMBERLINE_VERSION': '"@0@"'.format(meson.project_version()),
    'INSTALL_PREFIX': '"@0@"'.format(get_option('prefix')),
    'INSTALL_BINDIR': '"@0@"'.format(get_option('bindir')),
    'INSTALL_LIBDIR': '"@0@"'.format(get_option('libdir')),
  },
)

analyzer_sources += files(
  'error.c',
  'escape.c',
  'histogram.c',
  'install.c',
  'json.c',
  'output.c',
  'stage.c',
  'task_map.c',
  'units.c',
  'wildcard.c',
  'workers.c',
)
