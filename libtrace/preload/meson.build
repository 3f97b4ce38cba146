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

subdir('threads')
preloads += shared_module(
  'emberline-threads',
  threads_preload_sources,
  # The C library's headers must declare each function under its own name.
  c_args: ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE'],
  # An unwinder of its own: loading the system's could displace the one that the program brings.
  link_args: ['-static-libgcc', '-Wl,-z,now', '-Wl,--version-script=' + threads_preload_versions],
  link_depends: threads_preload_versions,
  dependencies: [preload_dep, emberline_preload_dep],
  kwargs: preload_options,
)

subdir('openmp')
subdir('mpi')
subdir('ghc')
