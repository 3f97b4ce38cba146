subject_sources = files(
  'programs/api.c',
  'programs/host.c',
  'programs/life.c',
  'programs/subject.c',
  'programs/no_leak_check.c',
  'programs/time.c',
)
subject_objects = static_library(
  'subject',
  subject_sources,
  include_directories: public_include,
)
record_programs = [
  executable('subject', link_whole: subject_objects, dependencies: [emberline_dep, threads_dep]),
  executable('subject-static', link_whole: subject_objects, dependencies: emberline_static_dep),
  executable(
    'subject-disabled',
    subject_sources,
    c_args: '-DEMBER_DISABLE',
    include_directories: public_include,
    dependencies: threads_dep,
  ),
  executable(
    'loader',
    'programs/loader.c',
    'programs/no_leak_check.c',
    dependencies: [threads_dep, cc.find_library('dl')],
  ),
  # A test builds it again, with the sanitizer.
  executable('sanitized', 'programs/sanitized.c', dependencies: [emberline_dep, threads_dep]),
  shared_module('plugin', 'programs/plugin.c', dependencies: emberline_dep),
  shared_module('plugin-static', 'programs/plugin.c', dependencies: emberline_static_dep),
]

# No sanitizer can be linked statically, and no test of these runs under one.
if get_option('b_sanitize') == 'none'
  record_programs += [
    executable('plain', 'programs/plain.c', dependencies: [threads_dep, cc.find_library('dl')]),
    executable('plain-static', 'programs/plain.c', c_args: '-DSTATIC', link_args: '-static'),
    shared_module('plain', 'programs/plain.c', dependencies: threads_dep),
  ]
endif

census_library = static_library('census', 'census.c', dependencies: support_dep)

# The sanitizers need memory, descriptors and signals of their own, and a program built with them.
foreach name, suites : {
  'api': [],
  'command': ['no-sanitizer'],
  'death': [],
  'flight': [],
  'host': ['no-sanitizer'],
  'life': [],
  'limits': ['no-sanitizer'],
  'pressure': ['no-sanitizer'],
  'races': ['threads'],
  'signals': ['no-sanitizer'],
  'tree': ['no-sanitizer'],
}
  test(
    'record-' + name,
    executable('record-' + name, name + '.c', link_with: census_library, dependencies: support_dep),
    depends: [test_depends, preloads, record_programs],
    suite: ['e2e'] + suites,
    timeout: 300,
  )
endforeach
