executable('simulate-ranks', 'simulate_ranks.c', dependencies: analyzer_dep)
