#include "record/drain/spares.h"

struct ember_encoder *ember_spares_take(struct ember_spares *spares)
{
    struct ember_encoder *encoder = NULL;
    for (uint32_t i = 0; i < EMBER_MAX_SPARES && encoder == NULL; i++)
        if (atomic_load(&spares->encoders[i]) != NULL)
            encoder = atomic_exchange(&spares->encoders[i], NULL);
    return encoder != NULL ? encoder : ember_encoder_create();
}

/* Each moves down a place, so that the next to be taken is the one most likely still in a cache. */
void ember_spares_give(struct ember_spares *spares, struct ember_encoder *encoder)
{
    for (uint32_t i = 0; i < EMBER_MAX_SPARES && encoder != NULL; i++)
        encoder = atomic_exchange(&spares->encoders[i], encoder);
    ember_encoder_destroy(encoder);
}

void ember_spares_finish(struct ember_spares *spares)
{
    for (uint32_t i = 0; i < EMBER_MAX_SPARES; i++)
        ember_encoder_destroy(atomic_exchange(&spares->encoders[i], NULL));
}
