#include "preload/threads/jvm/agent.h"

#include <dlfcn.h>
#include <string.h>

#include "preload/imports.h"
#include "preload/threads/jvm/flags.h"
#include "preload/threads/jvm/java_wait.h"
#include "preload/threads/jvm/park.h"
#include "preload/threads/wait.h"

typedef int32_t vm_creator(java_vm **vm, jni_env **jni, void *arguments);

REAL_EXPORT extern void JLI_Launch(void) __attribute__((weak));
REAL_EXPORT extern vm_creator JNI_CreateJavaVM __attribute__((weak));

static vm_creator *real_create;

/* These two run on the JVM's own thread while the world is stopped, and may not call the JVM. */
static void on_collection_start(jvmti_env *jvmti)
{
    (void)jvmti;
    EMBER_EMIT(GC_BEGIN, 0, EMBER_SCOPE_WORLD);
}

static void on_collection_finish(jvmti_env *jvmti)
{
    (void)jvmti;
    ember_gc_end();
}

/* A virtual thread that blocks can leave its carrier to other work, and go on with another. */
static bool is_followed(jni_env *jni, java_object thread)
{
    return wait_recording() && (JNI_GET_VERSION(jni)(jni) < JNI_VERSION_21 ||
                                JNI_IS_VIRTUAL_THREAD(jni)(jni, thread) == 0);
}

/* A local reference points at the object's address. Its hash code would be a better name, but to
 * ask for one changes those that the program gets later. */
static uint64_t address_of(java_object object)
{
    enum { TAG_BITS = 7 };
    return object != NULL ? *(const uintptr_t *)((uintptr_t)object & ~(uintptr_t)TAG_BITS) : 0;
}

/* The whole of the entry is a wait, since the thread spins between its sleeps. */
static void on_contended_enter(jvmti_env *jvmti, jni_env *jni, java_object thread,
                               java_object monitor)
{
    if (!is_followed(jni, thread) || !wait_is_wanted())
        return;
    ember_wait_on(EMBER_LOCK, address_of(monitor), java_wait_describe(jvmti, jni, true).site);
    self->is_entering_monitor = true;
}

static void on_contended_entered(jvmti_env *jvmti, jni_env *jni, java_object thread,
                                 java_object monitor)
{
    (void)jvmti, (void)jni, (void)thread, (void)monitor;
    if (self_exists() && self->is_entering_monitor) {
        self->is_entering_monitor = false;
        ember_wait_end();
    }
}

/* Object.wait() ends in pthread_cond_wait(), whose wrapper also sees who wakes the thread. So this
 * only gives that wait its label. */
static void on_wait(jvmti_env *jvmti, jni_env *jni, java_object thread, java_object monitor,
                    int64_t timeout_ms)
{
    (void)monitor, (void)timeout_ms;
    if (is_followed(jni, thread))
        self->label = java_wait_describe(jvmti, jni, false);
}

static void on_waited(jvmti_env *jvmti, jni_env *jni, java_object thread, java_object monitor,
                      uint8_t timed_out)
{
    (void)jvmti, (void)jni, (void)thread, (void)monitor, (void)timed_out;
    if (self_exists())
        self->label = (struct wait_label){0};
}

static bool follow_waits(jvmti_env *jvmti)
{
    jvmti_add_capability(jvmti, JVMTI_CAN_GET_SOURCE_FILE_NAME);
    jvmti_add_capability(jvmti, JVMTI_CAN_GET_LINE_NUMBERS);
    return jvmti_add_capability(jvmti, JVMTI_CAN_GENERATE_MONITOR_EVENTS) &&
           jvmti_notify(jvmti, JVMTI_MONITOR_WAITED, true) &&
           jvmti_notify(jvmti, JVMTI_MONITOR_WAIT, true) &&
           jvmti_notify(jvmti, JVMTI_MONITOR_CONTENDED_ENTERED, true) &&
           jvmti_notify(jvmti, JVMTI_MONITOR_CONTENDED_ENTER, true) && park_follow(jvmti);
}

static void attach(java_vm *vm)
{
#define CALLBACK(event, function) [(event)-JVMTI_FIRST_EVENT] = (void (*)(void))(function)
    static void (*const callbacks[])(void) = {
        CALLBACK(JVMTI_CLASS_PREPARE, park_on_class_prepare),
        CALLBACK(JVMTI_NATIVE_METHOD_BIND, park_on_native_bind),
        CALLBACK(JVMTI_MONITOR_WAIT, on_wait),
        CALLBACK(JVMTI_MONITOR_WAITED, on_waited),
        CALLBACK(JVMTI_MONITOR_CONTENDED_ENTER, on_contended_enter),
        CALLBACK(JVMTI_MONITOR_CONTENDED_ENTERED, on_contended_entered),
        CALLBACK(JVMTI_GARBAGE_COLLECTION_START, on_collection_start),
        CALLBACK(JVMTI_GARBAGE_COLLECTION_FINISH, on_collection_finish),
    };
#undef CALLBACK
    jvmti_env *jvmti = NULL;
    ember_emit_info("runtime", "JVM");
    ember_emit_info("collector", "present");
    if (VM_GET_ENV(vm)(vm, &jvmti, JVMTI_VERSION_1) != 0 ||
        JVMTI_SET_EVENT_CALLBACKS(jvmti)(jvmti, callbacks, sizeof callbacks) != 0)
        return;
    /* Otherwise the compilers note the lines only of calls and safepoints, and `record` could not
     * place a sample between them. JVMTI's CompiledMethodLoad event does the same, for more time.
     */
    jvm_flag_turn_on(jvmti, "DebugNonSafepoints");
    if (jvmti_add_capability(jvmti, JVMTI_CAN_GENERATE_GARBAGE_COLLECTION_EVENTS) &&
        jvmti_notify(jvmti, JVMTI_GARBAGE_COLLECTION_FINISH, true) &&
        jvmti_notify(jvmti, JVMTI_GARBAGE_COLLECTION_START, true))
        ember_emit_info("capabilities", "collections");
    if (ember_wants(EMBER_CLASS_WAITS) && !follow_waits(jvmti))
        ember_emit_unseen("This JVM does not tell waits for its locks from other waits.",
                          "Use a JVM that is built on HotSpot.");
}

static int32_t create_vm(java_vm **vm, jni_env **jni, void *arguments)
{
    const int32_t result = real_create(vm, jni, arguments);
    if (result == 0)
        attach(*vm);
    return result;
}

/* The launcher opens the JVM's library, and looks up its functions by that handle. */
static void *launchers_dlsym(void *library, const char *name)
{
    void *const found = dlsym(library, name);
    if (found == NULL || strcmp(name, "JNI_CreateJavaVM") != 0)
        return found;
    real_create = (vm_creator *)found;
    return (void *)create_vm;
}

static void *choose_import(const struct import *import, void *user)
{
    (void)user;
    return strcmp(import->name, "dlsym") == 0 ? (void *)launchers_dlsym : NULL;
}

void jvm_attach_if_linked(void)
{
    struct dl_phdr_info launcher;
    if (JLI_Launch != NULL && module_at((const void *)JLI_Launch, &launcher)) {
        imports_redirect_in(&launcher, choose_import, NULL);
    } else if (JNI_CreateJavaVM != NULL) {
        real_create = JNI_CreateJavaVM;
        imports_redirect("JNI_CreateJavaVM", (void *)create_vm);
    }
}
