#include "play.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "callbacks.h"
#include "calls.h"
#include "clock.h"
#include "tape_nccl.h"
#include "util.h"

static const struct playback *playing;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_came[MAX_THREADS];
static size_t turn;  // the step to play next

static _Thread_local int this_thread;
static _Thread_local const struct line *entering;

_Noreturn static void end(void) {
  dprintf(STDOUT_FILENO, "rank %d: end of tape\n", playing->rank);
  enum ending ending = playing->tape->ending;
  if (ending == COMPLETE || ending == EXITS) exit(ending == EXITS);
  if (ending == STAYS_ALIVE) sleep_nanos(playing->linger);
  kill(getpid(), SIGKILL);
  abort();
}

// Waits until it is this thread's turn and the step is due. After its last step, that is for ever.
static const struct step *take_turn(void) {
  const struct schedule *schedule = &playing->schedule;
  pthread_mutex_lock(&lock);
  while (turn == schedule->count || schedule->steps[turn].line->thread != this_thread) {
    pthread_cond_wait(&turn_came[this_thread], &lock);
  }
  const struct step *step = &schedule->steps[turn];
  pthread_mutex_unlock(&lock);
  clock_sleep_until(step->time);
  if (!playing->real_clock) clock_hold(step->time);
  return step;
}

static void pass_turn(void) {
  pthread_mutex_lock(&lock);
  bool last = ++turn == playing->schedule.count;
  if (!last) pthread_cond_signal(&turn_came[playing->schedule.steps[turn].line->thread]);
  pthread_mutex_unlock(&lock);
  if (last) end();
}

// The turn passes when the call reaches the library, and again when it has returned.
static void play_call(const struct line *line) {
  entering = line;
  ncclResult_t result = make_call(line);
  if (entering) die("%s never reached NCCL", line->name);
  if (!line->match || result != int_of(line->match, "result")) {
    die("%s returned %d, which is not what NCCL returned", line->name, result);
  }
}

// Returns the `exit` line of the call that this thread is in, with its turn not yet passed.
static const struct line *play_until_exit(void) {
  for (;; pass_turn()) {
    const struct step *step = take_turn();
    if (step->line->verb == EXIT) return step->line;
    if (step->line->verb == ENTER) {
      play_call(step->line);
    } else {
      make_callback(step);
    }
  }
}

static ncclResult_t play_inside_call(ncclComm_t *out) {
  const struct line *call = entering;
  if (!call) die("NCCL got a call that is not on the tape");
  entering = NULL;
  // An init hands out its handle at once, a Split only at its end.
  if (out) *out = is_call_to(call, "ncclCommSplit") ? NULL : pointer_of(call->match, "out");
  pass_turn();
  const struct line *exit = play_until_exit();
  if (out) *out = pointer_of(exit, "out");
  return int_of(exit, "result");
}

static void *play_thread(void *number) {
  this_thread = (int)(intptr_t)number;
  prctl(PR_SET_TIMERSLACK, 1);
  play_until_exit();
  die("an exit came before its enter");
}

void play(const struct playback *playback) {
  playing = playback;
  if (playback->schedule.count == 0) end();
  callbacks_prepare(playback->tape, &playback->schedule);
  if (!playback->real_clock) clock_prepare();
  tape_nccl_attach(play_inside_call);
  for (int i = 0; i < playback->tape->threads; i++) pthread_cond_init(&turn_came[i], NULL);
  for (intptr_t i = 1; i < playback->tape->threads; i++)
    pthread_detach(spawn(play_thread, (void *)i));
  play_thread(NULL);
  abort();
}
