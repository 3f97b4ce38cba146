# The service behind `emberline record`. Only the command links it.
recorder_sources = files(
  'checked_run.c',
  'child.c',
  'code_names.c',
  'collector.c',
  'cpu_audit.c',
  'death.c',
  'destination.c',
  'drain_pool.c',
  'eventlogs.c',
  'image.c',
  'log_merge.c',
  'new_ids.c',
  'obstacle.c',
  'perf_warmup.c',
  'preload.c',
  'process.c',
  'procfs.c',
  'recording.c',
  'shared_file.c',
  'signals.c',
  'tree.c',
  'witness.c',
)
subdir('inspect')
subdir('interpreters')
subdir('sampling')
recorder_deps = [analyzer_dep, drain_dep, dependency('libelf'), inspect_deps]

recorder_dep = declare_dependency(
  link_with: static_library('recorder', recorder_sources, dependencies: recorder_deps),
  dependencies: recorder_deps,
)
