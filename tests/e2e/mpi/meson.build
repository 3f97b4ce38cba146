if not have_mpi or mpi_samples.length() == 0
  subdir_done()
endif

# Open MPI leaks, and is not built with the sanitizers.
test(
  'mpi',
  executable('test_mpi', 'test_mpi.c', dependencies: support_dep),
  depends: [
    test_depends,
    preloads,
    mpi_samples,
    executable('calls', 'calls.c', dependencies: [mpi_dep, threads_dep]),
    shared_module('skew', 'skew.c', dependencies: cc.find_library('dl')),
  ],
  suite: ['e2e', 'no-sanitizer'],
  timeout: 300,
)
