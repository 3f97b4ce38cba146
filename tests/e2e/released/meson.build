test(
  'released-traces',
  executable('traces', 'traces.c', 'pool_figures.c', dependencies: support_dep),
  depends: test_depends,
  suite: 'e2e',
  timeout: 60,
)

# The test compiles its programs as a user would, with no sanitizer.
test(
  'released-programs',
  executable('binaries', 'binaries.c', 'pool_figures.c', dependencies: support_dep),
  depends: [test_depends, preloads, emberline_library, reader_libraries],
  suite: ['e2e', 'no-sanitizer'],
  timeout: 120,
)

# Only `freeze` runs it. This line gives the checks of each source file the way to MPI's header.
if have_mpi
  executable('relay', 'programs/relay.c', dependencies: mpi_dep, build_by_default: false)
endif
