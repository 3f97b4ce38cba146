/* Records a Java virtual machine's collections and its waits, through its tool interface.
 *
 * An agent that is named in JAVA_TOOL_OPTIONS makes the JVM print a line, and one that is added to
 * its arguments can be seen by the program. So this one is no library of its own: it wraps
 * JNI_CreateJavaVM(), and asks the new JVM for a tool interface as any native code may. */
#ifndef EMBER_PRELOAD_THREADS_JVM_AGENT_H
#define EMBER_PRELOAD_THREADS_JVM_AGENT_H

/* Call it at start-up. It does nothing unless the program is a JDK's launcher or links a JVM. */
void jvm_attach_if_linked(void);

#endif
