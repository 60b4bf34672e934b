package io.megatrace.campaign;

import io.megatrace.campaign.Round.Excuse;
import java.util.function.Consumer;

/** What a job may do with its own processes, threads and communicators. */
final class Habits {
  private static final int SIGABRT_STATUS = 134;

  private Habits() {}

  /** Some children exit at once, as a data loader's do, and some become jobs of their own. */
  static void fork(Stage stage) throws Exception {
    play(
        stage,
        round -> {
          round.useOneRank();
          round.middle =
              "threads 2 { if t { burst 5000 first=100000 } else { loop %d { fork { } } } }; sync"
                  .formatted(round.random.nextInt(5, 30));
          round.ending =
              "loop 2 { fork { init own; burst %d first=200000 comm=own stream=9 } }; allreduce 7"
                  .formatted(round.random.nextInt(1, 2000));
        });
  }

  static void exec(Stage stage) throws Exception {
    stage.excuse(Excuse.EXEC);
    play(
        stage,
        round ->
            round.ending =
                "burst %d first=100000; exec %s 'burst %d first=200000'"
                    .formatted(
                        round.random.nextInt(1, 3000),
                        round.program(),
                        round.random.nextInt(1, 3000)));
  }

  static void exitWhileThreadsCall(Stage stage) throws Exception {
    play(stage, round -> endAmongThreads(round, "exit 0"));
  }

  static void abortProcess(Stage stage) throws Exception {
    stage.excuse(Excuse.DEATH);
    play(
        stage,
        round -> {
          endAmongThreads(round, "kill 6");
          round.status = SIGABRT_STATUS;
        });
  }

  /** Rank 1 never makes the call that rank 0 waits for, until a watchdog ends the wait. */
  static void abortCommunicator(Stage stage) throws Exception {
    play(
        stage,
        round -> {
          round.ranks = 2;
          round.ending =
              "if rank==0 { burst %d first=100000; threads 2 { if t { sleep %dus; abort } else { sync } } }"
                  .formatted(round.random.nextInt(1, 200), round.random.nextInt(20_000));
        });
  }

  static void shortLivedThreads(Stage stage) throws Exception {
    play(
        stage,
        round -> {
          int atOnce = round.pick(2, 10, 40);
          round.useFewestRanks();
          round.middle =
              "loop %d { threads %d { burst 2 first=100000+(i*%d+t)*2 } }"
                  .formatted(2000 / atOnce, atOnce, atOnce);
        });
  }

  static void shortLivedCommunicators(Stage stage) throws Exception {
    play(
        stage,
        round -> {
          round.useFewestRanks();
          round.middle =
              "loop 2000 { split brief color=0; allreduce 100000+i comm=brief; sync; %s brief }"
                  .formatted(round.pick("destroy", "abort"));
        });
  }

  private static void endAmongThreads(Round round, String end) {
    round.useFewestRanks();
    round.excuses.add(Excuse.LOSS);
    round.excuses.add(Excuse.NEWEST);
    round.ending =
        "threads %d { if t==0 { sleep %dus; %s } else { burst 20000 first=100000*t stream=t } }"
            .formatted(round.pick(2, 4, 12), round.random.nextInt(10_000), end);
  }

  private static void play(Stage stage, Consumer<Round> habit) throws Exception {
    stage.rounds.forEach(habit);
    stage.startDaemon();
    stage.startJobs();
    stage.finish();
  }
}
