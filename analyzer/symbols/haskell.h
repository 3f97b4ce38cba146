/* GHC's symbols. It joins a package, a module, a name and a suffix with underscores, and spells
 * each punctuation mark in those with a z: base_GHCziList_zdwlenAcc_info is GHC.List.$wlenAcc. */
#ifndef ANALYZER_SYMBOLS_HASKELL_H
#define ANALYZER_SYMBOLS_HASKELL_H

/* Each returns a text to free, or NULL if the symbol is not that of Haskell code. A C function can
 * look like one, so ask only about a Haskell program's. */
char *haskell_name(const char *symbol);

/* Local functions and thunks have no symbol, and lie before the definition that holds them. This
 * names such code by the module of the next symbol. */
char *haskell_local_name(const char *next_symbol);

#endif
