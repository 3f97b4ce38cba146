if has_viewer
  simulate = executable('simulate', 'simulate.c', dependencies: analyzer_dep)
  executable('frames', 'frames.c', dependencies: viewer_dep)
endif
