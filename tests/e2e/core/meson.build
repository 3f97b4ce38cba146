foreach name : ['bad_input', 'conformance', 'display', 'figures', 'oddities', 'processes', 'ranges', 'text_form', 'wide_types']
  test(
    name,
    executable(name, name + '.c', dependencies: support_dep),
    depends: test_depends + [tabulate],
    suite: 'e2e',
    timeout: 120,
  )
endforeach
