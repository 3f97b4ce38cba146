#include "preload/threads/jvm/methods.h"

/* The table is in no particular order. */
static uint32_t line_of(jvmti_env *jvmti, struct java_frame frame)
{
    struct java_line *lines = NULL, best = {-1, 0};
    int32_t count = 0;
    if (JVMTI_GET_LINE_NUMBER_TABLE(jvmti)(jvmti, frame.method, &count, &lines) != 0)
        return 0;
    const int64_t location = frame.location > 0 ? frame.location : 0;
    for (int32_t i = 0; i < count; i++)
        if (lines[i].start_location <= location && lines[i].start_location > best.start_location)
            best = lines[i];
    JVMTI_DEALLOCATE(jvmti)(jvmti, lines);
    return (uint32_t)best.line;
}

bool java_place_find(jvmti_env *jvmti, jni_env *jni, struct java_frame frame,
                     struct java_place *place)
{
    java_object class = NULL;
    if (JVMTI_GET_METHOD_DECLARING_CLASS(jvmti)(jvmti, frame.method, &class) != 0)
        return false;
    char *signature = NULL, *method = NULL, *file = NULL;
    const bool is_known =
        JVMTI_GET_CLASS_SIGNATURE(jvmti)(jvmti, class, &signature, NULL) == 0 &&
        JVMTI_GET_METHOD_NAME(jvmti)(jvmti, frame.method, &method, NULL, NULL) == 0;
    if (is_known) {
        JVMTI_GET_SOURCE_FILE_NAME(jvmti)(jvmti, class, &file);
        java_place_name(place, signature + (signature[0] == 'L'), method, file);
        place->line = line_of(jvmti, frame);
    }
    JVMTI_DEALLOCATE(jvmti)(jvmti, file);
    JVMTI_DEALLOCATE(jvmti)(jvmti, method);
    JVMTI_DEALLOCATE(jvmti)(jvmti, signature);
    JNI_DELETE_LOCAL_REF(jni)(jni, class);
    return is_known;
}
