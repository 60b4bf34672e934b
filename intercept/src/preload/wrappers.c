/*
 * Expands functions.def into the exported wrappers. Each export is one jump through a pointer: to
 * its traced version, or straight to NCCL once tracing is known to be off and all callers
 * share one NCCL.
 */
#include "base/log.h"
#include "core/recorder.h"
#include "preload/async_errors.h"
#include "preload/calls.h"
#include "preload/real.h"

// clang-format off
#define FUNCTION(name, ...) name##_index,
enum {
#include "preload/each_function.def"
};
#undef FUNCTION

/* A return type is its C type, what stands in when NCCL lacks the function, and the result to record.
 * A void function is declared to return an int, which its callers never look at. */
#define RESULT_TYPE int
#define RESULT_MISSING MT_SYSTEM_ERROR
#define RESULT_RECORDED(value) (value)
#define INT_TYPE int
#define INT_MISSING MT_UNKNOWN
#define INT_RECORDED(value) MT_SUCCESS
#define NOTHING_TYPE int
#define NOTHING_MISSING 0
#define NOTHING_RECORDED(value) MT_SUCCESS
#define TEXT_TYPE const char *
#define TEXT_MISSING "NCCL is not loaded"
#define TEXT_RECORDED(value) MT_SUCCESS
#define TEAM_TYPE struct mt_team
#define TEAM_MISSING (struct mt_team){0, 0, 0}
#define TEAM_RECORDED(value) MT_SUCCESS

#define PARAMETERS(...) MT_LISTED(MT_PARAMETER, __VA_ARGS__)
#define NAMES(...) MT_LISTED(MT_NAME, __VA_ARGS__)

