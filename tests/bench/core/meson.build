executable('decode', 'decode.c', dependencies: reader_internal_dep)
