emberline(3)

# NAME

emberline - record what the threads and tasks of a program do

# SYNOPSIS

```
#include <emberline.h>

cc program.c $(pkg-config --cflags --libs emberline)
```

# DESCRIPTION

There is no set-up call. Events are recorded when *EMBERLINE_TRACE* names a file,
or under *emberline-record*(1). Otherwise a call is a load and a branch, and with
*-DEMBER_DISABLE* it is compiled away.

Any thread may make any call, and none changes _errno_. Each is inline, and also
a plain function of the library for other languages. _emberline.hpp_ adds scope
guards for C++.

## Sites

A site is a name, a file and a line. A runtime takes one from its caller, so that
reports name the program's line and not the runtime's.

ember_site *EMBER_SITE*("name")
	This line.

ember_site *ember_site_new*(const char \*name, const char \*file, uint32_t line)
	Any line. The strings are copied.

## Tasks

ember_task *ember_task_spawn*(ember_site), *EMBER_SPAWN*("name")
	A spark: a task that any thread may start. Returns 0 when not recording.

ember_task *ember_task_create*(ember_site)
	A task that is not a spark, such as a program's root.

*ember_task_run*(ember_task)
	Starts or resumes it on this thread. What ran here resumes when it stops.

*ember_task_claim*(ember_task)
	The same, by a thread that needed the result before anyone had started the
	spark, which has then fizzled.

*ember_task_suspend*(ember_task, ember_reason)
	It leaves this thread, and may resume on any.

*ember_task_done*(ember_task)
	It has ended.

*ember_task_discard*(ember_task, ember_fate)
	It will never run: *EMBER_FIZZLED*, *EMBER_DUD*, *EMBER_OVERFLOWED* or
	*EMBER_GCD*.

## Edges

*ember_task_depend*(ember_task before, ember_task after, uint64_t bytes)
	_after_ cannot start until _before_ is done, and receives _bytes_ from it.

*ember_task_join*(ember_task, uint64_t bytes)
	What runs here goes on only because that task is done. Call it when the wait
	is over.

*ember_post*(uint64_t key, uint64_t bytes), *ember_await*(uint64_t key)
	What follows an await comes after what preceded each post of its key.

## Threads

*ember_thread_name*(const char \*)
	Names this thread in reports.

*ember_worker_begin*(), *ember_worker_end*()
	Between them, time outside tasks, waits, idling and collections is scheduler
	overhead.

*ember_wait_begin*(ember_reason), *ember_wait_end*()
	The thread waits, asleep or spinning: *EMBER_JOIN*, *EMBER_BARRIER*,
	*EMBER_LOCK*, *EMBER_CONDITION*, *EMBER_IO*, *EMBER_YIELD*, *EMBER_SLEEP* or
	*EMBER_MESSAGE*.

*ember_wait_on*(ember_reason, uint64_t object, ember_site), *EMBER_WAIT_ON*(reason, object)
	Begins a wait, and says for what and where.

*ember_idle_begin*(), *ember_idle_end*()
	The thread has nothing to do.

*ember_gc_begin*(uint32_t generation, ember_scope), *ember_gc_end*()
	A collection, which stops every thread (*EMBER_WORLD*) or this one
	(*EMBER_THREAD*).

## Labels

*ember_span_begin*(ember_site), *EMBER_SPAN_BEGIN*("name"), *ember_span_end*()
	A labelled interval of one thread. Spans nest.

*ember_counter*(ember_site, int64_t), *EMBER_COUNTER*("name", value)
	A value to plot.

*ember_mark*(const char \*)
	A moment, by which a range can be chosen. The text is copied.

## Races

*ember_unchecked_begin*(), *ember_unchecked_end*()
	*emberline races* leaves out what the task does between these, such as a
	scheduler's work on its queues. They nest.

*ember_memory_reused*(const void \*start, uint64_t bytes)
	Tells *emberline races* that an allocator has handed out this memory again.

## The recorder

bool *ember_enabled*()
	Whether anything is being recorded.

*ember_flush*()
	Returns once all events recorded before it are in the file.

# EXAMPLES

A thread pool needs a call where a job is queued, two around the job, and one
where its result is taken:

```
job->task = EMBER_SPAWN("resize");

ember_task_run(job->task);
job->function(job);
ember_task_done(job->task);

ember_task_join(job->task, sizeof job->result);
```

# SEE ALSO

*emberline*(1), which lists the environment variables.
