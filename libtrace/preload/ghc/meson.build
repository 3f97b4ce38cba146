preloads += shared_module(
  'emberline-ghc',
  'flags.c',
  # The C library's headers must declare fopen and fopen64 each under its own name.
  c_args: ['-U_FILE_OFFSET_BITS'],
  dependencies: preload_dep,
  kwargs: preload_options,
)
