/* The few parts of the JNI and of the JVM Tool Interface that the agent uses, so that it builds
 * without a JDK. Both specifications number their functions, and never change a number. */
#ifndef EMBER_PRELOAD_THREADS_JVM_JVMTI_H
#define EMBER_PRELOAD_THREADS_JVM_JVMTI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* JavaVM, JNIEnv and jvmtiEnv each start with a pointer to a table of functions. */
typedef void (*const *java_table)(void);
typedef struct {
    java_table functions;
} java_vm, jni_env, jvmti_env;

typedef struct java_object *java_object;
typedef struct java_method *java_method;

struct java_frame {
    java_method method;
    int64_t location; /* the index of a bytecode, or -1 in a native method */
};

struct java_line {
    int64_t start_location;
    int32_t line;
};

struct java_native {
    const char *name, *signature;
    void (*function)(void);
};

enum { JNI_VERSION_21 = 0x150000, JVMTI_VERSION_1 = 0x30010000 };

enum jvmti_capability {
    JVMTI_CAN_GET_SOURCE_FILE_NAME = 11,
    JVMTI_CAN_GET_LINE_NUMBERS = 12,
    JVMTI_CAN_GENERATE_MONITOR_EVENTS = 28,
    JVMTI_CAN_GENERATE_NATIVE_METHOD_BIND_EVENTS = 30,
    JVMTI_CAN_GENERATE_GARBAGE_COLLECTION_EVENTS = 31,
};

/* The table of callbacks is in the order of these numbers. */
enum jvmti_event {
    JVMTI_FIRST_EVENT = 50,
    JVMTI_CLASS_PREPARE = 56,
    JVMTI_NATIVE_METHOD_BIND = 67,
    JVMTI_MONITOR_WAIT = 73,
    JVMTI_MONITOR_WAITED = 74,
    JVMTI_MONITOR_CONTENDED_ENTER = 75,
    JVMTI_MONITOR_CONTENDED_ENTERED = 76,
    JVMTI_GARBAGE_COLLECTION_START = 81,
    JVMTI_GARBAGE_COLLECTION_FINISH = 82,
};

#define JAVA_FUNCTION(env, index, result, ...) ((result(*)(__VA_ARGS__))(env)->functions[index])

/* The tool interface counts its functions from 1. Each returns 0, or the number of an error. */
#define JVMTI_FUNCTION(env, number, ...)                                                           \
    JAVA_FUNCTION(env, (number)-1, int32_t, jvmti_env *, __VA_ARGS__)

/* Each of these is the function of the same name, as in JVMTI_DEALLOCATE(jvmti)(jvmti, text). */
/* clang-format off */
#define VM_GET_ENV(vm) JAVA_FUNCTION(vm, 6, int32_t, java_vm *, jvmti_env **, int32_t)

#define JNI_GET_VERSION(jni) JAVA_FUNCTION(jni, 4, int32_t, jni_env *)
#define JNI_FIND_CLASS(jni) JAVA_FUNCTION(jni, 6, java_object, jni_env *, const char *)
#define JNI_EXCEPTION_CLEAR(jni) JAVA_FUNCTION(jni, 17, void, jni_env *)
#define JNI_DELETE_LOCAL_REF(jni) JAVA_FUNCTION(jni, 23, void, jni_env *, java_object)
#define JNI_GET_STATIC_METHOD_ID(jni) \
    JAVA_FUNCTION(jni, 113, java_method, jni_env *, java_object, const char *, const char *)
#define JNI_CALL_STATIC_VOID_METHOD(jni) \
    JAVA_FUNCTION(jni, 141, void, jni_env *, java_object, java_method, ...)
#define JNI_REGISTER_NATIVES(jni) \
    JAVA_FUNCTION(jni, 215, int32_t, jni_env *, java_object, const struct java_native *, int32_t)
#define JNI_EXCEPTION_CHECK(jni) JAVA_FUNCTION(jni, 228, uint8_t, jni_env *)
#define JNI_IS_VIRTUAL_THREAD(jni) JAVA_FUNCTION(jni, 234, uint8_t, jni_env *, java_object)

#define JVMTI_SET_EVENT_NOTIFICATION_MODE(env) \
    JVMTI_FUNCTION(env, 2, int32_t, int32_t, java_object, ...)
#define JVMTI_DEALLOCATE(env) JVMTI_FUNCTION(env, 47, void *)
#define JVMTI_GET_CLASS_SIGNATURE(env) JVMTI_FUNCTION(env, 48, java_object, char **, char **)
#define JVMTI_GET_SOURCE_FILE_NAME(env) JVMTI_FUNCTION(env, 50, java_object, char **)
#define JVMTI_GET_CLASS_LOADER(env) JVMTI_FUNCTION(env, 57, java_object, java_object *)
#define JVMTI_GET_METHOD_NAME(env) JVMTI_FUNCTION(env, 64, java_method, char **, char **, char **)
#define JVMTI_GET_METHOD_DECLARING_CLASS(env) JVMTI_FUNCTION(env, 65, java_method, java_object *)
#define JVMTI_GET_LINE_NUMBER_TABLE(env) \
    JVMTI_FUNCTION(env, 70, java_method, int32_t *, struct java_line **)
#define JVMTI_GET_VERSION_NUMBER(env) JVMTI_FUNCTION(env, 88, int32_t *)
#define JVMTI_GET_STACK_TRACE(env) \
    JVMTI_FUNCTION(env, 104, java_object, int32_t, int32_t, struct java_frame *, int32_t *)
#define JVMTI_SET_EVENT_CALLBACKS(env) JVMTI_FUNCTION(env, 122, java_table, int32_t)
#define JVMTI_ADD_CAPABILITIES(env) JVMTI_FUNCTION(env, 142, const uint32_t *)
/* clang-format on */

static inline bool jvmti_add_capability(jvmti_env *jvmti, enum jvmti_capability capability)
{
    const uint32_t bits[4] = {1U << capability};
    return JVMTI_ADD_CAPABILITIES(jvmti)(jvmti, bits) == 0;
}

static inline bool jvmti_notify(jvmti_env *jvmti, enum jvmti_event event, bool is_wanted)
{
    return JVMTI_SET_EVENT_NOTIFICATION_MODE(jvmti)(jvmti, is_wanted, (int32_t)event, NULL) == 0;
}

#endif