/* Defines the export, and opens the definition of its traced version. */
#define WRAPPER(name, returns, ...)                                                       \
  typedef returns##_TYPE name##_type(PARAMETERS(__VA_ARGS__));                            \
  static name##_type name##_traced;                                                       \
  static _Atomic(name##_type *) name##_route = name##_traced;                             \
  static MT_HOT_DATA mt_bindings name##_real;                                             \
  MT_EXPORT __attribute__((hot)) name##_type name;                                        \
  returns##_TYPE name(PARAMETERS(__VA_ARGS__)) {                                          \
    return atomic_load_explicit(&name##_route, memory_order_relaxed)(NAMES(__VA_ARGS__)); \
  }                                                                                       \
  static returns##_TYPE name##_traced(PARAMETERS(__VA_ARGS__))

#define CALLER ((uintptr_t)__builtin_return_address(0))

#define NOTE_ARGUMENTS(...)                                                               \
  struct mt_arguments a = MT_NO_ARGUMENTS;                                                \
  MT_JOINED(MT_NOTE, __VA_ARGS__)

#define PREPARE(name, ...)                                                                \
  const struct mt_binding *binding = mt_real(&name##_real, #name, caller);                \
  name##_type *real = binding ? (name##_type *)binding->function : NULL;                  \
  if (MT_UNLIKELY(!mt_this_thread) && real && binding->length == MT_ALL_CALLERS &&        \
      mt_recorder_state() == MT_OFF) {                                                    \
    MT_STORE(name##_route, real);                                                         \
  }                                                                                       \
  NOTE_ARGUMENTS(__VA_ARGS__)                                                             \
  a.nccl = (uintptr_t)real;

#define FORWARD(name, returns, ...)                                                       \
  returns##_TYPE value = returns##_MISSING;                                               \
  if (MT_LIKELY(real)) {                                                                  \
    value = real(NAMES(__VA_ARGS__));                                                     \
  } else {                                                                                \
    static atomic_flag said = ATOMIC_FLAG_INIT;                                           \
    if (!atomic_flag_test_and_set(&said)) {                                               \
      mt_log_at(MT_ERROR, "functions.def", __LINE__, #name,                               \
                "Cannot find symbol " #name ": undefined symbol");                        \
    }                                                                                     \
  }

#define OPERATION(name, kind, flags, ...)                                                 \
  static MT_APART int name##_generally(PARAMETERS(__VA_ARGS__), uintptr_t caller);        \
  static MT_HOT int name##_traced(PARAMETERS(__VA_ARGS__));                               \
  WRAPPER(name, RESULT, __VA_ARGS__) {                                                    \
    uintptr_t caller = CALLER;                                                            \
    const struct mt_binding *binding = mt_real_newest(&name##_real, caller);              \
    struct mt_thread *thread = mt_this_thread;                                            \
    struct mt_operation operation;                                                        \
    NOTE_ARGUMENTS(__VA_ARGS__)                                                           \
    if (MT_UNLIKELY(!binding ||                                                           \
                    !mt_operation_enter_quickly(thread, &operation, kind, flags, &a))) {  \
      return name##_generally(NAMES(__VA_ARGS__), caller);                                \
    }                                                                                     \
    int value = ((name##_type *)binding->function)(NAMES(__VA_ARGS__));                   \
    mt_operation_leave_quickly(thread, &operation, value);                                \
    return value;                                                                         \
  }                                                                                       \
  static int name##_generally(PARAMETERS(__VA_ARGS__), uintptr_t caller) {                \
    PREPARE(name, __VA_ARGS__)                                                            \
    struct mt_operation operation;                                                        \
    struct mt_thread *thread = mt_enter();                                                \
    if (thread) mt_operation_enter(thread, &operation, kind, flags, &a);                  \
    FORWARD(name, RESULT, __VA_ARGS__)                                                    \
    if (thread) mt_operation_leave(thread, value);                                        \
    return value;                                                                         \
  }

#define FRAMED(name, returns, enter, detail, leave, ...)                                  \
  WRAPPER(name, returns, __VA_ARGS__) {                                                   \
    uintptr_t caller = CALLER;                                                            \
    PREPARE(name, __VA_ARGS__)                                                            \
    struct mt_frame frame = {.call = {name##_index,                                       \
                                      sizeof("" MT_JOINED(MT_SIGNATURE, __VA_ARGS__)) - 1, \
                                      {MT_LISTED(MT_VALUE, __VA_ARGS__)}}};               \
    enter(&frame, detail, &a);                                                            \
    FORWARD(name, returns, __VA_ARGS__)                                                   \
    leave(&frame, returns##_RECORDED(value));                                             \
    return value;                                                                         \
  }

#define GROUP(name, levels, ...) FRAMED(name, RESULT, mt_group_enter, levels, mt_group_leave, __VA_ARGS__)
#define CREATE(name, how, ...) FRAMED(name, RESULT, mt_create_enter, how, mt_create_leave, __VA_ARGS__)
#define END(name, how, ...) FRAMED(name, RESULT, mt_end_enter, how, mt_call_leave, __VA_ARGS__)
#define TRAFFIC(name, trait, ...) FRAMED(name, RESULT, mt_traffic_enter, trait, mt_call_leave, __VA_ARGS__)
#define QUERY(name, returns, ...) \
  FRAMED(name, returns, mt_call_enter, caller, mt_call_leave, __VA_ARGS__)
#define CALL(name, ...) QUERY(name, RESULT, __VA_ARGS__)

#ifdef MT_WRAP_EVERYTHING
#define LEAVE_POLL(frame, result) mt_call_leave(frame, result), mt_polled(&a, result)
#define POLL(name, ...) FRAMED(name, RESULT, mt_call_enter, caller, LEAVE_POLL, __VA_ARGS__)
#else
#define POLL(name, ...)                                                                   \
  static MT_APART int name##_generally(PARAMETERS(__VA_ARGS__), uintptr_t caller);        \
  static MT_HOT int name##_traced(PARAMETERS(__VA_ARGS__));                               \
  WRAPPER(name, RESULT, __VA_ARGS__) {                                                    \
    const struct mt_binding *binding = mt_real_known(&name##_real, CALLER);               \
    if (MT_UNLIKELY(!binding)) return name##_generally(NAMES(__VA_ARGS__), CALLER);       \
    NOTE_ARGUMENTS(__VA_ARGS__)                                                           \
    int value = ((name##_type *)binding->function)(NAMES(__VA_ARGS__));                   \
    a.nccl = (uintptr_t)binding->function;                                                \
    return mt_polled(&a, value);                                                          \
  }                                                                                       \
  static int name##_generally(PARAMETERS(__VA_ARGS__), uintptr_t caller) {                \
    PREPARE(name, __VA_ARGS__)                                                            \
    FORWARD(name, RESULT, __VA_ARGS__)                                                    \
    return mt_polled(&a, value);                                                          \
  }
#endif
// clang-format on

#include "preload/functions.def"
