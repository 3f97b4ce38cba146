test_mpi = executable('test_mpi', 'test_mpi.c', dependencies: support_dep)

if have_mpich
  mpich_programs = []
  foreach name : ['calls', 'farewell', 'late']
    mpich_programs += executable('mpich-' + name, name + '.c', dependencies: [mpich_dep, threads_dep])
  endforeach
  test(
    'mpich',
    find_program('on-loopback'),
    args: [test_mpi, 'mpich'],
    depends: [test_depends, preloads, mpich_programs],
    suite: ['e2e', 'no-sanitizer'],
    timeout: 300,
  )
else
  test('mpich', unbuilt, args: 'MPICH', suite: ['e2e', 'no-sanitizer'])
endif

if not have_mpi or mpi_samples.length() == 0
  test('mpi', unbuilt, args: 'Open MPI', suite: ['e2e', 'no-sanitizer'])
  subdir_done()
endif

isolated = mpi_dep.version().version_compare('>=5')

# Open MPI leaks, and is not built with the sanitizers.
test(
  'mpi',
  isolated ? find_program('on-loopback') : test_mpi,
  args: isolated ? [test_mpi] : [],
  depends: [
    test_depends,
    preloads,
    mpi_samples,
    executable('calls', 'calls.c', dependencies: [mpi_dep, threads_dep]),
    executable('farewell', 'farewell.c', dependencies: mpi_dep),
    executable('late', 'late.c', dependencies: mpi_dep),
    shared_module('plugin', 'plugin.c', dependencies: mpi_dep, override_options: 'optimization=2'),
    shared_module('skew', 'skew.c', dependencies: cc.find_library('dl')),
  ],
  suite: ['e2e', 'no-sanitizer'],
  timeout: 300,
)
