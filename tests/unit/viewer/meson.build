test('viewer-cache', executable('cache', 'cache.c', dependencies: support_dep), suite: 'unit')
if has_viewer
  stage = static_library('stage', 'stage.c', dependencies: [support_dep, viewer_dep])
  foreach name : ['code', 'drawing', 'files', 'flame', 'moving', 'rows', 'selecting']
    test(
      'viewer-' + name,
      executable(name, name + '.c', link_with: stage, dependencies: [support_dep, viewer_dep]),
      depends: test_depends,
      suite: 'unit',
      timeout: 120,
    )
  endforeach
else
  test('viewer-units', unbuilt, args: 'the viewer', suite: 'unit')
endif
