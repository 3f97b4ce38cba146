openmp_preload_versions = meson.current_source_dir() / 'versions.map'

preloads += shared_module(
  'emberline-openmp',
  'frame.c',
  'gomp_loop.c',
  'gomp_parallel.c',
  'gomp_sync.c',
  'gomp_task.c',
  'kmp.c',
  'lock.c',
  'meter.c',
  'ompt.c',
  'ompt_task.c',
  'runtime.c',
  'site.c',
  'task.c',
  'team.c',
  c_args: cc.get_supported_arguments('-mprfchw'), # lets x86 prefetch for a write
  # libomp unloads a tool that it loaded, while threads still have its destructors to run.
  link_args: ['-Wl,-z,now,-z,nodelete', '-Wl,--version-script=' + openmp_preload_versions],
  link_depends: openmp_preload_versions,
  dependencies: [preload_dep, emberline_preload_dep],
  override_options: ['b_lto=false'], # which would part a wrapper from its version
  kwargs: preload_options,
)
