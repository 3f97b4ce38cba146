analyzer_sources += files('comparison.c', 'forecast.c', 'scaling.c', 'trial.c')
