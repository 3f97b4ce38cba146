subdir('ghc')
