test('base', executable('base', 'base.c', dependencies: support_dep), suite: ['unit', 'threads'])
