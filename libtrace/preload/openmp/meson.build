# The preload for OpenMP programs.
