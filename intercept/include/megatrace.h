/*
 * Annotations: mark what the application is doing, beside its NCCL calls.
 *
 * There is nothing to link. The first tracer looks for libmegatrace.so, and unless it is there and
 * MEGATRACE_ANNOTATIONS or NCCL_CTRAN_ENABLE_PERFTRACE is set, every call below is one branch.
 *
 * Threads may share a tracer. A record is used by one thread at a time, and must not be copied
 * while it is open. Text is copied at once, up to MEGATRACE_TEXT_LIMIT bytes; NULL is empty.
 */
#ifndef MEGATRACE_H
#define MEGATRACE_H

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  MEGATRACE_TEXT_LIMIT = 1024,
  /* The most intervals that one record may have open. */
  MEGATRACE_OPEN_LIMIT = 4096,
  MEGATRACE_NO_PEER = -1
};

/* A tracer, record, point or interval, to attach metadata to. All zeros is one that is off. */
typedef struct megatrace_mark {
  const struct megatrace_api *api;
  uint64_t id;
} megatrace_mark;

/* A source of records, such as a training loop or a library. */
typedef struct megatrace_tracer {
  megatrace_mark mark;
} megatrace_tracer;

/* One execution of something, such as a step. It holds points and intervals. */
typedef struct megatrace_record {
  megatrace_mark mark;
  struct megatrace_intervals *open;
} megatrace_record;

/* From here to the next heading is the link to the library, not for direct use. */

enum { MEGATRACE_API_VERSION = 1 };
enum { MEGATRACE_TRACER, MEGATRACE_RECORD, MEGATRACE_INTERVAL, MEGATRACE_POINT };

/* Later versions only append. */
struct megatrace_api {
  uint64_t (*begin)(int kind, uint64_t parent, const char *name, int seq_num, int peer);
  void (*meta)(uint64_t id, const char *key, const char *value);
  void (*end)(uint64_t id);
  void (*warn_unknown)(const char *name, int seq_num);
  void (*warn_too_many)(const char *name);
  uint64_t (*interval_begin)(megatrace_record *record, const char *name, int seq_num, int peer);
  void (*interval_end)(megatrace_record *record, const char *name, int seq_num);
  void (*record_end)(megatrace_record *record);
};

#ifndef MEGATRACE_LIBRARY_BUILD

#define MEGATRACE_ON_(mark) __builtin_expect((mark).api != NULL, 0)

/*
 * A weak reference to the library itself would be fixed at zero in a program that is not PIE, so it
 * is looked up by name. These are weak so that no -ldl is needed.
 */
static void *megatrace_dlopen_(const char *, int) __attribute__((weakref("dlopen")));
static void *megatrace_dlsym_(void *, const char *) __attribute__((weakref("dlsym")));
static char *megatrace_dlerror_(void) __attribute__((weakref("dlerror")));

static inline void *megatrace_entry_in_(const char *file) {
  void *library = megatrace_dlopen_(file, RTLD_LAZY);
  void *entry = library ? megatrace_dlsym_(library, "megatrace_annotations") : NULL;
  if (!entry) megatrace_dlerror_();
  return entry;
}

static inline const struct megatrace_api *megatrace_find_(void) {
  const struct megatrace_api *(*annotations)(int);
  void *entry;
  if (!getenv("MEGATRACE_ANNOTATIONS") && !getenv("NCCL_CTRAN_ENABLE_PERFTRACE")) return NULL;
  if (!megatrace_dlopen_ || !megatrace_dlsym_ || !megatrace_dlerror_) return NULL;
  entry = megatrace_entry_in_(NULL);
  if (!entry) entry = megatrace_entry_in_("libmegatrace.so");
  if (!entry) return NULL;
  __builtin_memcpy(&annotations, &entry, sizeof entry);
  return annotations(MEGATRACE_API_VERSION);
}

static inline const struct megatrace_api *megatrace_api_(void) {
  static const struct megatrace_api not_looked_up = {NULL, NULL, NULL, NULL,
                                                     NULL, NULL, NULL, NULL};
  static const struct megatrace_api *known = &not_looked_up;
  const struct megatrace_api *api = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
  if (__builtin_expect(api != NULL, 0) && api == &not_looked_up) {
    api = megatrace_find_();
    __atomic_store_n(&known, api, __ATOMIC_RELEASE);
  }
  return api;
}

static inline megatrace_mark megatrace_begin_(megatrace_mark parent, int kind, const char *name,
                                              int seq_num, int peer) {
  if (MEGATRACE_ON_(parent)) parent.id = parent.api->begin(kind, parent.id, name, seq_num, peer);
  return parent;
}

/* The interface. */

/* Whether annotations are on. Ask before formatting costly text. */
static inline int megatrace_enabled(void) {
  return megatrace_api_() != NULL;
}

static inline megatrace_tracer megatrace_tracer_begin(const char *name) {
  megatrace_tracer tracer = {{megatrace_api_(), 0}};
  tracer.mark = megatrace_begin_(tracer.mark, MEGATRACE_TRACER, name, 0, MEGATRACE_NO_PEER);
  return tracer;
}

/* Ending it again does nothing. */
static inline void megatrace_tracer_end(megatrace_tracer *tracer) {
  if (MEGATRACE_ON_(tracer->mark)) {
    tracer->mark.api->end(tracer->mark.id);
    tracer->mark.api = NULL;
  }
}

