/* Finds the files that are installed with the command, wherever the tree has been moved. */
#ifndef ANALYZER_BASE_INSTALL_H
#define ANALYZER_BASE_INSTALL_H

/* `build_path` is where the file lies in a build tree, such as "viewer/emberline-viewer".
 * Installed, it has the same base name in LIBDIR/emberline. Returns an absolute path to free, or
 * NULL. */
char *install_find(const char *build_path);

#endif
