foreach name : ['blocks', 'ember', 'text']
  test(
    'fuzz-' + name,
    executable(name, name + '.c', dependencies: fuzz_dep),
    args: meson.current_source_dir() / 'corpus' / name,
    suite: 'fuzz',
  )
endforeach
