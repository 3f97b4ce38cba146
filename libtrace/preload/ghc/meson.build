ghc_preload_versions = meson.current_source_dir() / 'versions.map'

preloads += shared_module(
  'emberline-ghc',
  'flags.c',
  # The C library's headers must declare fopen and fopen64 each under its own name.
  c_args: ['-U_FILE_OFFSET_BITS'],
  link_args: ['-Wl,-z,now', '-Wl,--version-script=' + ghc_preload_versions],
  link_depends: ghc_preload_versions,
  dependencies: preload_dep,
  kwargs: preload_options,
)