static inline megatrace_record megatrace_record_begin(const megatrace_tracer *tracer,
                                                      const char *name) {
  megatrace_record record = {
      megatrace_begin_(tracer->mark, MEGATRACE_RECORD, name, 0, MEGATRACE_NO_PEER), NULL};
  return record;
}

/* Intervals that are still open stay unfinished. Later calls on the record do nothing. */
static inline void megatrace_record_end(megatrace_record *record) {
  if (MEGATRACE_ON_(record->mark)) record->mark.api->record_end(record);
}

/* Marks a moment. `peer` is a rank, or MEGATRACE_NO_PEER. */
static inline megatrace_mark megatrace_point(const megatrace_record *record, const char *name,
                                             int seq_num, int peer) {
  return megatrace_begin_(record->mark, MEGATRACE_POINT, name, seq_num, peer);
}

/* Opens an interval. Its name and `seq_num` are its key in the record, so intervals may overlap. */
static inline megatrace_mark megatrace_interval_begin(megatrace_record *record, const char *name,
                                                      int seq_num, int peer) {
  megatrace_mark mark = record->mark;
  if (MEGATRACE_ON_(mark)) mark.id = mark.api->interval_begin(record, name, seq_num, peer);
  return mark;
}

/* Ends the newest open interval with this key. If there is none, that is a warning. */
static inline void megatrace_interval_end(megatrace_record *record, const char *name, int seq_num) {
  if (MEGATRACE_ON_(record->mark)) record->mark.api->interval_end(record, name, seq_num);
}

/* Attaches metadata to `tracer.mark`, to `record.mark`, or to an open interval or a new point. */
static inline void megatrace_meta(megatrace_mark mark, const char *key, const char *value) {
  if (MEGATRACE_ON_(mark)) mark.api->meta(mark.id, key, value);
}

/* The same for a number, which is formatted only if annotations are on. */
static inline void megatrace_meta_int(megatrace_mark mark, const char *key, int64_t value) {
  if (MEGATRACE_ON_(mark)) {
    char text[sizeof "-9223372036854775808"];
    char *digit = text + sizeof text - 1;
    int64_t rest = value;
    *digit = '\0';
    do {
      *--digit = "9876543210123456789"[9 + rest % 10];
      rest /= 10;
    } while (rest != 0);
    if (value < 0) *--digit = '-';
    mark.api->meta(mark.id, key, digit);
  }
}

#endif

#ifdef __cplusplus
}

/* Scope guards: each ends with its scope. */
namespace megatrace {

class Mark {
 public:
  explicit Mark(megatrace_mark mark) : mark_(mark) {}
  void meta(const char *key, const char *value) const {
    megatrace_meta(mark_, key, value);
  }
  void metaInt(const char *key, int64_t value) const {
    megatrace_meta_int(mark_, key, value);
  }

 private:
  megatrace_mark mark_;
};

class Tracer {
 public:
  explicit Tracer(const char *name) : tracer_(megatrace_tracer_begin(name)) {}
  ~Tracer() {
    megatrace_tracer_end(&tracer_);
  }
  Tracer(const Tracer &) = delete;
  Tracer &operator=(const Tracer &) = delete;

  void meta(const char *key, const char *value) const {
    megatrace_meta(tracer_.mark, key, value);
  }
  void metaInt(const char *key, int64_t value) const {
    megatrace_meta_int(tracer_.mark, key, value);
  }
  const megatrace_tracer *get() const {
    return &tracer_;
  }

 private:
  megatrace_tracer tracer_;
};

class Record {
 public:
  Record(const Tracer &tracer, const char *name)
      : record_(megatrace_record_begin(tracer.get(), name)) {}
  ~Record() {
    megatrace_record_end(&record_);
  }
  Record(const Record &) = delete;
  Record &operator=(const Record &) = delete;

  void meta(const char *key, const char *value) const {
    megatrace_meta(record_.mark, key, value);
  }
  void metaInt(const char *key, int64_t value) const {
    megatrace_meta_int(record_.mark, key, value);
  }
  Mark point(const char *name, int seq_num = 0, int peer = MEGATRACE_NO_PEER) const {
    return Mark(megatrace_point(&record_, name, seq_num, peer));
  }
  Mark beginInterval(const char *name, int seq_num = 0, int peer = MEGATRACE_NO_PEER) {
    return Mark(megatrace_interval_begin(&record_, name, seq_num, peer));
  }
  void endInterval(const char *name, int seq_num = 0) {
    megatrace_interval_end(&record_, name, seq_num);
  }
  const megatrace_record *get() const {
    return &record_;
  }

 private:
  megatrace_record record_;
};

/* It ends by its id rather than its key, so the name need not outlive the constructor. */
class Interval {
 public:
  Interval(const Record &record, const char *name, int seq_num = 0, int peer = MEGATRACE_NO_PEER)
      : mark_(megatrace_begin_(record.get()->mark, MEGATRACE_INTERVAL, name, seq_num, peer)) {}
  ~Interval() {
    if (MEGATRACE_ON_(mark_)) mark_.api->end(mark_.id);
  }
  Interval(const Interval &) = delete;
  Interval &operator=(const Interval &) = delete;

  void meta(const char *key, const char *value) const {
    megatrace_meta(mark_, key, value);
  }
  void metaInt(const char *key, int64_t value) const {
    megatrace_meta_int(mark_, key, value);
  }

 private:
  megatrace_mark mark_;
};

}  // namespace megatrace
#endif

#endif
