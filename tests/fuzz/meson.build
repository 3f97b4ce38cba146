subdir('core')
subdir('ghc')
