if has_viewer
  foreach name : ['flames', 'render', 'window']
    test(
      'viewer-' + name,
      executable(name, name + '.c', dependencies: [support_dep, pango_dep]),
      depends: [test_depends, viewer],
      suite: 'e2e',
      timeout: 180,
    )
  endforeach
else
  test('viewer-commands', unbuilt, args: 'the viewer', suite: 'e2e')
endif
