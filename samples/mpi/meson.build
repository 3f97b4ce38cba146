# Plain MPI: it does not link emberline, and is recorded through the preload.
mpi_samples = []
if have_mpi and not get_option('samples').disabled()
  mpi_samples += executable('heat', 'heat.c', dependencies: [mpi_dep, math_dep])
endif
