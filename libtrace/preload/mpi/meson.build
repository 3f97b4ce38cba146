# The preload for MPI programs. It takes the libraries' headers, and links neither: see library.h.
mpi_dep = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
pmix_dep = dependency('pmix', required: get_option('mpi'), include_type: 'system')
have_mpi = mpi_dep.found() and pmix_dep.found()

if have_mpi
  preloads += shared_module(
    'emberline-mpi',
    'call.c',
    'clocks.c',
    'collective.c',
    'comm.c',
    'fortran.c',
    'job.c',
    'library.c',
    'match.c',
    'point.c',
    'request.c',
    'roll.c',
    'spin.c',
    'table.c',
    '../threads/imports.c',
    '../threads/site.c',
    c_args: '-ftls-model=initial-exec',
    link_args: '-static-libgcc', # for the reason that the threads' preload has
    dependencies: [
      preload_dep,
      emberline_preload_dep,
      mpi_dep.partial_dependency(compile_args: true),
      pmix_dep.partial_dependency(compile_args: true),
    ],
    kwargs: preload_options,
  )
endif
