#include "preload/exit_key.h"

#include <pthread.h>

bool exit_key_set(struct exit_key *key, const void *value)
{
    uint32_t known = atomic_load(&key->key_plus_one);
    if (known == 0) {
        pthread_key_t created;
        if (pthread_key_create(&created, key->destructor) != 0)
            return false;
        if (atomic_compare_exchange_strong(&key->key_plus_one, &known, created + 1))
            known = created + 1;
        else
            pthread_key_delete(created);
    }
    return pthread_setspecific(known - 1, value) == 0;
}
