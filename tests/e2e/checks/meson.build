test('ci-checks', executable('checks', 'checks.c', dependencies: support_dep), suite: 'e2e', timeout: 60)
