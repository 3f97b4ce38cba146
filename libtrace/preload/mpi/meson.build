# The preload for MPI programs. It takes the libraries' headers, and links none: see library.h.
mpi_wanted = get_option('mpi').disabled() ? get_option('mpi') : false
mpi_dep = dependency('ompi-c', required: mpi_wanted, include_type: 'system')
pmix_dep = dependency('pmix', required: mpi_wanted, include_type: 'system')
mpich_dep = dependency('mpich', required: mpi_wanted, include_type: 'system')
have_mpi = mpi_dep.found() and pmix_dep.found()
have_mpich = mpich_dep.found()

mpi_families = {}
if have_mpi
  mpi_families += {'open_mpi': [mpi_dep, pmix_dep]}
endif
if have_mpich
  mpi_families += {'mpich': [mpich_dep]}
endif
if get_option('mpi').enabled() and mpi_families.keys().length() == 0
  error('-Dmpi=enabled needs the headers of MPICH, or those of Open MPI and PMIx')
endif

# These sources are built once for each family: see wrappers.h. Each build becomes one object file
# that keeps its functions to itself, so that the builds can share a library.
mpi_objects = []
foreach family, libraries : mpi_families
  headers = []
  foreach library : libraries
    headers += library.partial_dependency(compile_args: true)
  endforeach
  wrappers = static_library(
    family,
    'call.c',
    'clocks.c',
    'collective.c',
    'comm.c',
    'file.c',
    'group.c',
    'handshake.c',
    'job.c',
    'match.c',
    'point.c',
    'request.c',
    'topology.c',
    'wrappers.c',
    c_args: '-DWRAPPERS=@0@_wrappers'.format(family),
    include_directories: libtrace_include,
    dependencies: [headers, emberline_preload_dep.partial_dependency(compile_args: true, includes: true)],
    gnu_symbol_visibility: 'hidden',
    override_options: ['b_lto=false'],
    pic: true,
  )
  linked = custom_target(
    input: wrappers,
    output: family + '-linked.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
  )
  mpi_objects += custom_target(
    input: linked,
    output: family + '.o',
    command: [find_program('objcopy'), '-G', family + '_wrappers', '@INPUT@', '@OUTPUT@'],
  )
endforeach

# With no family at all, the preload still says that MPI was not recorded.
if not get_option('mpi').disabled()
  mpi_preload_versions = meson.current_source_dir() / 'versions.map'
  preloads += shared_module(
    'emberline-mpi',
    'bindings.c',
    'foreign.c',
    'launcher.c',
    'library.c',
    'redirect.c',
    'spin.c',
    'table.c',
    'thread.c',
    mpi_objects,
    backtrace_sources,
    loading_sources,
    link_args: [backtrace_link_args, '-Wl,-z,now', '-Wl,--version-script=' + mpi_preload_versions],
    link_depends: mpi_preload_versions,
    dependencies: [preload_dep, emberline_preload_dep],
    kwargs: preload_options,
  )
endif
