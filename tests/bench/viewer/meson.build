if has_viewer
  simulate = executable('simulate', 'simulate.c', dependencies: analyzer_dep)
  executable('flames', 'flames.c', dependencies: viewer_dep)
  executable('redraws', 'redraws.c', dependencies: viewer_dep)
endif
