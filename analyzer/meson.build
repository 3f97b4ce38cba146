glib_dep = dependency('glib-2.0', version: '>=2.68', include_type: 'system')

# Each folder adds its sources, and the libraries that they need, to these.
analyzer_sources = []
analyzer_deps = [glib_dep, dependency('yajl'), math_dep, threads_dep, reader_internal_dep]

subdir('base')
subdir('import')
subdir('model')
subdir('analysis')
subdir('runtimes')
subdir('report')
subdir('timeline')
subdir('symbols')
subdir('export')

analyzer_include = include_directories('.')
analyzer_dep = declare_dependency(
  link_with: static_library(
    'analyzer',
    analyzer_sources,
    include_directories: analyzer_include,
    dependencies: analyzer_deps,
  ),
  include_directories: analyzer_include,
  dependencies: analyzer_deps,
)

subdir('recorder')
subdir('cli')
