# What every preload links: see real.h.
preload_dep = declare_dependency(
  link_with: static_library(
    'preload',
    'real.c',
    include_directories: libtrace_include,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: libtrace_include,
  dependencies: [threads_dep, cc.find_library('dl')],
)

# The keyword arguments of each preload's shared_module(). Installed, it finds libemberline.so in
# the folder above its own, wherever the tree has been moved.
preload_options = {
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': get_option('libdir') / 'emberline',
  'install_rpath': '$ORIGIN/..',
}

# Each folder adds its library, so that tests can depend on them all.
preloads = []

subdir('openmp')
subdir('mpi')
