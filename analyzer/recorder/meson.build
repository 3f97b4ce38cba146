# The service behind `emberline record`. Only the command links it.
recorder_sources = files(
  'child.c',
  'collector.c',
  'death.c',
  'destination.c',
  'image.c',
  'preload.c',
  'warmer.c',
)
recorder_deps = [analyzer_dep, drain_dep, dependency('libelf')]

recorder_dep = declare_dependency(
  link_with: static_library('recorder', recorder_sources, dependencies: recorder_deps),
  dependencies: recorder_deps,
)
