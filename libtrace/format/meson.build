format_sources = files(
  'block.c',
  'body.c',
  'context.c',
  'crc32c.c',
  'encoder.c',
  'nesting.c',
  'stack_block.c',
  'stream_encoder.c',
  'table.c',
)

format_library = static_library(
  'format',
  format_sources,
  include_directories: libtrace_include,
  dependencies: zstd_dep,
  pic: true,
)
format_dep = declare_dependency(
  link_with: format_library,
  include_directories: libtrace_include,
  dependencies: zstd_dep,
)
