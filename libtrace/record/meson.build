# What `emberline record` shares with the library. It holds no constructor, and records nothing.
drain_library = static_library(
  'drain',
  'common/area.c',
  'common/clock.c',
  'common/doorbell.c',
  'common/facts.c',
  'common/file.c',
  'common/heap.c',
  'common/settings.c',
  'common/socket.c',
  'common/system.c',
  'common/usage.c',
  'drain/describe.c',
  'drain/drain.c',
  'drain/held.c',
  'drain/lookahead.c',
  'drain/output.c',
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

host_sources = files(
  'host/code.c',
  'host/events.c',
  'host/flusher.c',
  'host/host.c',
  'host/plain.c',
  'host/queue.c',
  'host/remote.c',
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
  link_args: ['-Wl,--version-script=' + emberline_map, '-Wl,-z,nodelete', '-Wl,-z,now'],
  link_depends: emberline_map,
  version: '0.1.0',
  kwargs: host_options,
)
emberline_static_library = static_library(
  'emberline',
  host_sources,
  'host/forward.c',
  c_args: '-DEMBER_STATIC_',
  pic: true,
  kwargs: host_options,
)
install_headers('../include/emberline.h')

emberline_dep = declare_dependency(link_with: emberline_library, include_directories: public_include)
emberline_static_dep = declare_dependency(
  link_with: emberline_static_library,
  include_directories: public_include,
  dependencies: host_deps,
)
# With emit.h.
emberline_preload_dep = declare_dependency(
  link_with: emberline_library,
  include_directories: libtrace_include,
)
