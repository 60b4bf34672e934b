#include "progress/brackets.h"

#include "base/guard.h"
#include "base/spawn.h"
#include "progress/driver.h"

/* The driver itself blocks a caller that is about a thousand launches ahead of a stream. */
enum { MOST_CONTEXTS = 256, MOST_BRACKETS = 16384, DISABLE_TIMING = 2 };

struct mt_pool {
  const void *context;
  uint64_t id;
  int error;
  struct mt_bracket *spare;
};

/* Never held during a call of the driver. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct mt_pool pools[MOST_CONTEXTS];
static struct mt_bracket brackets[MOST_BRACKETS];
static size_t pool_count;
static size_t bracket_count;

MT_IN_FORKED_CHILD(forget_brackets) {
  pthread_mutex_init(&mutex, NULL);
  pool_count = bracket_count = 0;
}

static struct mt_pool *pool_of(const void *context) {
  for (size_t i = 0; i < pool_count; i++) {
    if (pools[i].context == context) return &pools[i];
  }
  return NULL;
}

static int take(struct mt_life *life, struct mt_bracket **taken) {
  MT_GUARDED(&mutex);
  struct mt_pool *pool = pool_of(life->context);
  if (!pool && pool_count == MOST_CONTEXTS) return MT_CUDA_SUCCESS;
  if (!pool) {
    pool = &pools[pool_count++];
    *pool = (struct mt_pool){.context = life->context};
  }
  if (pool->id != life->id) pool->error = MT_CUDA_SUCCESS;
  pool->id = life->id;
  life->pool = pool;
  if (pool->error) return pool->error;
  if (pool->spare) {
    *taken = pool->spare;
    pool->spare = pool->spare->next;
  } else if (bracket_count < MOST_BRACKETS) {
    *taken = &brackets[bracket_count++];
    (*taken)->done = NULL;
  }
  return MT_CUDA_SUCCESS;
}

static int make_events(struct mt_bracket *bracket) {
  int result = mt_driver.context_device(&bracket->device);
  if (!result) result = mt_driver.create_event(&bracket->reached, DISABLE_TIMING);
  if (!result) result = mt_driver.create_event(&bracket->done, DISABLE_TIMING);
  return result;
}

int mt_bracket_take(void *context, struct mt_bracket **taken) {
  struct mt_life life = {.context = context};
  struct mt_bracket *bracket = *taken = NULL;
  int result = mt_driver.context_id(context, &life.id);
  if (!result) result = take(&life, &bracket);
  if (!bracket) return result;
  /* Events of an earlier life died with it. */
  if (!bracket->done || bracket->life.id != life.id) result = make_events(bracket);
  bracket->life = life;
  bracket->sibling = NULL;
  if (result) {
    mt_life_fail(&life, result);
    mt_bracket_give_back(bracket);
  } else {
    *taken = bracket;
  }
  return result;
}

void mt_bracket_give_back(struct mt_bracket *bracket) {
  MT_GUARDED(&mutex);
  for (; bracket; bracket = bracket->sibling) {
    bracket->next = bracket->life.pool->spare;
    bracket->life.pool->spare = bracket;
  }
}

static int known_error(const struct mt_life *life) {
  MT_GUARDED(&mutex);
  return life->pool->id == life->id ? life->pool->error : MT_CUDA_CONTEXT_DESTROYED;
}

int mt_life_check(const struct mt_life *life) {
  uint64_t id;
  int result = known_error(life);
  if (!result) result = mt_driver.context_id(life->context, &id);
  return result || id == life->id ? result : MT_CUDA_CONTEXT_DESTROYED;
}

void mt_life_fail(const struct mt_life *life, int result) {
  MT_GUARDED(&mutex);
  if (life->pool->id == life->id) life->pool->error = result;
}

void mt_brackets_context_destroyed(const void *context) {
  MT_GUARDED(&mutex);
  struct mt_pool *pool = pool_of(context);
  if (pool) pool->error = MT_CUDA_CONTEXT_DESTROYED;
}
