/*
 * The native methods of io.megatrace.annotate.Library. They need one function of the JVM's, whose
 * place in the table the JNI specification fixes, so no JDK header is included.
 */
#include "annotate/annotate.h"

enum { GET_BYTE_ARRAY_REGION = 200 };

struct jni_functions;
typedef const struct jni_functions *jni_env;

struct jni_functions {
  void *before[GET_BYTE_ARRAY_REGION];
  void (*get_byte_array_region)(jni_env *env, void *array, int32_t start, int32_t length,
                                char *into);
};

/* One byte past the limit shows whether the cut falls inside a character. */
typedef char text_buffer[MEGATRACE_TEXT_LIMIT + 2];

static const struct megatrace_api *_Atomic api;

static const char *copy_text(jni_env *env, void *array, int32_t length, text_buffer into) {
  int32_t taken = length > MEGATRACE_TEXT_LIMIT ? MEGATRACE_TEXT_LIMIT + 1 : length;
  (*env)->get_byte_array_region(env, array, 0, taken, into);
  into[taken] = '\0';
  return into;
}

#define NATIVE(result, method, ...)                                          \
  MT_EXPORT result Java_io_megatrace_annotate_Library_##method(__VA_ARGS__); \
  result Java_io_megatrace_annotate_Library_##method(__VA_ARGS__)
#define CALLER __attribute__((unused)) jni_env *env, __attribute__((unused)) void *library

/* The others are called only after this has returned true. */
NATIVE(uint8_t, connect, CALLER, int32_t version) {
  api = megatrace_annotations(version);
  return api != NULL;
}

NATIVE(int64_t, begin, CALLER, int32_t kind, int64_t parent, void *name, int32_t length,
       int32_t seq_num, int32_t peer) {
  text_buffer text;
  return (int64_t)api->begin(kind, (uint64_t)parent, copy_text(env, name, length, text), seq_num,
                             peer);
}

NATIVE(void, meta, CALLER, int64_t id, void *key, int32_t key_length, void *value,
       int32_t value_length) {
  text_buffer key_text;
  text_buffer value_text;
  api->meta((uint64_t)id, copy_text(env, key, key_length, key_text),
            copy_text(env, value, value_length, value_text));
}

NATIVE(void, end, CALLER, int64_t id) {
  api->end((uint64_t)id);
}

NATIVE(void, warnUnknown, CALLER, void *name, int32_t length, int32_t seq_num) {
  text_buffer text;
  api->warn_unknown(copy_text(env, name, length, text), seq_num);
}

NATIVE(void, warnTooMany, CALLER, void *name, int32_t length) {
  text_buffer text;
  api->warn_too_many(copy_text(env, name, length, text));
}
