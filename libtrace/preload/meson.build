# What every preload may link.
preload_dep = declare_dependency(
  link_with: static_library(
    'preload',
    'exit_key.c',
    'imports.c',
    'real.c',
    include_directories: libtrace_include,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: libtrace_include,
  dependencies: [threads_dep, cc.find_library('dl')],
)

# The keyword arguments of each preload's shared_module(). Installed, it finds the recorder in its
# own folder, wherever the tree has been moved.
preload_options = {
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': get_option('libdir') / 'emberline',
  'install_rpath': '$ORIGIN',
  'override_options': ['b_lto=false'], # which would part a symbol from its version
}

# For a preload that takes backtraces. It has an unwinder of its own, since loading the system's
# could displace the one that the program brings.
backtrace_sources = files('backtrace.c')
backtrace_link_args = '-static-libgcc'

# For a preload that redirects the imports of modules as they are loaded.
loading_sources = files('loading.c')

# Each folder adds its library, so that tests can depend on them all.
preloads = []

subdir('threads')
preloads += shared_module(
  'emberline-threads',
  threads_preload_sources,
  backtrace_sources,
  # The C library's headers must declare each function under its own name. They also declare some
  # arguments as never NULL where the function does accept that.
  c_args: ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-D__nonnull(arguments)='],
  link_args: [backtrace_link_args, threads_preload_link_args],
  link_depends: threads_preload_versions,
  dependencies: [preload_dep, emberline_preload_dep],
  kwargs: preload_options,
)

subdir('openmp')
subdir('mpi')
