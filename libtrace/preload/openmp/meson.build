openmp_preload_versions = meson.current_source_dir() / 'versions.map'

preloads += shared_module(
  'emberline-openmp',
  'cost.c',
  'construct.c',
  'gomp_imports.c',
  'gomp_loop.c',
  'gomp_parallel.c',
  'gomp_sync.c',
  'gomp_target.c',
  'gomp_task.c',
  'kmp.c',
  'lock.c',
  'ompt.c',
  'ompt_chain.c',
  'ompt_search.c',
  'ompt_start.c',
  'ompt_task.c',
  'ompt_words.c',
  'runtime.c',
  'site.c',
  'task.c',
  'team.c',
  loading_sources,
  c_args: cc.get_supported_arguments('-mprfchw'), # lets x86 prefetch for a write
  link_args: ['-Wl,-z,now', '-Wl,--version-script=' + openmp_preload_versions],
  link_depends: openmp_preload_versions,
  dependencies: [preload_dep, emberline_preload_dep],
  kwargs: preload_options,
)

preloads += shared_module(
  'emberline-ompt',
  'ompt_listed.c',
  dependencies: preload_dep,
  kwargs: preload_options,
)
