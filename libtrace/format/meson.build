format_sources = files('table.c')

format_dep = declare_dependency(
  link_with: static_library(
    'format',
    format_sources,
    include_directories: libtrace_include,
    dependencies: zstd_dep,
    pic: true,
  ),
  include_directories: libtrace_include,
  dependencies: zstd_dep,
)
