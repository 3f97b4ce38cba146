support_dep = declare_dependency(
  link_with: static_library(
    'support',
    'json.c',
    'scenario.c',
    c_args: [
      '-DSOURCE_TREE="@0@"'.format(meson.project_source_root()),
      '-DBUILD_TREE="@0@"'.format(meson.project_build_root()),
    ],
    dependencies: [analyzer_dep, cmocka_dep],
  ),
  include_directories: include_directories('.'),
  dependencies: [analyzer_dep, cmocka_dep],
)

# What a test that runs commands needs to have been built.
test_depends = [emberline]

# Takes the place of a test that cannot be built, so that the test counts as skipped:
#   test('NAME', unbuilt, args: 'what it needs', suite: ...)
unbuilt = find_program('unbuilt')
