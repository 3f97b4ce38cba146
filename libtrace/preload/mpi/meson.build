# The preload for MPI programs. It takes the libraries' headers, and links neither: see library.h.
mpi_dep = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
pmix_dep = dependency('pmix', required: get_option('mpi'), include_type: 'system')
have_mpi = mpi_dep.found() and pmix_dep.found()

if have_mpi
  mpi_preload_versions = meson.current_source_dir() / 'versions.map'
  preloads += shared_module(
    'emberline-mpi',
    'call.c',
    'clocks.c',
    'collective.c',
    'comm.c',
    'fortran.c',
    'handshake.c',
    'job.c',
    'library.c',
    'match.c',
    'point.c',
    'redirect.c',
    'request.c',
    'spin.c',
    'table.c',
    'thread.c',
    backtrace_sources,
    link_args: [backtrace_link_args, '-Wl,-z,now', '-Wl,--version-script=' + mpi_preload_versions],
    link_depends: mpi_preload_versions,
    dependencies: [
      preload_dep,
      emberline_preload_dep,
      mpi_dep.partial_dependency(compile_args: true),
      pmix_dep.partial_dependency(compile_args: true),
    ],
    kwargs: preload_options,
  )
endif
