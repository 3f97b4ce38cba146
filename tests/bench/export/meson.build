executable('simulate-ranks', 'simulate_ranks.c', dependencies: analyzer_dep)
if have_mpi
  executable('messages', 'messages.c', dependencies: mpi_dep)
endif
