/* Each call of emberline.h as a plain function, for other languages. */
#define EMBER_CALL_
#include <emberline.h>
