subdir('summary')
subdir('graph')
subdir('explain')
subdir('scaling')
