# The reader is a library of its own, so that a program that reads traces does not record one.
reader_map = meson.current_source_dir() / 'reader.map'
reader_libraries = both_libraries(
  'emberline-reader',
  'batch.c',
  'clocks.c',
  'decoder.c',
  'directory.c',
  'scan.c',
  'sites.c',
  'stack_decoder.c',
  'stacks.c',
  'streams.c',
  'trace.c',
  include_directories: libtrace_include,
  link_whole: format_library,
  dependencies: [zstd_dep, threads_dep],
  link_args: '-Wl,--version-script=' + reader_map,
  link_depends: reader_map,
  version: '0.2.0',
  install: true,
)

install_headers('../include/emberline/events.h', '../include/emberline/reader.h', subdir: 'emberline')

emberline_reader_dep = declare_dependency(
  link_with: reader_libraries.get_shared_lib(),
  include_directories: public_include,
)

reader_internal_dep = declare_dependency(
  link_with: reader_libraries.get_static_lib(),
  include_directories: libtrace_include,
  dependencies: [zstd_dep, threads_dep],
)
