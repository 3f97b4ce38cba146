/* Turns a symbol into the name that the programmer wrote. */
#ifndef ANALYZER_SYMBOLS_DEMANGLE_H
#define ANALYZER_SYMBOLS_DEMANGLE_H

/* A C++ or Rust name without its parameters, or NULL if the symbol is neither. Free with g_free. */
char *demangle(const char *symbol);

/* As demangle(), but never NULL: a plain symbol loses what the compiler appended to a copy or a
 * part of the function, such as ".cold" or "._omp_fn.0". A Fortran procedure loses its module. */
char *demangle_or_trim(const char *symbol);

#endif
