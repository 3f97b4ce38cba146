# What `emberline record` shares with the library. It holds no constructor, and records nothing.
drain_library = static_library(
  'drain',
  'common/area.c',
  'common/clock.c',
  'common/cpu_set.c',
  'common/doorbell.c',
  'common/facts.c',
  'common/file.c',
  'common/heap.c',
  'common/settings.c',
  'common/socket.c',
  'common/system.c',
  'common/usage.c',
  'common/valgrind.c',
  'drain/allowed_cpus.c',
  'drain/describe.c',
  'drain/drain.c',
  'drain/held.c',
  'drain/lookahead.c',
  'drain/output.c',
  'drain/samples.c',
  'drain/schedule.c',
  'drain/slots.c',
  'drain/switches.c',
  'drain/thread_drain.c',
  'drain/thread_set.c',
  'drain/timebase.c',
  include_directories: libtrace_include,
  dependencies: [zstd_dep, threads_dep],
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
drain_dep = declare_dependency(link_with: drain_library, dependencies: [format_dep, threads_dep])

# What `emberline record` shares with the threads preload, on x86-64.
detour_sources = files('common/detour_code.c')

host_sources = files(
  'host/code.c',
  'host/events.c',
  'host/flusher.c',
  'host/forward.c',
  'host/host.c',
  'host/pool.c',
  'host/queue.c',
  'host/remote.c',
  'host/sanitizer.c',
  'host/side_stack.c',
  'host/sites.c',
  'host/thread.c',
  'host/warn.c',
)
host_deps = [zstd_dep, threads_dep, cc.find_library('dl')]
host_options = {
  'include_directories': libtrace_include,
  'link_whole': [drain_library, format_library],
  'dependencies': host_deps,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
}

# It is never unloaded, as threads end through it. It is bound at once, as binding a symbol takes
# the loader's lock and some kilobytes of stack.
emberline_map = meson.current_source_dir() / 'emberline.map'
emberline_library = shared_library(
  'emberline',
  host_sources,
  'host/plain.c',
  link_args: ['-Wl,--version-script=' + emberline_map, '-Wl,-z,nodelete', '-Wl,-z,now'],
  link_depends: emberline_map,
  version: '0.1.0',
  kwargs: host_options,
)
emberline_static_library = static_library(
  'emberline',
  host_sources,
  'host/plain.c',
  c_args: '-DEMBER_STATIC_',
  pic: true,
  kwargs: host_options,
)
install_headers('../include/emberline.h')
# `record` puts that folder on the program's library path if the loader would not find this.
install_symlink(
  'libemberline.so.0',
  install_dir: get_option('libdir') / 'emberline',
  pointing_to: '../libemberline.so.0',
)

emberline_dep = declare_dependency(link_with: emberline_library, include_directories: public_include)
emberline_static_dep = declare_dependency(
  link_with: emberline_static_library,
  include_directories: public_include,
  dependencies: host_deps,
)

# The same recorder once more, for the preloads. It must not change what the program's own look-ups
# find, so it leaves out the API's plain functions, hides its private symbols (see
# private_symbols.h.in), and carries its own zstd where the system has a static one that fits.
private_symbols = import('fs').read('emberline.map').split('EMBERLINE_PRIVATE')[1]
private_symbols = private_symbols.split('global:')[1].split('}')[0].replace(';', '').split()
private_symbols_args = [
  '-include',
  meson.current_build_dir() / 'private_symbols.h',
]
configure_file(
  input: 'private_symbols.h.in',
  output: 'private_symbols.h',
  configuration: {'NAMES': ', '.join(private_symbols)},
)

zstd_archive = cc.find_library(
  'zstd',
  static: true,
  dirs: zstd_dep.get_variable(pkgconfig: 'libdir', default_value: '/usr/lib'),
  required: false,
)
zstd_fits = zstd_archive.found() and cc.links(
  'void ZSTD_compress2(void); int main(void) { ZSTD_compress2(); }',
  args: ['-shared', '-fPIC', '-Wl,-z,text', '-Wl,--exclude-libs,ALL'],
  dependencies: zstd_archive,
  name: 'the static zstd can go into a shared library',
)
if not zstd_fits
  warning('There is no position-independent libzstd.a, so recorded programs will load libzstd.so.')
endif

recorder_map = meson.current_source_dir() / 'recorder.map'
recorder_library = shared_library(
  'emberline-recorder',
  host_sources,
  objects: [
    drain_library.extract_all_objects(recursive: false),
    format_library.extract_all_objects(recursive: false),
  ],
  c_args: private_symbols_args,
  include_directories: libtrace_include,
  dependencies: [
    zstd_fits ? [zstd_archive, zstd_dep.partial_dependency(compile_args: true)] : zstd_dep,
    threads_dep,
    cc.find_library('dl'),
  ],
  link_args: ['-Wl,--version-script=' + recorder_map, '-Wl,-z,nodelete', '-Wl,-z,now'],
  link_depends: recorder_map,
  override_options: ['b_lto=false'], # which would part a symbol from its version
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: get_option('libdir') / 'emberline',
)
# For code that includes emit.h.
emberline_preload_dep = declare_dependency(
  link_with: recorder_library,
  compile_args: private_symbols_args,
  include_directories: libtrace_include,
)
