#include <emberline.h>

void plugin_work(void);

void plugin_work(void)
{
    EMBER_SPAN_BEGIN("in the plugin");
    ember_span_end();
}
