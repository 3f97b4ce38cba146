#include "preload/threads/jvm/park.h"

#include <string.h>

#include "preload/threads/jvm/java_wait.h"
#include "preload/threads/wait.h"

static jvmti_env *tool;
static thread_parker *_Atomic real_park;

/* The wait itself is recorded by the wrapper of pthread_cond_wait(). A park may end for no reason,
 * which this one does in the instant before the real function is known. */
static void park(jni_env *jni, java_object unsafe, uint8_t is_absolute, int64_t time)
{
    thread_parker *const real = real_park;
    if (real == NULL)
        return;
    if (wait_recording())
        self->label = java_wait_describe(tool, jni, false);
    real(jni, unsafe, is_absolute, time);
    if (self_exists())
        self->label = (struct wait_label){0};
}

static const struct java_native wrapper = {"park", "(ZJ)V", (void (*)(void))park};

void park_on_native_bind(jvmti_env *jvmti, jni_env *jni, java_object thread, java_method method,
                         thread_parker *address, thread_parker **new_address)
{
    (void)jni, (void)thread;
    char *name = NULL, *signature = NULL;
    if (JVMTI_GET_METHOD_NAME(jvmti)(jvmti, method, &name, &signature, NULL) != 0)
        return;
    if (real_park == NULL && strcmp(name, wrapper.name) == 0 &&
        strcmp(signature, wrapper.signature) == 0) {
        real_park = address;
        *new_address = park;
    }
    JVMTI_DEALLOCATE(jvmti)(jvmti, signature);
    JVMTI_DEALLOCATE(jvmti)(jvmti, name);
}

/* Binds park() to the wrapper, and then has Unsafe bind its own functions again. The JVM tells of
 * that change, which gives the real function away and lets the wrapper stay. */
static void wrap(jni_env *jni)
{
    java_object unsafe = JNI_FIND_CLASS(jni)(jni, "jdk/internal/misc/Unsafe");
    if (unsafe == NULL) {
        JNI_EXCEPTION_CLEAR(jni)(jni);
        unsafe = JNI_FIND_CLASS(jni)(jni, "sun/misc/Unsafe");
    }
    java_method bind = unsafe != NULL
                           ? JNI_GET_STATIC_METHOD_ID(jni)(jni, unsafe, "registerNatives", "()V")
                           : NULL;
    if (bind != NULL && JNI_REGISTER_NATIVES(jni)(jni, unsafe, &wrapper, 1) == 0) {
        jvmti_notify(tool, JVMTI_NATIVE_METHOD_BIND, true);
        JNI_CALL_STATIC_VOID_METHOD(jni)(jni, unsafe, bind);
        jvmti_notify(tool, JVMTI_NATIVE_METHOD_BIND, false);
    }
    JNI_EXCEPTION_CLEAR(jni)(jni);
    JNI_DELETE_LOCAL_REF(jni)(jni, unsafe);
    if (real_park == NULL)
        ember_emit_unseen("Waits for the locks of java.util.concurrent look like other waits.",
                          "Use a JVM that is built on HotSpot.");
}

static bool is_of_boot_loader(jni_env *jni, java_method method)
{
    java_object class = NULL, loader = NULL;
    if (JVMTI_GET_METHOD_DECLARING_CLASS(tool)(tool, method, &class) != 0)
        return false;
    const bool is_boot = JVMTI_GET_CLASS_LOADER(tool)(tool, class, &loader) == 0 && loader == NULL;
    JNI_DELETE_LOCAL_REF(jni)(jni, loader);
    JNI_DELETE_LOCAL_REF(jni)(jni, class);
    return is_boot;
}

/* HotSpot prints a warning when a platform class's methods are bound, unless it is the platform's
 * own code that is running, at least two calls deep. It is while the JVM loads the program. */
static bool is_in_platform_code(jni_env *jni)
{
    enum { LEAST_FRAMES = 3, MOST_FRAMES = 32 };
    struct java_frame frames[MOST_FRAMES];
    int32_t count = 0;
    bool is_inside = JVMTI_GET_STACK_TRACE(tool)(tool, NULL, 0, MOST_FRAMES, frames, &count) == 0 &&
                     count >= LEAST_FRAMES;
    for (int32_t i = 0; is_inside && i < count; i++)
        is_inside = is_of_boot_loader(jni, frames[i].method);
    return is_inside;
}

void park_on_class_prepare(jvmti_env *jvmti, jni_env *jni, java_object thread, java_object class)
{
    (void)thread, (void)class;
    static atomic_flag has_tried = ATOMIC_FLAG_INIT;
    if (JNI_EXCEPTION_CHECK(jni)(jni) != 0 || !is_in_platform_code(jni) ||
        atomic_flag_test_and_set(&has_tried))
        return;
    jvmti_notify(jvmti, JVMTI_CLASS_PREPARE, false);
    wrap(jni);
}

bool park_follow(jvmti_env *jvmti)
{
    tool = jvmti;
    return jvmti_add_capability(jvmti, JVMTI_CAN_GENERATE_NATIVE_METHOD_BIND_EVENTS) &&
           jvmti_notify(jvmti, JVMTI_CLASS_PREPARE, true);
}
