# A target defines LLVMFuzzerTestOneInput. With -Dfuzzers=true (see ./run), libFuzzer drives it.
# Otherwise it is a test that replays the files and folders in its arguments.
fuzz_dep = declare_dependency(
  link_with: static_library(
    'fuzz',
    'analyze.c',
    get_option('fuzzers') ? [] : 'replay.c',
    dependencies: [analyzer_dep, cmocka_dep],
  ),
  link_args: get_option('fuzzers') ? '-fsanitize=fuzzer' : [],
  include_directories: include_directories('.'),
  dependencies: [analyzer_dep, cmocka_dep],
)

subdir('core')
subdir('export')
subdir('ghc')
subdir('sampling')
