package io.megatrace.source;

import io.megatrace.diagnose.Scene;
import io.megatrace.event.Event;
import io.megatrace.event.JobSettings;
import io.megatrace.event.RankInfo;
import io.megatrace.store.logdir.TestRuns;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Log directories whose folders are not one workload each. The processes of a scene are filed as
 * their launchers would have it; each keeps the pid 4000 plus its number in the scene.
 */
public final class CrowdedLogs {
  /** Processes of a scene, with the numbers that they have in a job of some size. */
  public record Folder(String jobId, int restart, int size, Map<Integer, Integer> numbers) {}

  private CrowdedLogs() {}

  /** One clock for all. */
  public static Scene scene(int processes) {
    return new Scene(processes, Scene.CALLS, processes);
  }

  /** These processes are ranks 0, 1 and so on, with no job id. */
  public static Folder job(int... processes) {
    return job("", 0, processes);
  }

  /** The same with a launcher's id and restart count. */
  public static Folder job(String id, int restart, int... processes) {
    Map<Integer, Integer> numbers = new TreeMap<>();
    for (int process : processes) {
      numbers.put(process, numbers.size());
    }
    return new Folder(id, restart, processes.length, numbers);
  }

  /** Writes a folder for each, in order. */
  public static void write(Path logs, Scene scene, boolean fromLauncher, Folder... folders)
      throws IOException {
    for (Folder folder : folders) {
      Map<Integer, List<Event>> ranks = new TreeMap<>();
      folder
          .numbers()
          .forEach(
              (process, number) -> {
                List<Event> events = new ArrayList<>(scene.events().get(process));
                events.set(0, filed(events, number, folder.size(), fromLauncher));
                ranks.put(number, events);
              });
      JobSettings settings =
          new JobSettings(
              logs,
              logs,
              3000,
              false,
              1 << 20,
              "ERROR",
              "",
              folder.jobId(),
              folder.restart(),
              Map.of());
      Path run = TestRuns.write(settings, ranks, scene.rank(0).clock());
      run.toFile().setLastModified(scene.rank(0).clock() / 1_000_000);
    }
  }

  /** A process begins with its first call. */
  private static RankInfo filed(List<Event> events, int number, int size, boolean fromLauncher) {
    RankInfo old = (RankInfo) events.get(0);
    long began = events.get(Math.min(1, events.size() - 1)).time();
    return new RankInfo(
        began,
        old.process(),
        0,
        number,
        size,
        fromLauncher,
        0,
        old.host(),
        "",
        old.pid(),
        "",
        "",
        old.mask());
  }

  /** Processes 0 to 3 are one job whose nodes count restarts differently; 1 stops. */
  public static void restartCountsDiffer(Path logs) throws IOException {
    Scene scene = scene(4);
    scene.create(scene.world);
    scene.steps(scene.world, 3).each(rank -> rank.allReduce(scene.world, 8), 0, 2, 3).pass(30);
    write(
        logs,
        scene,
        true,
        new Folder("job", 1, 4, Map.of(0, 0, 1, 1)),
        new Folder("job", 0, 4, Map.of(2, 2, 3, 3)));
  }

  /** A trainer (0 to 3) sends weights to an engine (4, 5) that never receives them. */
  public static void weightSync(Path logs) throws IOException {
    Scene scene = new Scene(6, Scene.PROGRESS, 6);
    Scene.Comm engine = scene.comm(4, 5);
    Scene.Comm trainer = scene.pass(3).comm(0, 1, 2, 3);
    Scene.Comm sync = scene.comm(0, 4, 5);
    scene.steps(engine, 3).steps(trainer, 3).steps(sync, 3);
    scene.rank(0).blockInAllReduce(sync);
    scene.each(rank -> rank.allReduce(trainer, 8), 1, 2, 3).pass(30);
    write(logs, scene, true, job(4, 5), job(0, 1, 2, 3));
  }

  /** Two steps of one job id, each with a rank in the other's folder. Process 2 stops. */
  public static void mixedSteps(Path logs) throws IOException {
    Scene scene = scene(8);
    Scene.Comm hung = scene.comm(0, 1, 2, 3);
    Scene.Comm healthy = scene.pass(1).comm(4, 5, 6, 7);
    scene.steps(hung, 3).each(rank -> rank.allReduce(hung, 8), 0, 1, 3).pass(30).steps(healthy, 9);
    write(
        logs,
        scene,
        true,
        new Folder("4711", 0, 4, Map.of(0, 0, 1, 1, 6, 2, 3, 3)),
        new Folder("4711", 0, 4, Map.of(4, 0, 5, 1, 2, 2, 7, 3)));
  }
}
