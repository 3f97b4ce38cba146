emberline(1)

# NAME

emberline - find out why a parallel program is not faster

# SYNOPSIS

*emberline* _COMMAND_ [_OPTION_...] [_ARGUMENT_...]

*emberline* *--help* | *--version*

# DESCRIPTION

Emberline records what each thread and task of a program does. From the trace it
reports where the cores' time went, which line to change, and what that would
gain. It records unchanged programs that use OpenMP, pthreads or MPI, and any
program that calls *emberline*(3).

A _TRACE_ is a recorded .ember file, a GHC .eventlog, or the text that *dump*
prints. They are told apart by their content, and *-* is standard input.

# COMMANDS

@COMMANDS@

# ENVIRONMENT

These control a program that links the library, or that runs under *record*. A
bad value gets one line on standard error, and the program runs on.

*EMBERLINE_TRACE*=_FILE_
	Record to _FILE_, in which *%p*, *%h* and *%r* stand for the process id, the
	host and the MPI rank. Without it, nothing is recorded.

*EMBERLINE_EVENTS*=_CLASS_,...
	Record only these classes of event, such as *tasks,gc*.

*EMBERLINE_BUFFER*=_SIZE_
	The most that each thread's ring may grow to; *4M* by default.

*EMBERLINE_WHEN_FULL*=*wait*|*drop*
	With *wait*, the default, a thread whose ring is full stalls, and the stall
	is recorded. With *drop*, its events are lost, and counted.

*EMBERLINE_KEEP*=_TIME_|_SIZE_
	Keep only the latest part of the run, such as *10s* or *64M*.

*EMBERLINE_SAMPLES*=_RATE_|*off*
	How many call stacks *emberline record* takes a second from each running
	thread. The default is 99.

*EMBERLINE_SCHEDULER*=*switches*|*totals*
	Record each time that a thread gets or loses a CPU, or only sample its CPU
	time.

*EMBERLINE_CLOCK*=*auto*|*monotonic*
	With *auto*, the default, events are stamped with the processor's counter
	wherever the kernel trusts it.

These control the command itself.

*NO_COLOR*
	Turns off bold and coloured text.

*XDG_CACHE_HOME*
	Indexes of large traces go in its folder _emberline_, which is safe to
	delete.

# EXIT STATUS

0 when the command is done, 1 when it failed, and 2 for wrong usage. *record*
passes on the status of the program.

On a damaged or cut-off trace, a command reports what is sound, warns on standard
error, and exits with 0. *check* exits with 1.

# EXAMPLES

Record a program, and ask why it is not faster:

```
emberline record -o before.ember -- ./program
emberline explain before.ember
```

Change the line that it names, and measure the gain:

```
emberline record -o after.ember -- ./program
emberline compare before.ember after.ember
```

# SEE ALSO

*emberline*(3), and the manual in the _docs_ folder of the source.
