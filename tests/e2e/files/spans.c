/* spans ROUNDS DEPTH ENDED: in each round, begins DEPTH spans and ends ENDED of them. */
#include <emberline.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
            EMBER_SPAN_BEGIN("level");
        for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
            ember_span_end();
    }
    return 0;
}
