# The race detector, which programs link in place of the compiler's sanitizer runtime. It reads
# return addresses and 64-bit pointers, and takes the place of any sanitizer of the build's own.
has_races = cc.sizeof('void *') == 8

# Without -fno-builtin, GCC turns a short copy into moves that it does not instrument. Behind -Wp,
# those options do not reach the Fortran compiler, which would warn of them.
races_cflags = ['-g', '-fsanitize=thread', '-fno-plt']
foreach name : ['memcpy', 'memmove', 'memset', 'memcmp', 'mempcpy', 'bzero', 'strcpy', 'stpcpy',
                'strncpy', 'strcat', 'strncat', 'strcmp', 'strncmp']
  races_cflags += '-Wp,-fno-builtin-' + name
endforeach

if not has_races
  races_library = disabler()
  subdir_done()
endif

races_library = shared_library(
  'emberline-races',
  'core/access.c',
  'core/base.c',
  'core/chain.c',
  'core/code.c',
  'core/collect.c',
  'core/history.c',
  'core/locks.c',
  'core/modules.c',
  'core/order.c',
  'core/pool.c',
  'core/report.c',
  'core/shadow.c',
  'core/stack.c',
  'core/table.c',
  'core/thread.c',
  'hooks/api.c',
  'hooks/atomics.c',
  'hooks/gomp.c',
  'hooks/heap.c',
  'hooks/instrumentation.c',
  'hooks/kmp.c',
  'hooks/openmp_task.c',
  'hooks/openmp_team.c',
  'hooks/start.c',
  'hooks/strings.c',
  'hooks/synchronization.c',
  'hooks/threads.c',
  '../preload/imports.c',
  '../preload/real.c',
  '../record/host/plain.c',
  # The C library's headers must declare each function under its own name. Exceptions pass through
  # the wrappers.
  c_args: ['-U_FILE_OFFSET_BITS', '-U_FORTIFY_SOURCE', '-fexceptions', '-fno-strict-aliasing'],
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'],
  include_directories: libtrace_include,
  dependencies: [threads_dep, cc.find_library('dl')],
  override_options: ['b_sanitize=none', 'b_lto=false'],
  gnu_symbol_visibility: 'hidden',
  version: '0.1.0',
  install: true,
)

# The compiler looks for the linker under one of these names.
foreach name : ['ld', 'ld.bfd', 'ld.gold', 'ld.lld', 'ld.mold']
  configure_file(
    input: 'ld',
    output: name,
    copy: true,
    install_dir: get_option('libdir') / 'emberline/races',
    install_mode: 'rwxr-xr-x',
  )
endforeach

# For use without installing: PKG_CONFIG_PATH=BUILD/meson-uninstalled.
races_pc_template = files('emberline-races.pc.in')
races_linker_folder = meson.current_build_dir()
races_pc_folder = meson.project_build_root() / 'meson-uninstalled'
races_pc = configure_file(
  input: races_pc_template,
  output: 'emberline-races-uninstalled.pc',
  configuration: {
    'version': meson.project_version(),
    'libdir': meson.current_build_dir(),
    'includedir': meson.current_source_dir() / '../include',
    'linkerdir': '${libdir}',
    'cflags': ' '.join(races_cflags),
    'rpath': '-Wl,-rpath,${libdir} ',
  },
)
run_command('mkdir', '-p', races_pc_folder, check: true)
run_command('cp', races_pc, races_pc_folder, check: true)
