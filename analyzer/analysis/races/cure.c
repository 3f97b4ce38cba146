/* Chooses the usual cure for a race, from who made the two accesses and what their lines do. */
#include <string.h>

#include "analysis/races/races.h"
#include "analysis/races/statement.h"

static bool is_same_place(const ember_site_info *a, const ember_site_info *b)
{
    return a->line == b->line && strcmp(a->file, b->file) == 0;
}

static bool is_workshare(enum strand_kind kind)
{
    return kind == STRAND_REGION || kind == STRAND_CHUNK;
}

/* What the line of a write does, without its target. */
static struct statement written_by(const struct race_access *access)
{
    struct statement statement = statement_read(access->is_write ? access->statement : NULL);
    g_clear_pointer(&statement.target, g_free);
    return statement;
}

/* Whether the race's first line has each strand assign the variable, before any line reads it. */
static bool is_scratch(const struct race *race, const GPtrArray *races)
{
    const ember_site_info *const assignment = &race->first.stack.place;
    if (race->variable == NULL || written_by(&race->first).kind != STATEMENT_ASSIGNS)
        return false;
    bool is_overwritten = false, is_read_before = false;
    for (guint i = 0; i < races->len; i++) {
        const struct race *const other = races->pdata[i];
        if (g_strcmp0(other->variable, race->variable) != 0 ||
            !is_same_place(&other->second.stack.place, assignment))
            continue;
        if (is_same_place(&other->first.stack.place, assignment))
            is_overwritten |= other->second.is_write;
        else
            is_read_before |= !other->first.is_write;
    }
    return is_overwritten && !is_read_before;
}

/* Whether `child` is a task or a thread that the strand of `parent` had spawned and not awaited. */
static bool is_unawaited(const struct race_access *child, const struct race_access *parent)
{
    if (child->kind != STRAND_OPENMP_TASK && child->kind != STRAND_API_TASK &&
        child->kind != STRAND_THREAD)
        return false;
    if (parent->kind != child->kind)
        return parent->kind < child->kind;
    return parent->is_in_own_frame && !child->is_in_own_frame;
}

static enum cure cure_of(const struct race *race, const GPtrArray *races)
{
    const struct race_access *const a = &race->first, *const b = &race->second;
    if (a->is_atomic != b->is_atomic)
        return CURE_BOTH_ATOMIC;
    if (a->is_locked != b->is_locked)
        return CURE_TAKE_LOCK;
    if (a->is_locked)
        return CURE_SAME_LOCK;

    const bool is_in_team = is_workshare(a->kind) && is_workshare(b->kind);
    if (written_by(a).kind == STATEMENT_UPDATES && b->is_write &&
        is_same_place(&a->stack.place, &b->stack.place))
        return is_in_team && !race->has_many_addresses && race->variable != NULL &&
                       race->reduction != NULL
                   ? CURE_REDUCTION
                   : CURE_LOCK_OR_ATOMIC;
    if (is_in_team)
        return is_scratch(race, races) ? CURE_PRIVATE : CURE_UNKNOWN;
    if (a->is_unawaited || b->is_unawaited)
        return (a->is_unawaited ? a : b)->kind == STRAND_OPENMP_TASK ? CURE_TASKWAIT : CURE_JOIN;
    const bool are_unlike =
        !is_same_place(&a->spawn, &b->spawn) && !is_same_place(&a->stack.place, &b->stack.place);
    return a->kind == STRAND_OPENMP_TASK && b->kind == a->kind && are_unlike ? CURE_DEPEND
                                                                             : CURE_UNKNOWN;
}

void race_find_cure(struct race *race, const GPtrArray *races)
{
    race->first.is_unawaited = is_unawaited(&race->first, &race->second);
    race->second.is_unawaited = is_unawaited(&race->second, &race->first);
    race->reduction = written_by(&race->first).reduction;
    race->cure = cure_of(race, races);
}
