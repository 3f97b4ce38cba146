cmocka_dep = dependency('cmocka', required: get_option('tests'))
if not cmocka_dep.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('property')
subdir('fuzz')
subdir('e2e')
subdir('bench')
