/* Scope guards over <emberline.h>, for C++11 and later. A guard ends what it began when its scope
 * is left, by an exception too. It must end on the thread where it began, so a coroutine must not
 * hold one while it is suspended. -DEMBER_DISABLE compiles the guards away. */
#ifndef EMBERLINE_HPP
#define EMBERLINE_HPP

#include <emberline.h>

#if __cplusplus >= 202002L
#define EMBER_MUST_NAME_ [[nodiscard("a guard without a name ends at once")]]
#else
#define EMBER_MUST_NAME_
#endif

namespace ember
{

/* Keeps the two kinds of guard apart, in a program that disables only some of its files. */
#ifdef EMBER_DISABLE
inline namespace disabled
#else
inline namespace enabled
#endif
{

namespace detail
{
struct pinned {
    pinned() = default;
    pinned(const pinned &) = delete;
    pinned &operator=(const pinned &) = delete;
};
} // namespace detail

/* A labelled interval. */
struct span_scope : private detail::pinned {
    EMBER_MUST_NAME_ explicit span_scope(ember_site site) noexcept
    {
        ember_span_begin(site);
    }
    ~span_scope()
    {
        ember_span_end();
    }
};

/* Says that a task's spark has fizzled: this thread needed its result before anyone started it. */
enum claim_t { claim };

/* Runs a task here, and ends it. */
class task_scope : private detail::pinned
{
  public:
    EMBER_MUST_NAME_ explicit task_scope(ember_task task) noexcept : task_(task)
    {
        ember_task_run(task);
    }
    EMBER_MUST_NAME_ task_scope(ember_task task, claim_t) noexcept : task_(task)
    {
        ember_task_claim(task);
    }
    ~task_scope()
    {
        ember_task_done(unchecked_task());
    }

  private:
    /* The member was set outside the task, which `emberline races` would take for a race. */
    __attribute__((no_sanitize_thread)) ember_task unchecked_task() const noexcept
    {
        return task_;
    }

    const ember_task task_;
};

/* The thread waits, for `object` if that is not null. */
struct wait_scope : private detail::pinned {
    EMBER_MUST_NAME_ explicit wait_scope(ember_reason reason, const volatile void *object = nullptr,
                                         ember_site site = 0) noexcept
    {
        ember_wait_on(reason, reinterpret_cast<uintptr_t>(object), site);
    }
    ~wait_scope()
    {
        ember_wait_end();
    }
};

/* The thread has nothing to do. */
struct idle_scope : private detail::pinned {
    EMBER_MUST_NAME_ idle_scope() noexcept
    {
        ember_idle_begin();
    }
    ~idle_scope()
    {
        ember_idle_end();
    }
};

/* The thread is a worker. */
struct worker_scope : private detail::pinned {
    EMBER_MUST_NAME_ worker_scope() noexcept
    {
        ember_worker_begin();
    }
    ~worker_scope()
    {
        ember_worker_end();
    }
};

} // namespace disabled or enabled
} // namespace ember

#define EMBER_PASTE_(a, b) a##b
#define EMBER_GUARD_(number) EMBER_PASTE_(ember_guard_, number)

/* Guards for the rest of the block, with this line as their site. */
#define EMBER_SCOPED_SPAN(name)                                                                    \
    const ::ember::span_scope EMBER_GUARD_(__COUNTER__)(EMBER_SITE(name))
#define EMBER_SCOPED_WAIT(reason, object)                                                          \
    const ::ember::wait_scope EMBER_GUARD_(__COUNTER__)(reason, object, EMBER_SITE(""))

#endif
