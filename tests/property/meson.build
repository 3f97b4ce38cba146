subdir('core')
subdir('explain')
subdir('viewer')
