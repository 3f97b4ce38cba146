/* Adds up weighted call stacks by function, by line and by chain of calls.
 *
 * An inlined function is a function like any other. Time is counted once for a function that is on
 * a stack several times. A graph never changes once made, and its strings are the trace's. */
#ifndef ANALYZER_ANALYSIS_PROFILE_CALLGRAPH_H
#define ANALYZER_ANALYSIS_PROFILE_CALLGRAPH_H

#include <emberline/reader.h>

#include "base/array.h"

/* What is laid over a stack. */
struct weight {
    int64_t time_ns;
    int64_t system_ns; /* the part of the time that was spent running in the kernel */
    uint64_t samples;  /* each wait counts as one */
    uint64_t faults;
};

/* The sums stop at their largest values. */
void weight_add(struct weight *sum, const struct weight *more);

struct weighted_stack {
    uint32_t stack; /* for ember_trace_stack(), or 0 */
    uint32_t site;  /* of a wait, to stand in as the one frame if the stack has none; or 0 */
    struct weight weight;
};

/* A function, or one line of a function. */
struct callgraph_symbol {
    const char *name, *file, *module; /* the name is never empty */
    uint32_t line;                    /* 0 if unknown. A function has that of its costliest line */
    uint32_t function;                /* an index in `functions`: its own, for a function */
    bool system;                      /* the system's or a runtime's code, and not the user's */
    /* No code, but the mark of frames that are missing: "(broken stack)", "(deeper calls)" for a
     * stack that was cut, or "(no stack)". */
    bool is_mark;

    struct weight self; /* while it was the innermost frame */
    int64_t total_ns;   /* while it was anywhere on the stack */
    int64_t charged_ns; /* while it was the innermost frame of the user's own code */
};

/* Whether a flat list should show it. A mark that only holds other frames is for trees. */
static inline bool callgraph_symbol_is_listed(const struct callgraph_symbol *symbol)
{
    return !symbol->is_mark || symbol->self.time_ns > 0 || symbol->self.faults > 0;
}

/* A chain of calls from a thread's start. Node 0 is the root, has no function, and holds all the
 * time. A stack that is not whole hangs under a mark. A parent comes before its children. */
struct callgraph_node {
    uint32_t function;                          /* an index in `functions` */
    uint32_t parent, first_child, next_sibling; /* 0 is none; siblings are in the order of names */
    uint32_t depth;                             /* 0 for the root */
    struct weight self;
    int64_t total_ns;
};

struct callgraph {
    /* Both have the largest self time first, and then the largest total. */
    EMBER_ARRAY(struct callgraph_symbol) functions, lines;
    EMBER_ARRAY(struct callgraph_node) nodes;
    struct weight total;
    struct weight broken, cut; /* of stacks that end so; `broken` includes those with no frames */
};

/* `stacks` holds `count` items that each start with a struct weighted_stack, and are `stride_bytes`
 * apart. The same stack may come many times. */
struct callgraph *callgraph_create(const ember_trace *trace, const void *stacks, size_t count,
                                   size_t stride_bytes);

#define NO_FUNCTION UINT32_MAX

/* The same graph with its chains the other way round: under each node are its callers. The top row
 * is each function's self time or, unless it is NO_FUNCTION, one function's total time. A node's
 * `self` is then the time with no further caller. The result has no `lines`. */
struct callgraph *callgraph_create_callers(const struct callgraph *graph, uint32_t function);

void callgraph_destroy(struct callgraph *graph);

/* The frame that a weighted stack is charged to: the innermost of the user's own, or else the
 * innermost. Its name is never empty. */
ember_frame_info weighted_stack_frame(const ember_trace *trace, const struct weighted_stack *stack);

/* For those who walk stacks themselves: what to call a function whose name may be empty, and the
 * mark that stands beyond the outermost frame of a stack that is not whole. */
const char *callgraph_function_name(const char *name);
ember_frame_info callgraph_unwind_mark(enum ember_unwind unwind);

#endif
