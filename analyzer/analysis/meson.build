subdir('summary')
subdir('graph')
subdir('explain')
