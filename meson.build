project(
  'emberline',
  'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-Wconversion',
  '-Wshadow',
  '-Wstrict-prototypes',
  language: 'c',
)

threads_dep = dependency('threads')
zstd_dep = dependency('libzstd', version: '>=1.4.0')
math_dep = cc.find_library('m')

subdir('format-spec')
subdir('libtrace')
if get_option('analyzer')
  subdir('analyzer')
  subdir('viewer')
  subdir('samples')
  subdir('docs')
  subdir('tests')
endif
subdir('packaging')
