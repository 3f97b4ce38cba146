/* Tasks that have left their thread. One that waits claims a core as a thread would; one that only
 * gave way is ready, and goes on with its piece when it runs again. */
#include "analysis/explain/sweep.h"

struct parked {
    uint64_t id;
    uint32_t process;
    struct claim claim;
    struct booking booking;
    bool interrupted;
    struct piece piece;
};

static guint hash_parked(const void *key)
{
    const struct parked *parked = key;
    return g_int64_hash(&parked->id) * 31 + parked->process;
}

static gboolean equal_parked(const void *left, const void *right)
{
    const struct parked *a = left, *b = right;
    return a->id == b->id && a->process == b->process;
}

GHashTable *parked_table_create(void)
{
    return g_hash_table_new_full(hash_parked, equal_parked, g_free, NULL);
}

static struct parked *find(const struct sweep *sweep, uint32_t process, uint64_t id)
{
    return g_hash_table_lookup(sweep->parked, &(struct parked){.id = id, .process = process});
}

/* A language's own threads wait on each other in place of a join, and its runtime keeps some that
 * sleep for ever, so they say little about an idle core while anything else goes on. */
static enum claim_kind claim_of(const struct task *task, uint64_t reason, enum claim_kind of_thread)
{
    if (task->role != EMBER_ROLE_TASK)
        return reason == EMBER_REASON_IO || reason == EMBER_REASON_SLEEP ? CLAIM_BACKGROUND
                                                                         : CLAIM_NONE;
    return of_thread == CLAIM_LOOKING ? CLAIM_NONE : of_thread;
}

void parked_add(struct sweep *sweep, const struct seat *seat, const struct task *task,
                uint64_t reason, const struct piece *piece)
{
    parked_remove(sweep, NULL, task->process, task->id);
    const struct stance stance = stance_of_reason(reason);
    struct parked *parked = g_new(struct parked, 1);
    *parked = (struct parked){
        .id = task->id,
        .process = task->process,
        .booking = {.loss = stance.loss,
                    .site = task->site,
                    .thread = seat->thread,
                    .times = 1,
                    .when.from_ns = sweep->meter.now_ns},
        .interrupted = reason_gives_way(reason) || reason == EMBER_REASON_FOREIGN_CALL,
        .piece = *piece,
    };
    g_hash_table_add(sweep->parked, parked);
    if (reason_gives_way(reason))
        pool_add(&sweep->pool, task->process, task->id, false);
    else
        meter_claim(&sweep->meter, &parked->claim, claim_of(task, reason, stance.claim),
                    WHOLE_CORE);
}

static void end_claim(struct sweep *sweep, struct parked *parked)
{
    const struct charge charge = meter_read(&sweep->meter, &parked->claim);
    meter_claim(&sweep->meter, &parked->claim, CLAIM_NONE, 0);
    if (charge.cores_ns <= 0)
        return;
    parked->booking.lost_ns = charge.cores_ns;
    parked->booking.gain_ns = charge.gain_ns;
    parked->booking.when = sweep_since(sweep, parked->booking.when.from_ns);
    ledger_book(sweep->ledger, &parked->booking);
}

void parked_wake(struct sweep *sweep, uint32_t process, uint64_t id)
{
    struct parked *parked = find(sweep, process, id);
    if (parked == NULL)
        return;
    end_claim(sweep, parked);
    pool_add(&sweep->pool, process, id, false);
}

void parked_remove(struct sweep *sweep, struct seat *seat, uint32_t process, uint64_t id)
{
    struct parked *parked = find(sweep, process, id);
    if (parked == NULL)
        return;
    end_claim(sweep, parked);
    if (seat != NULL && parked->interrupted) {
        seat->runner.piece = parked->piece;
        seat->runner.piece.owed = (struct slack){0};
        seat->runner.piece.resumed = true;
    }
    g_hash_table_remove(sweep->parked, parked);
}

void parked_remove_all(struct sweep *sweep)
{
    GHashTableIter iter;
    void *parked = NULL;
    g_hash_table_iter_init(&iter, sweep->parked);
    while (g_hash_table_iter_next(&iter, &parked, NULL))
        end_claim(sweep, parked);
    g_hash_table_remove_all(sweep->parked);
}
